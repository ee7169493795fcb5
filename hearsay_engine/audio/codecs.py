"""Encoding through FFmpeg, for codec round trips in training, evaluation and benchmarks."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, cast

import av
import numpy as np

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.decode import decode_mono


@dataclass(frozen=True)
class Codec:
    encoder: str
    container: str
    rate_hz: int = RATE
    bit_rate: int | None = None


def encode(samples: Samples, target: BinaryIO | Path, codec: Codec) -> None:
    """Write 16 kHz `samples`, shaped (time,) or (channels, time), to `target`."""
    planes = np.ascontiguousarray(np.atleast_2d(samples), dtype=np.float32)
    layout = "mono" if len(planes) == 1 else f"{len(planes)}c"
    with av.open(target, "w", format=codec.container) as output:
        stream = cast(av.AudioStream, output.add_stream(codec.encoder, rate=codec.rate_hz, layout=layout))
        if codec.bit_rate:
            stream.codec_context.bit_rate = codec.bit_rate
        frame = av.AudioFrame.from_ndarray(planes, format="fltp", layout=layout)
        frame.sample_rate, frame.pts = RATE, 0
        output.mux(stream.encode(frame))
        output.mux(stream.encode(None))


def round_trip(samples: Samples, codec: Codec) -> Samples:
    """What `samples` become once saved with `codec` and opened again."""
    buffer = io.BytesIO()
    encode(samples, buffer, codec)
    buffer.seek(0)
    return decode_mono(buffer)
