"""Which channels of a stream carry different signals just now, and so are each heard."""

from collections import deque
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from hearsay_engine.audio import RATE, Samples

SAME_AUDIO = 0.9  # Channels that correlate more than this, in either phase, are one recording.
PREFER_FIRST = 0.5  # Among those, the first with this share of the loudest one's power is scored,
KEEP_HEARD = 0.1  # unless one that is already being heard has this share.
_HOLD_S = 10  # A channel is heard for this long after it last differed.
# The last minute counts a little, so that in a pause two copies are not told apart by their hiss.
_PAST_S, _PAST_SHARE = 60, 0.05


class Channels:
    """Compares them over the last `span` samples. One that starts to differ is heard from back there."""

    def __init__(self, span: int) -> None:
        self.reached = 0
        self._span = span
        self._recent: deque[tuple[Samples, NDArray[np.floating]]] = deque()
        self._past: NDArray[np.float64] | float = 0.0
        self._differed: dict[int, int] = {}  # When each channel that is being heard last did.
        self._heard_to: dict[int, int] = {}

    def take(self, step: Samples) -> dict[int, Samples]:
        """The samples to hear on each channel. They end where `step` does."""
        self.reached += step.shape[1]
        if len(step) == 1:
            return {0: step[0]}
        self._differed |= dict.fromkeys(_distinct(self._scatter(step), self._differed), self.reached)
        self._differed = {c: at for c, at in self._differed.items() if at > self.reached - _HOLD_S * RATE}
        pieces = {}
        for channel in sorted(self._differed):
            owed = self.reached - self._heard_to.get(channel, 0)
            held = [step] if owed == step.shape[1] else [samples for samples, _ in self._recent]
            pieces[channel] = np.concatenate([samples[channel] for samples in held])[-owed:]
            self._heard_to[channel] = self.reached
        return pieces

    def _scatter(self, step: Samples) -> NDArray[np.float64]:
        centred = step - step.mean(axis=1, keepdims=True, dtype=np.float64)
        self._recent.append((step, scatter := centred @ centred.T))
        while sum(samples.shape[1] for samples, _ in self._recent) - self._recent[0][0].shape[1] > self._span:
            self._recent.popleft()
        self._past = self._past * np.exp(-step.shape[1] / RATE / _PAST_S) + scatter
        weight = _PAST_SHARE * self._span / min(self.reached, _PAST_S * RATE)
        return np.asarray(sum(scatter for _, scatter in self._recent) + weight * self._past)


def _distinct(scatter: NDArray[np.float64], heard: Collection[int]) -> list[int]:
    """One channel for each different signal. None are mixed: opposite phases would cancel."""
    energy = scatter.diagonal()
    same = np.abs(scatter) >= SAME_AUDIO * np.sqrt(np.outer(energy, energy))
    chosen, left = [], np.ones(len(energy), bool)
    for loudest in np.argsort(-energy, kind="stable"):
        if left[loudest]:
            copies = left & same[loudest]
            staying = [c for c in sorted(heard) if copies[c] and energy[c] >= KEEP_HEARD * energy[loudest]]
            first = int(np.argmax(copies & (energy >= PREFER_FIRST * energy[loudest])))
            chosen.append(staying[0] if staying else first)
            left &= ~copies
    return chosen
