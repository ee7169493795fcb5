"""The sound and the pictures that a page carries."""

import base64
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import av
import numpy as np

from hearsay_engine.acoustics.folded_comb import TEETH, folded_comb
from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.decode import decode_mono
from hearsay_engine.audio.excerpts import Times, as_mp3, parts_of
from hearsay_engine.audio.overview import spectrogram
from hearsay_engine.report import Report
from hearsay_engine.settings.paths import SHIPPED
from hearsay_engine.words.transcribing import suspect_segments
from hearsay_tui import look
from hearsay_tui.findings import decoder_rate_hz

MOST_SOUND_S = 1800  # 10 MB of page for a channel, which mail still carries.
_CONTEXT_S = 5
_COLUMNS, _BANDS = 900, 96
_COMB_WINDOWS = 2  # As many as the real sample fills, so that both lines are equally smooth.


@dataclass(frozen=True)
class Sound:
    start_s: float
    end_s: float
    mp3: str


@dataclass(frozen=True)
class Comb:
    rate_hz: float
    suspect: list[float]
    real: list[float]

    @property
    def teeth(self) -> range:
        """Where in those lines the tones would be."""
        step = len(self.real) // TEETH
        return range(step // 2, len(self.real), step)


@dataclass(frozen=True)
class Media:
    spectrogram: str = ""
    sounds: list[Sound] = field(default_factory=list)
    comb: Comb | None = None
    problem: str = ""  # Why there is none of it.

    @classmethod
    def of(cls, report: Report, *, sound: bool) -> Media:
        """Each is a pass over the file, and FFmpeg lets them share the cores."""
        with ThreadPoolExecutor() as threads:
            picture, comb = threads.submit(_spectrogram, report), threads.submit(_comb, report)
            sounds = _sounds(report) if sound else []
        return cls(picture.result(), sounds, comb.result())


def spans_to_carry(report: Report) -> list[Times]:
    """All of the recording; or of a long one, its suspect stretches, each with an equal share of the room."""
    duration_s = report.duration_s or 0
    if duration_s <= MOST_SOUND_S:
        return [(0, duration_s)]
    spans: list[Times] = []
    for stretch in sorted(report.stretches, key=lambda stretch: stretch.start_s):
        start_s = max(0, stretch.start_s - _CONTEXT_S)
        end_s = min(duration_s, stretch.end_s + _CONTEXT_S, start_s + MOST_SOUND_S / len(report.stretches))
        if spans and start_s <= spans[-1][1]:
            start_s, end_s = spans[-1][0], max(end_s, spans.pop()[1])
        spans.append((start_s, end_s))
    return spans


def _sounds(report: Report) -> list[Sound]:
    spans = spans_to_carry(report)
    files = zip(spans, as_mp3(report, spans), strict=True)
    return [Sound(*span, base64.b64encode(mp3).decode()) for span, mp3 in files if mp3]


def _spectrogram(report: Report) -> str:
    palette = np.array([look.heat(step / 63) for step in range(64)], np.uint8)
    pixels = palette[(spectrogram(report, _COLUMNS, _BANDS) * 63).astype(int)]
    encoder = av.VideoCodecContext.create("png", "w")
    encoder.width, encoder.height, encoder.pix_fmt = _COLUMNS, _BANDS, "rgb24"
    packets = encoder.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))) + encoder.encode()
    return base64.b64encode(b"".join(map(bytes, packets))).decode()


def _comb(report: Report) -> Comb | None:
    chosen = sorted(suspect_segments(report), key=lambda segment: -segment.score)[:_COMB_WINDOWS]
    if not chosen or not (rate_hz := decoder_rate_hz(report)):
        return None
    parts: list[list[Samples]] = [[] for _ in chosen]
    for index, part in parts_of(report, [(segment.start_s, segment.end_s) for segment in chosen]):
        parts[index].append(part[chosen[index].channel])
    real = decode_mono(SHIPPED / "samples" / "real.flac")
    sides = list(map(np.concatenate, parts)), [real[: 4 * RATE], real[4 * RATE :]][: len(chosen)]
    return Comb(rate_hz, *(folded_comb(windows, rate_hz).tolist() for windows in sides))
