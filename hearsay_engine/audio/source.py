"""What a container says about its sound, and how much of that sound is really there."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

import av
from av.container import InputContainer

from hearsay_engine.audio import RATE

_BARE_STREAMS = {"mp3", "aac", "amr", "ac3", "eac3"}
_UNWRITTEN_SIZE = 0x7FFF0000  # Recorders that stream a WAV leave a size from here up in its header.


@dataclass
class Source:
    """Final once the stream has been read."""

    container: str = "array"
    codec: str = "samples"
    rate_hz: int = RATE
    channels: int = 1
    sample_bits: int = 0  # 0 where the codec does not say.
    bit_rate: int = 0
    encoder_tag: str = ""
    lossy: bool = False
    length_s: float | None = None  # As known before decoding.
    missing_s: float = 0.0  # Promised by the header, beyond `length_s`.
    decoded_s: float = 0.0
    damaged_packets: int = 0

    @property
    def lost_s(self) -> float:
        return (self.length_s or 0) + self.missing_s - self.decoded_s


def describe(container: InputContainer, audio: av.AudioStream, size: int) -> Source:
    context = audio.codec_context
    tags = {key.lower(): value for key, value in (container.metadata | audio.metadata).items()}
    length_s = None
    if audio.duration and audio.time_base:
        length_s = float(audio.duration * audio.time_base)
    elif container.duration and len(container.streams) == 1:
        length_s = container.duration / av.time_base
    # FFmpeg guesses a bare stream's length from its first bit rate, which can be far out.
    # Only a length that needs more bytes than there are must have come from a header.
    if container.format.name in _BARE_STREAMS and (length_s or 0) * (context.bit_rate or 0) / 8 <= size:
        length_s = None
    codec = context.codec.canonical_name
    depth = re.match(r"pcm_[suf](\d+)", codec)
    # Other lossless codecs decode any depth above 16 bits to 32, which hides what it was.
    sixteen = context.codec.lossless and context.format and context.format.bits == 16
    return Source(
        container="/".join(container.format.name.split(",")[:3]),
        codec=codec,
        rate_hz=context.sample_rate,
        channels=context.layout.nb_channels,
        sample_bits=int(depth[1]) if depth else 16 if sixteen else 0,
        bit_rate=context.bit_rate or (container.bit_rate if len(container.streams) == 1 else 0) or 0,
        encoder_tag=tags.get("encoder", "")[:80].encode(errors="replace").decode(),
        lossy=not context.codec.lossless,
        length_s=length_s,
    )


def counted_length_s(container: InputContainer, audio: av.AudioStream) -> float | None:
    """Adds up the packets without decoding them, so that limits and progress need no header."""
    ticks = 0
    with suppress(av.FFmpegError):
        for packet in container.demux(audio):
            ticks += packet.duration or 0
    return float(ticks * audio.time_base) if ticks and audio.time_base else None


def missing_from_wav_s(file: IO[bytes], size: int, bit_rate: int) -> float:
    """FFmpeg quietly takes a cut-off WAV at its present length, so its RIFF size is read here."""
    position = file.tell()
    file.seek(4, os.SEEK_SET)
    promised = int.from_bytes(file.read(4), "little") + 8
    file.seek(position)
    return (promised - size) * 8 / bit_rate if bit_rate and size < promised < _UNWRITTEN_SIZE else 0.0
