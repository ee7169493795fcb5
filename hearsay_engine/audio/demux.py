"""One part of a file through FFmpeg: its tracks, their timing, and what was lost of them."""

import io
import re
from collections.abc import Generator, Mapping
from contextlib import suppress
from typing import Any, cast

import av
from av.container import InputContainer

from hearsay_engine.audio.formats import MISTAKEN, NO_HEADER
from hearsay_engine.audio.parts import Part
from hearsay_engine.audio.source import Source
from hearsay_engine.audio.timing import GAP_S, LATE_START_S, Timing
from hearsay_engine.audio.track import Track
from hearsay_engine.errors import AudioError

# Playlists and concat scripts name other files and URLs. With no protocol allowed, and the
# recording handed over as an open file, FFmpeg can open none of them.
_NO_PROTOCOLS = {"protocol_whitelist": "none"}
# FFmpeg looks for other formats inside a WAV's samples, by default for longer than it takes to decode them.
_SHORT_PROBE = {"max_probe_packets": "4"}
# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
_BARE = {"mp3", "aac", "amr", "ac3", "eac3"}  # Their length is a guess from the first bit rate.
_EXACT = {"flac", "au", "wv", "tta", "ape", "mxf"}  # Their headers count the samples.
_AMR_PAUSES = {"amr_nb": {8, 15}, "amr_wb": {9, 14, 15}}  # Frame types that a phone sends in a pause.


