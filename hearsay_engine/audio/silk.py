"""SILK v3 voice notes, from WeChat, QQ and Skype. FFmpeg has no decoder for them."""

from collections.abc import Iterator, Mapping

import av
import numpy as np

# The package's own `decode` stops at the first bad packet, and drops all but 20 ms of a longer one.
from pysilk.backends.cffi._silk import ffi, lib

from hearsay_engine.audio.parts import Part
from hearsay_engine.audio.source import Source
from hearsay_engine.audio.track import Track

_MAGIC = b"#!SILK_V3"
_RATE_HZ = 24_000  # The codec's highest.
_FRAME_S, _MOST_FRAMES = 0.02, 5
_LARGEST_PACKET, _END = 1024, 0xFFFF


class Silk:
    """Answers as `Demuxed` does."""

    def __init__(self, part: Part) -> None:
        self._packets = part.extent.after(part.extent.read(0, 16).find(_MAGIC) + len(_MAGIC))
        self.channels, self.undecodable, self.read_to = {1: 1}, list[int](), part.extent.size

    def close(self) -> None:
        pass

    def tags(self) -> set[tuple[str, str]]:
        return set()

    def describe(self) -> Source:
        return Source(container="silk", codec="silk", rate_hz=_RATE_HZ, lossy=True)

    def length_s(self) -> float:
        return _FRAME_S * sum(1 for _ in self._each())

    def fill(self, tracks: Mapping[int, Track], start_s: float) -> Iterator[Track]:
        track, size, count = tracks[1], ffi.new("int32_t *"), ffi.new("int16_t *")
        lib.SKP_Silk_SDK_Get_Decoder_Size(size)
        state, output = ffi.new("char[]", size[0]), ffi.new("int16_t[]", _RATE_HZ)
        lib.SKP_Silk_SDK_InitDecoder(state)
        control = ffi.new("SKP_SILK_SDK_DecControlStruct *", {"API_sampleRate": _RATE_HZ})
        for packet in self._each():
            if packet is None:
                track.loss.add(track.end_s, 0, packets=1)
                break
            if not packet:  # Nothing is sent in a pause.
                track.wait_until(track.end_s + _FRAME_S * max(1, control.framesPerPacket))
            for _ in range(_MOST_FRAMES if packet else 0):
                if lib.SKP_Silk_SDK_Decode(state, control, 0, packet, len(packet), output, count):
                    track.loss.add(track.end_s, _FRAME_S, packets=1)
                    track.wait_until(track.end_s + _FRAME_S)
                    break
                samples = np.frombuffer(ffi.buffer(output), np.int16, count[0])
                frame = av.AudioFrame.from_ndarray(samples[None].copy(), format="s16", layout="mono")
                frame.sample_rate = _RATE_HZ
                track.add(frame)
                if not control.moreInternalDecoderFrames:
                    break
            yield track

    def _each(self) -> Iterator[bytes | None]:
        """Each packet follows its length. None comes last where a length cannot be right."""
        at = 0
        while at + 2 <= self._packets.size and (size := self._packets.number(at, 2)) != _END:
            if size > min(_LARGEST_PACKET, self._packets.size - at - 2):
                yield None
                return
            yield self._packets.read(at + 2, size)
            at += 2 + size
