"""Finds known recordings in a window. It is the playing that is recognised, never the voice.

Two playings of one recording have their harmonics in the same places at the same moments, whatever the
codec. Two sentences in one voice do not.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from hearsay_engine.audio import Samples
from hearsay_engine.audio.spectrum import band, power, stft
from hearsay_engine.speakers.voiceprints import unit

Mask = NDArray[np.bool_]

BAND = band(280, 3280)  # What every telephone line passes.
BINS = BAND.stop - BAND.start
# Lengths are in frames of 10 ms.
STRIDE = 4  # The search reads every fourth frame of the window,
SEARCHED = 12  # and adds up this many of those.
MOST_TRIED = 8
NEAR = 31  # A frame is judged together with its neighbours.
LEAST_SOUND = 70  # Of a match that ends inside both the window and the prompt,
LEAST_AT_EDGE = 15  # and of one beside such a match, or that covers all that the two have in common.
LEAST_BETWEEN = 100  # Of a match between two intrusions.
ALIKE = 0.22  # The cosine of two patterns that is worth following,
SAME = 0.4  # and the mean that a match must reach;
SAME_AT_EDGE = 0.5  # a short one, this.
ABOVE_FLOOR = 8  # Times the noise's power, for a frame to be evidence.
QUIET_DB = -25  # Under the level of the loud frames.
EXCESS_DB = 9  # Sound this far above what the prompt explains is somebody else's,
EXCESS_SHARE = 0.015  # and they are heard when it reaches this share of the prompt's power.
_GROUPS = 24  # Of bins, in which levels are compared.


@dataclass(frozen=True)
class Playing:
    prompt: int
    frames: slice  # Of the window.
    offset: int  # The prompt's frame at the window's first.


def spectrogram(samples: Samples) -> Samples:
    """Shaped (frames, BINS), and free of the recording's gain."""
    energy = power(stft((samples - samples.mean()) / max(float(np.abs(samples).max()), 1e-20)))[:, BAND]
    return np.asarray(energy + np.float32(1e-8))


