"""Each track's sound at 16 kHz on the recording's clock, and all tracks side by side."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import av
import numpy as np

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.source import Loss
from hearsay_engine.errors import AudioError

_MAX_AMPLITUDE = 1e10  # Garbage floats beyond this would overflow float32 once squared.
_PIECE_S = 0.5  # Handling each frame costs more than decoding it. A longer piece would delay a live call.
_LAG_S = 60  # A track this far behind the others has fallen silent. Waiting for it would fill the memory.


def finite(samples: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    return np.where(np.abs(samples, dtype=np.float64) <= _MAX_AMPLITUDE, samples, 0)


class Track:
    def __init__(self, channels: int) -> None:
        self.channels = channels
        self.end_s = 0.0  # Of all that was added.
        self.ready = 0  # Samples that can be taken.
        self.has_sound = False
        self.loss = Loss()
        self._pieces: deque[Samples | int] = deque()  # A number is that many samples of silence.
        self._kind: object = None
        self._waiting = av.AudioFifo()
        self._resampler = av.AudioResampler()

    def add(self, frame: av.AudioFrame) -> None:
        layout = frame.layout
        if (kind := (frame.format.name, layout, frame.sample_rate)) != self._kind:
            self.flush()  # Joined recordings can change rate or layout midway.
            fitting = layout if layout.nb_channels <= self.channels else f"{self.channels}c"
            self._kind, self._resampler = kind, av.AudioResampler("flt", fitting, RATE)
        frame.pts = None
        self._waiting.write(frame)
        self.end_s += frame.samples / frame.sample_rate
        self.has_sound = True
        if self._waiting.samples >= _PIECE_S * frame.sample_rate:
            self._resample(self._waiting.read())

    def wait_until(self, time_s: float) -> None:
        if (count := round((time_s - self.end_s) * RATE)) > 0:
            self.flush()
            self._pieces.append(count)
            self.ready += count
            self.end_s += count / RATE

    def drain(self) -> None:
        """Between parts. The resampler goes on, so that a stream saved in chunks has no seams."""
        if rest := self._waiting.read():
            self._resample(rest)
        self._waiting = av.AudioFifo()  # It insists on the time base of its first frame.

    def flush(self) -> None:
        if self._kind:
            self.drain()
            self._resample(None)
            self._kind = None

    def take(self, count: int) -> Samples:
        """Silence stands in for what is not there."""
        taken, at = np.zeros((self.channels, count), np.float32), 0
        while at < count and self._pieces:
            piece = self._pieces.popleft()
            length = piece if isinstance(piece, int) else piece.shape[1]
            used = min(length, count - at)
            if not isinstance(piece, int):
                taken[: len(piece), at : at + used] = piece[:, :used]
            if used < length:
                self._pieces.appendleft(length - used if isinstance(piece, int) else piece[:, used:])
            at += used
        self.ready -= at
        return taken

    def _resample(self, frame: av.AudioFrame | None) -> None:
        try:
            converted = self._resampler.resample(frame and _without_holes(frame))
        except av.FFmpegError as error:
            raise AudioError(f"The sound cannot be resampled ({error.strerror}).") from error
        for part in converted:
            self._pieces.append(finite(part.to_ndarray().reshape(-1, part.layout.nb_channels).T))
            self.ready += part.samples


def side_by_side(tracks: list[Track], filling: Iterable[Track]) -> Iterator[Samples]:
    """Up to a second of every channel at a time. `filling` adds to a track at each step, and yields it."""
    for filled in filling:
        if filled.ready:
            for track in tracks:
                if track.end_s < filled.end_s - _LAG_S - 1:
                    track.wait_until(filled.end_s - _LAG_S)
            while ready := min(track.ready for track in tracks):
                yield np.concatenate([track.take(min(ready, RATE)) for track in tracks])
    for track in tracks:
        track.flush()
    if not any(track.has_sound for track in tracks):
        raise AudioError("The file holds no sound that can be decoded.")
    while left := max(track.ready for track in tracks):
        yield np.concatenate([track.take(min(left, RATE)) for track in tracks])


def _without_holes(frame: av.AudioFrame) -> av.AudioFrame:
    """Zero non-finite floats before the resampler's filter spreads them over their neighbours."""
    if frame.sample_rate == RATE or frame.format.name not in ("flt", "dbl"):
        return frame
    clean = av.AudioFrame.from_ndarray(
        finite(frame.to_ndarray()), format=frame.format.name, layout=frame.layout.name
    )
    clean.sample_rate = frame.sample_rate
    return clean
