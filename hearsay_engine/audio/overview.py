"""A recording as a small picture, or a stretch of it as sound, for people to check a report by."""

import wave
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hearsay_engine.archives import open_recording
from hearsay_engine.audio import RATE, Samples, spectrum
from hearsay_engine.audio.decode import open_stream
from hearsay_engine.errors import AudioError
from hearsay_engine.files import digest_of
from hearsay_engine.report import Report

RANGE_DB = 60
_FRAMES_PER_COLUMN = 8  # More would not change a picture this coarse.


def spectrogram(report: Report, columns: int, bands: int) -> Samples:
    """Mel-band level from 0 to 1, all channels together, shaped (bands, columns), high bands first."""
    per_column = max(1.0, (report.duration_s or 0) * RATE / columns)
    hop = max(16, int(per_column / _FRAMES_PER_COLUMN))
    total, seen = np.zeros((columns, bands)), np.zeros(columns)
    for offset, chunk in chunks_of(report):
        where = ((offset + np.arange(0, chunk.shape[1] + 1, hop)) / per_column).astype(int)
        where = where.clip(max=columns - 1)
        energy = np.sum([spectrum.power(spectrum.stft(plane, hop=hop)) for plane in chunk], axis=0)
        np.add.at(total, where, energy @ spectrum.mel_bank(bands, spectrum.FRAME))
        np.add.at(seen, where, 1)
    level = 10 * np.log10(total.T[::-1] / seen.clip(min=1) + 1e-20)
    return np.asarray(1 + (level - max(level.max(), -120)) / RANGE_DB, np.float32).clip(0, 1)


def write_excerpt(report: Report, start_s: float, end_s: float, channel: int | None, target: Path) -> None:
    """A WAV file of one channel, or with `channel` None of them all, the even ones on the left."""
    with wave.open(str(target), "wb") as output:
        output.setparams((2, 2, RATE, 0, "NONE", ""))
        for offset, chunk in chunks_of(report):
            if offset > end_s * RATE:
                break
            part = chunk[:, max(0, int(start_s * RATE) - offset) : int(end_s * RATE) - offset]
            part = part if channel is None else part[channel : channel + 1]
            sides = (part[::2], part[1::2] if len(part) > 1 else part)
            part = np.array([side.sum(axis=0) / np.sqrt(len(side)) for side in sides])
            output.writeframes((part.T.clip(-1, 1) * 32767).astype("<i2").tobytes())


def chunks_of(report: Report) -> Iterator[tuple[int, Samples]]:
    """The audio that `report` is about, and no other."""
    if report.verdict == "failed" or not report.path:
        raise AudioError("The file could not be decoded.")
    try:
        with open_recording(report.path) as file:
            if not report.provisional and digest_of(file) != report.sha256:
                raise AudioError("The file has changed since it was scored.")
            with open_stream(file, report.path) as stream:
                offset = 0
                for chunk in stream.chunks:
                    yield offset, chunk
                    offset += chunk.shape[1]
    except OSError as error:
        raise AudioError(f"The file cannot be read: {error.strerror}.") from error
