"""Parts of a recording, cut in one pass: as samples, or as MP3 files that any browser plays."""

import io
from collections.abc import Iterator, Sequence
from itertools import groupby

import av
import numpy as np

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.overview import chunks_of
from hearsay_engine.report import Report

Times = tuple[float, float]

_BITS_A_CHANNEL = 32_000  # At a constant rate, so that a browser seeks to the very word.
_QUICK = {"compression_level": "5"}  # LAME's middle quality, which takes 30% less time than its default.


def within(spans: Sequence[Times], offset: int, chunk: Samples) -> Iterator[tuple[int, Samples]]:
    """Each span that has samples in the chunk at `offset`: its index, and those."""
    for index, span in enumerate(spans):
        first, last = (max(0, round(time_s * RATE) - offset) for time_s in span)
        if (part := chunk[:, first:last]).size:
            yield index, part


def parts_of(report: Report, spans: Sequence[Times]) -> Iterator[tuple[int, Samples]]:
    end_s = max((end_s for _, end_s in spans), default=0)
    for offset, chunk in chunks_of(report):
        if offset >= end_s * RATE:
            return
        yield from within(spans, offset, chunk)


def as_mp3(report: Report, spans: Sequence[Times]) -> list[bytes]:
    """`spans` are in order, and apart. Of several channels with speech, the even ones are on the left."""
    heard = sorted({segment.channel for segment in report.segments}) or [0]
    sides = [side for side in (heard[::2], heard[1::2]) if side]
    layout, files = ("mono", "stereo")[len(sides) - 1], [b""] * len(spans)
    for index, parts in groupby(parts_of(report, spans), lambda part: part[0]):
        with av.open(file := io.BytesIO(), "w", format="mp3") as output:
            stream = output.add_stream("libmp3lame", RATE, _QUICK, layout=layout)
            assert isinstance(stream, av.AudioStream)
            stream.codec_context.bit_rate = _BITS_A_CHANNEL * len(sides)
            for _, part in parts:
                mixed = np.array([part[side].sum(axis=0) / len(side) ** 0.5 for side in sides], np.float32)
                frame = av.AudioFrame.from_ndarray(mixed.clip(-1, 1), format="fltp", layout=layout)
                frame.sample_rate = RATE
                output.mux(stream.encode(frame))
            output.mux(stream.encode(None))
        files[index] = file.getvalue()
    return files