class Demuxed:
    """With `arriving`, it reads that once, in order, in place of the part's own bytes."""

    def __init__(self, part: Part, arriving: io.RawIOBase | None = None) -> None:
        self._part, self._arriving = part, arriving
        self.read_to = 0  # The end of the last packet, in the part's bytes.
        self._container = self._open()
        self._format = Timing(self._container).format
        numbered = dict(enumerate(self._container.streams.audio, 1))
        self._streams = {number: s for number, s in numbered.items() if s.codec_context is not None}
        self.undecodable = [number for number in numbered if number not in self._streams]
        # A transport stream can list a track long before its first packet says how wide it is.
        self.channels = {n: s.codec_context.layout.nb_channels or 2 for n, s in self._streams.items()}
        if problem := self._problem():
            self.close()
            raise AudioError(problem)

    def close(self) -> None:
        self._container.close()

    def tags(self) -> set[tuple[str, str]]:
        owners = [self._container.metadata, *(s.metadata for s in self._streams.values())]
        return {(_text(key).lower(), _text(value)) for tags in owners for key, value in tags.items()}

    def describe(self) -> Source:
        container, audio = self._container, next(iter(self._streams.values()))
        context, codec = audio.codec_context, audio.codec_context.codec.canonical_name
        tags = {key.lower(): value for key, value in (container.metadata | audio.metadata).items()}
        depth = re.match(r"pcm_[suf](\d+)", codec)
        # Other lossless codecs decode any depth above 16 bits to 32, which hides what it was.
        sixteen = context.codec.lossless and context.format and context.format.bits == 16
        return Source(
            container="a headerless file"
            if self._part.demuxer
            else "/".join(container.format.name.split(",")[:3]),
            codec=codec,
            rate_hz=context.sample_rate,
            sample_bits=int(depth[1]) if depth else 16 if sixteen else 0,
            bit_rate=context.bit_rate or (container.bit_rate if len(container.streams) == 1 else 0) or 0,
            encoder_tag=_text(tags.get("encoder", "")[:80]),
            lossy=not context.codec.lossless,
        )

    def length_s(self) -> float:
        """With no header to say, the packets are added up undecoded, for the sake of limits and progress."""
        if self._format not in _BARE and self._promised_s():
            return self._promised_s()
        ticks, audio, timing = 0, next(iter(self._streams.values())), Timing(self._container)
        with self._open() as again, suppress(av.FFmpegError):
            for packet in again.demux(again.streams[audio.index]):
                ticks += packet.duration or 0
                timing.see(packet)
        return max(float(ticks * (audio.time_base or 0)), timing.reached_s)

    def fill(self, tracks: Mapping[int, Track], start_s: float) -> Generator[Track]:
        """Decodes into `tracks`, from `start_s` on their clock, and yields each after adding to it."""
        by_index = {stream.index: tracks[number] for number, stream in self._streams.items()}
        timing, broken = Timing(self._container, start_s), False
        try:
            for packet in self._container.demux():
                timing.see(packet)
                self.read_to = max(self.read_to, packet.pos + packet.size if packet.pos else 0)
                if packet.stream and (track := by_index.get(packet.stream.index)):
                    self._decode(packet, track, timing)
                    yield track
        except av.FFmpegError:
            broken = True
        longest = max(by_index.values(), key=lambda track: track.end_s)
        missing_s = self._missing_s(longest.end_s - start_s, timing)
        if broken or missing_s > GAP_S:
            longest.loss.add(longest.end_s, max(0, missing_s), packets=broken)

    def _decode(self, packet: av.Packet[Any], track: Track, timing: Timing) -> None:
        try:
            frames = packet.decode()
        except av.FFmpegError:
            length_s = min(1, float((packet.duration or 0) * (packet.time_base or 0)))
            if self._format in _BARE and re.search(b"TAG|ID3|LYRICS", bytes(packet)):
                return
            assert packet.stream
            pauses = _AMR_PAUSES.get(packet.stream.codec_context.codec.canonical_name, set())
            if not (packet.size and bytes(packet)[0] >> 3 & 15 in pauses):
                track.loss.add(track.end_s, length_s, packets=1)
            track.wait_until(track.end_s + length_s)
            return
        for frame in frames:
            assert isinstance(frame, av.AudioFrame)
            if gap_s := timing.gap_s(frame, track.end_s):
                if timing.gap_is_loss():
                    track.loss.add(track.end_s, gap_s)
                track.wait_until(track.end_s + gap_s)
            track.add(frame)

    def _missing_s(self, heard_s: float, timing: Timing) -> float:
        """Headers are often wrong about time, so most are believed only when bytes are missing too."""
        if self._format == "wav":
            bit_rate = next(iter(self._streams.values())).codec_context.bit_rate
            return 8 * self._part.missing_bytes / bit_rate if bit_rate else 0
        if self._format in ("matroska", "flv"):  # One length for all streams, and the picture may go on.
            missing_s = (self._container.duration or 0) / av.time_base - timing.origin_s - timing.reached_s
            return missing_s if missing_s > 1 else 0
        return self._promised_s() - heard_s if self._part.cut_short or self._format in _EXACT else 0

    def _promised_s(self) -> float:
        origin_s = Timing(self._container).origin_s
        ends = [
            float(((stream.start_time or 0) + stream.duration) * stream.time_base) - origin_s
            for stream in self._streams.values()
            if stream.duration and stream.time_base
        ]
        length_s = max(ends, default=(self._container.duration or 0) / av.time_base)
        # Some formats count a length from the zero of a live stream's clock.
        return length_s - origin_s if length_s > origin_s > LATE_START_S else max(0, length_s)

    def _open(self) -> InputContainer:
        part = self._part
        options = _NO_PROTOCOLS | (_SHORT_PROBE if part.family == "wav" else {}) | part.options
        try:
            file = self._arriving or part.extent.open(part.prefix)
            opened = av.open(file, "r", format=part.demuxer, container_options=options, **_ANY_TAGS)
            return cast(InputContainer, opened)
        except (av.FFmpegError, OSError) as error:
            raise AudioError(
                f"The file is not audio or video that FFmpeg can read ({error.strerror})."
            ) from error

    def _problem(self) -> str | None:
        if self._format in MISTAKEN:
            return NO_HEADER
        if self.undecodable and not self._streams:
            return "The sound is in a codec that FFmpeg cannot decode. Export it as WAV from its own player."
        return None if self._streams else f"The file has no sound (it is {self._container.format.long_name})."


def _text(tag: str) -> str:
    return tag.encode(errors="replace").decode()