class Prompts:
    """Numbered in the order of their spectrograms."""

    def __init__(self, spectrograms: Sequence[Samples] = ()) -> None:
        self._levels: list[Samples] = []
        self._loud: list[Mask] = []
        self._patterns = np.zeros((0, BINS), np.float32)
        self.add(spectrograms)

    def add(self, spectrograms: Sequence[Samples]) -> None:
        self._levels += map(_grouped, spectrograms)
        self._loud += map(loud_frames, spectrograms)
        self._starts = np.cumsum([0, *map(len, self._levels)])
        self._patterns = np.concatenate([self._patterns, *map(_pattern, spectrograms)])

    def find(self, energy: Samples) -> list[Playing]:
        """In order of time, and never overlapping."""
        if not self._levels:
            return []
        pattern, levels = _pattern(energy), _grouped(energy)
        taken, found = np.zeros(len(energy), bool), []
        for prompt, offset in self._candidates(pattern):
            for frames in runs_of(self._matching(pattern, levels, prompt, offset) & ~taken):
                if frames.stop - frames.start >= LEAST_AT_EDGE:
                    found.append(Playing(prompt, frames, offset))
                    taken[frames] = True
        return sorted(found, key=lambda playing: playing.frames.start)

    def _candidates(self, pattern: Samples) -> Iterator[tuple[int, int]]:
        """The alignments with the best half-seconds, the best first."""
        sought, total = pattern[::STRIDE], len(self._patterns)
        margin = len(sought) * STRIDE
        cosines = np.zeros((len(sought), total + 2 * margin), np.float32)
        np.matmul(sought, self._patterns.T, out=cosines[:, margin:-margin])
        down, across = cosines.strides
        aligned = as_strided(cosines, (len(sought), total + margin), (down + STRIDE * across, across))
        recent, best = np.zeros((2, total + margin), np.float32)
        for step, row in enumerate(aligned):
            recent += row - aligned[step - SEARCHED] if step >= SEARCHED else row
            np.maximum(best, recent, out=best)
        for _ in range(MOST_TRIED):
            if best[at := int(best.argmax())] < ALIKE * SEARCHED:
                break
            best[max(0, at - 3) : at + 4] = 0
            shift = at - margin
            touched = (self._starts[:-1] < shift + len(pattern)) & (self._starts[1:] > shift)
            for prompt in np.flatnonzero(touched).tolist():
                yield prompt, shift - int(self._starts[prompt])
        # A prompt's last moment may open the window, or its first close it. Neither would win that search.
        inside = np.arange(LEAST_AT_EDGE, LEAST_SOUND + NEAR)
        steps = -(-LEAST_AT_EDGE // STRIDE) + 1
        for rows, shifts in (
            (aligned[:steps], self._starts[1:, None] - inside),
            (aligned[-steps:], self._starts[:-1, None] + inside - len(pattern)),
        ):
            sums = rows[:, (shifts + margin).clip(0, total + margin - 1)].sum(axis=0)
            for at in np.argsort(-sums, axis=None)[:2].tolist():
                prompt = at // len(inside)
                yield prompt, int(shifts.flat[at] - self._starts[prompt])

    def _matching(self, pattern: Samples, levels: Samples, prompt: int, offset: int) -> Mask:
        """The window's frames that hold this prompt, so aligned, and nothing else."""
        start, known = self._starts[prompt], self._levels[prompt]
        shared = slice(max(0, -offset), min(len(pattern), len(known) - offset))
        matching = np.zeros(len(pattern), bool)
        if shared.stop - shared.start < LEAST_AT_EDGE:
            return matching
        theirs = slice(shared.start + offset, shared.stop + offset)
        cosines = (pattern[shared] * self._patterns[start:][theirs]).sum(axis=1)
        floor = np.percentile(levels, 10, axis=0)
        # Where the line's noise drowns the prompt, a frame says nothing either way.
        loud = self._loud[prompt][theirs] & (levels[shared].sum(axis=1) > ABOVE_FLOOR * floor.sum())
        lean = _around(np.where(loud, cosines - ALIKE, 0))
        sure = np.zeros(len(loud), bool)
        runs = [(run, cosines[run][loud[run]]) for run in runs_of(lean >= 0)]
        for run, heard in sorted(runs, key=lambda item: -len(item[1])):
            if len(heard) >= LEAST_SOUND:
                sure[run] = heard.mean() >= SAME
            elif len(heard) >= LEAST_AT_EDGE and (sure.any() or len(heard) >= 0.9 * loud.sum()):
                sure[run] = heard.mean() >= SAME_AT_EDGE
        if sure.any():
            matching[shared] = sure & ~_intruded(levels[shared], known[theirs], sure & loud, floor)
        return matching


def runs_of(mask: Mask) -> list[slice]:
    edges = np.flatnonzero(np.diff(np.r_[False, mask, False])).tolist()
    return [slice(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


def _pattern(energy: Samples) -> Samples:
    """How each frame's spectrum differs from its neighbours'. The voice and the line are in both."""
    level = np.log(energy + 0.1 * energy.mean(axis=1, keepdims=True))  # Valleys belong to the noise.
    shape = unit(np.asarray(level - level.mean(axis=1, keepdims=True), np.float32))
    return unit(shape - _around(shape, 21))


def _grouped(energy: Samples) -> Samples:
    return np.asarray(energy.reshape(len(energy), _GROUPS, -1).sum(axis=2))


def loud_frames(energy: Samples) -> Mask:
    total = energy.sum(axis=1)
    return np.asarray(total > np.percentile(total, 90) * 10 ** (QUIET_DB / 10))


def _around(values: Samples, count: int = NEAR) -> Samples:
    """The mean of `count` frames, centred on each."""
    padding = np.zeros_like(values, shape=(count // 2 + 1, *values.shape[1:]))
    total = np.cumsum(np.concatenate([padding, values, padding[1:]]), axis=0, dtype=np.float64)
    return np.asarray((total[count:] - total[:-count]) / count, dtype=np.float32)


def _intruded(heard: Samples, known: Samples, clear: Mask, floor: Samples) -> Mask:
    """Where the window holds sound that neither the prompt nor the line's noise explains."""
    gain = np.median(heard[clear] / known[clear], axis=0)
    padded = np.pad(known, [(2, 2), (0, 0)], mode="edge")
    expected = gain * np.max([padded[shift : shift + len(known)] for shift in range(5)], axis=0) + 2 * floor
    excess = np.where(heard > expected * 10 ** (EXCESS_DB / 10), heard, 0).sum(axis=1)
    usual = (gain * known[clear]).sum(axis=1).mean()
    intruded: Mask = _around(excess) > EXCESS_SHARE * usual
    for run in runs_of(~intruded):  # Between their loud moments, the prompt may be drowning them.
        intruded[run] = run.start > 0 and run.stop < len(heard) and run.stop - run.start < LEAST_BETWEEN
    return intruded
