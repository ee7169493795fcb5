"""The clock that a player shows: where it falls silent, and whether that is a pause or lost bytes."""

import math
from typing import Any

import av
from av.container import InputContainer

GAP_S = 0.2  # Codec delay, rounding and jitter move a timestamp by less.
LATE_START_S = 600  # A clock that starts later than this is that of a live stream, not of the file.
# These store times. For the rest FFmpeg makes them up, and wrongly when the rate changes.
_TIMED = {"mov", "matroska", "ogg", "flv", "asf", "avi", "flac", "nut", "mxf"}
_BROADCAST = {"mpegts", "mpeg"}
_BROADCAST_GAP_S = 10  # Players take a longer one for a clock that was reset, and skip it.
_PACKET_HEADER_BYTES, _PAGE_HEADER_BYTES = 32, 400


class Timing:
    """Times are in seconds from the player's zero, which lies `start_s` into the whole recording."""

    def __init__(self, container: InputContainer, start_s: float = 0) -> None:
        self.format = container.format.name.split(",")[0]
        self.start_s = start_s
        first_s = (container.start_time or 0) / av.time_base
        late = self.format in ("mov", "matroska") and 1 < first_s < LATE_START_S
        self.origin_s = 0 if late else first_s
        self.reached_s = 0.0  # By the packets of any stream.
        self._timed = self.format in _TIMED | _BROADCAST
        # A time past the file's own end is a damaged one.
        stated = container.duration and self.format in _TIMED
        self._latest_s = first_s + (container.duration or 0) / av.time_base + 1 if stated else math.inf
        self._position: int | None = None
        self._accounted_bytes, self._skipped = 0, False

    def see(self, packet: av.Packet[Any]) -> None:
        if self.format not in _TIMED:
            return
        if packet.pts is not None and (base := packet.time_base):
            end_s = (packet.pts + (packet.duration or 0)) * base.numerator / base.denominator
            self.reached_s = max(self.reached_s, end_s - self.origin_s)
        # Some demuxers step over damage without a word. It shows as bytes that lie in no packet.
        if packet.pos not in (None, self._position) and self.format in ("matroska", "ogg", "flv"):
            if self._position is not None and packet.pos:
                stray = packet.pos - self._position - self._accounted_bytes - packet.size
                self._skipped |= stray > _PAGE_HEADER_BYTES
            self._position, self._accounted_bytes = packet.pos, 0
        self._accounted_bytes += packet.size + _PACKET_HEADER_BYTES

    def gap_s(self, frame: av.AudioFrame, end_s: float) -> float:
        """The silence before `frame`, on a track that has reached `end_s` in the whole recording."""
        if not self._timed or frame.pts is None or (time_s := frame.time or 0) > self._latest_s:
            return 0
        gap_s = self.start_s + time_s - self.origin_s - end_s
        if self.format in _BROADCAST and gap_s > _BROADCAST_GAP_S and end_s > self.start_s:
            self.origin_s += gap_s
            return 0
        return gap_s if gap_s > GAP_S else 0

    def gap_is_loss(self) -> bool:
        """Ask once for each gap. FLAC numbers its samples, and has no way to pause."""
        skipped, self._skipped = self._skipped, False
        return skipped or self.format == "flac"
