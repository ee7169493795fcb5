"""Cuts a stream into clips of a few seconds: per distinct channel, at pauses, speech kept apart.

Each cut is made as soon as it is sure, so that a call can be judged while it runs. The stream is
taken in fixed steps, so the cuts do not depend on how it arrives.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

import numpy as np

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.channels import Channels
from hearsay_engine.audio.clip import Clip, Span

FRAME = 512  # The voice detector answers once for this many samples.
FRAME_S = FRAME / RATE
BLOCK_S = 60  # So much at a time keeps threads, or a GPU, busy.
WHOLE_S = 5.2  # Up to this, a stretch is one window. The models learned from clips of up to 4 s.
CUT_RANGE_S = (2.6, 4.5)  # A longer stretch is cut at its quietest point in this range.
SHORTEST_TAIL_S = 2.0
VOICE_PROBABILITY = 0.3  # Generous: the gate decides, this only places the cuts.
MARGIN_S = 0.3  # Silero is late on soft onsets.
PAUSE_S = 1.0  # Shorter gaps between margins stay inside their stretch of speech.
_STEP = 16 * FRAME
_FIRST_STEP = 163 * FRAME  # Just over `WHOLE_S`, so that a short recording is taken in one piece.

Window = tuple[Span, Clip]
# Gives a clip, or a start of it in whole frames. The rest then opens the next window.
Shorten = Callable[[Clip], Clip]


class Voice(Protocol):
    def following(self) -> Callable[[Samples], Samples]:
        """Gives the probability of voice in each frame, for one piece of a channel after another."""


def windows(
    chunks: Iterable[Samples], voice: Voice, block_s: float = BLOCK_S, shorten: Shorten = lambda clip: clip
) -> Iterator[list[Window]]:
    """Every sample of a distinct channel lies in exactly one. They come `block_s` of sound at a time."""
    channels, cutters = Channels(_FIRST_STEP), dict[int, _Cutter]()
    found: list[Window] = []
    given_at = 0
    for step in _steps(chunks):
        pieces = channels.take(step)
        for channel in sorted(cutters.keys() - pieces.keys()):
            found += cutters.pop(channel).finish()
        for channel, samples in pieces.items():
            if channel not in cutters:
                start = channels.reached - len(samples)
                cutters[channel] = _Cutter(channel, start, voice.following(), shorten)
            found += cutters[channel].add(samples)
        if found and channels.reached - given_at >= block_s * RATE:
            yield found
            found, given_at = [], channels.reached
    if found := found + [window for channel in sorted(cutters) for window in cutters[channel].finish()]:
        yield found


def _steps(chunks: Iterable[Samples]) -> Iterator[Samples]:
    held: list[Samples] = []
    length, wanted = 0, _FIRST_STEP
    for chunk in chunks:
        held.append(chunk)
        length += chunk.shape[1]
        if length >= wanted:
            rest = np.concatenate(held, axis=1)
            while rest.shape[1] >= wanted:
                yield np.ascontiguousarray(rest[:, :wanted])
                rest, wanted = rest[:, wanted:], _STEP
            held, length = [rest], rest.shape[1]
    if length:
        yield np.ascontiguousarray(np.concatenate(held, axis=1))


class _Cutter:
    """Holds what one channel has had since its last cut."""

    def __init__(
        self, channel: int, start: int, find_voice: Callable[[Samples], Samples], shorten: Shorten
    ) -> None:
        self._channel, self._start, self._find_voice, self._shorten = channel, start, find_voice, shorten
        self._samples = self._voice = np.zeros(0, np.float32)

    def add(self, samples: Samples) -> list[Window]:
        self._samples = np.concatenate([self._samples, samples])
        self._voice = np.concatenate([self._voice, self._find_voice(samples)])
        found = []
        # Nothing is cut from a recording that may yet prove short enough to be one window.
        while (self._start or len(self._samples) > WHOLE_S * RATE) and (at := self._next_cut(ended=False)):
            found.append(self._cut(at))
        return found

    def finish(self) -> list[Window]:
        if not self._start and len(self._samples) <= WHOLE_S * RATE:
            return [self._cut(len(self._voice))]
        found = []
        while at := self._next_cut(ended=True):
            found.append(self._cut(at))
        return found

    def _cut(self, frame: int) -> Window:
        clip = Clip(self._samples[: frame * FRAME].copy(), self._voice[:frame].copy())
        if frame < len(self._voice):
            clip = self._shorten(clip)
        self._samples, self._voice = self._samples[len(clip.samples) :], self._voice[len(clip.voice) :]
        start, self._start = self._start, self._start + len(clip.samples)
        return Span(start / RATE, self._start / RATE, self._channel), clip

    def _next_cut(self, *, ended: bool) -> int:
        """In frames; 0 if it depends on what is still to come."""
        end, sure = _stretch_end(self._voice, ended)
        if end <= _frames(WHOLE_S):
            return end if sure else 0
        low, high = map(_frames, CUT_RANGE_S)
        latest = end - _frames(SHORTEST_TAIL_S)
        high = min(high, latest) if sure else high
        by_frame = self._samples[: (high + 3) * FRAME].reshape(-1, FRAME).var(axis=1)
        energy = np.convolve(by_frame, [0.5, 1, 1, 0.5], mode="same")
        quietest = high - int(energy[high:low:-1].argmin())  # Ties go to the longer window.
        return quietest if quietest <= latest else 0


def _stretch_end(voice: Samples, ended: bool) -> tuple[int, bool]:
    """Where speech first gives way to anything else, or the reverse. If not sure, it is no earlier."""
    margin, pause = _frames(MARGIN_S), _frames(PAUSE_S)
    voiced = np.flatnonzero(voice > VOICE_PROBABILITY)
    edges = []
    if voiced.size:
        gaps = np.flatnonzero(np.diff(voiced) > pause + 2 * margin)
        edges = [*(voiced[np.r_[0, gaps + 1]] - margin), *(voiced[np.r_[gaps, -1]] + 1 + margin)]
    edge = min((int(edge) for edge in edges if edge >= pause), default=len(voice))
    if ended:
        return edge if edge <= len(voice) - pause else len(voice), True
    return min(edge, len(voice) if voiced.size else len(voice) - margin), edge <= len(voice) - pause - margin


def _frames(seconds: float) -> int:
    return round(seconds / FRAME_S)
