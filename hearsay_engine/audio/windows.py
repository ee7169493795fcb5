"""Cuts a stream into clips of a few seconds: per distinct channel, at pauses, speech kept apart."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.clip import Clip, Span

FRAME = 512  # The voice detector answers once for this many samples.
FRAME_S = FRAME / RATE
BLOCK_S = 60  # Memory holds one block, and channels are compared afresh in each.
SHORTEST_BLOCK_S = 15
WHOLE_S = 5.2  # Up to this, a stretch is one window. The models learned from clips of up to 4 s.
CUT_RANGE_S = (2.6, 4.5)  # A longer stretch is cut at its quietest point in this range.
SHORTEST_TAIL_S = 2.0
VOICE_PROBABILITY = 0.3  # Generous: the gate decides, this only places the cuts.
MARGIN_S = 0.3  # Silero is late on soft onsets.
PAUSE_S = 1.0  # Shorter gaps between margins stay inside their stretch of speech.
SAME_AUDIO = 0.9  # Channels that correlate more than this, in either phase, are one recording.
PREFER_FIRST = 0.5  # Among those, the first with this share of the loudest one's power is scored.

Window = tuple[Span, Clip]


def windows(chunks: Iterable[Samples], find_voice: Callable[[Samples], Samples]) -> Iterator[list[Window]]:
    """The windows of each block. Every sample of a distinct channel lies in exactly one."""
    offset = 0
    for block in _blocks(chunks):
        found = []
        for channel in distinct_channels(block):
            samples = block[channel]
            voice = find_voice(samples)
            for first, last in pairwise(_cuts(samples, voice)):
                clip = Clip(samples[first * FRAME : last * FRAME], voice[first:last])
                start = offset + first * FRAME
                found.append((Span(start / RATE, (start + len(clip.samples)) / RATE, channel), clip))
        offset += block.shape[1]
        yield found


def distinct_channels(block: Samples) -> list[int]:
    """One channel for each different signal. None are mixed: opposite phases would cancel."""
    if len(block) == 1:
        return [0]
    covariance = np.cov(block, bias=True)
    energy = covariance.diagonal()
    same = np.abs(covariance) >= SAME_AUDIO * np.sqrt(np.outer(energy, energy))
    chosen, left = [], np.ones(len(block), bool)
    for loudest in np.argsort(-energy, kind="stable"):
        if left[loudest]:
            copies = left & same[loudest]
            chosen.append(int(np.argmax(copies & (energy >= PREFER_FIRST * energy[loudest]))))
            left &= ~copies
    return sorted(chosen)


def _blocks(chunks: Iterable[Samples]) -> Iterator[Samples]:
    held: list[Samples] = []
    length = 0
    for chunk in chunks:
        held.append(chunk)
        length += chunk.shape[1]
        if length >= (BLOCK_S + SHORTEST_BLOCK_S) * RATE:
            block, rest = np.split(np.concatenate(held, axis=1), [BLOCK_S * RATE], axis=1)
            held, length = [rest], rest.shape[1]
            yield np.ascontiguousarray(block)
    if length:
        yield np.ascontiguousarray(np.concatenate(held, axis=1))


def _cuts(samples: Samples, voice: Samples) -> list[int]:
    """Window edges, in Silero's frames."""
    if len(voice) <= _frames(WHOLE_S):
        return [0, len(voice)]
    energy = np.pad(samples, (0, -len(samples) % FRAME), mode="edge").reshape(-1, FRAME).var(axis=1)
    energy = np.convolve(energy, [0.5, 1, 1, 0.5], mode="same")
    cuts = [0]
    for end in _stretch_ends(voice):
        while end - cuts[-1] > _frames(WHOLE_S):
            low = cuts[-1] + _frames(CUT_RANGE_S[0])
            high = min(cuts[-1] + _frames(CUT_RANGE_S[1]), end - _frames(SHORTEST_TAIL_S))
            cuts.append(high - int(energy[high:low:-1].argmin()))  # Ties go to the longer window.
        cuts.append(end)
    return cuts


def _stretch_ends(voice: Samples) -> list[int]:
    """Where speech gives way to anything else, or the reverse; then the end."""
    voiced = np.flatnonzero(voice > VOICE_PROBABILITY)
    if not voiced.size:
        return [len(voice)]
    margin, pause = _frames(MARGIN_S), _frames(PAUSE_S)
    gaps = np.flatnonzero(np.diff(voiced) > pause + 2 * margin)
    edges = [*(voiced[np.r_[0, gaps + 1]] - margin), *(voiced[np.r_[gaps, -1]] + 1 + margin)]
    return [*sorted(int(edge) for edge in edges if pause <= edge <= len(voice) - pause), len(voice)]


def _frames(seconds: float) -> int:
    return round(seconds / FRAME_S)
