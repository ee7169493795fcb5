"""Which windows are so plainly real, or so plainly synthetic, that the full encoder need not hear them."""

from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike, NDArray

RECENT = 4  # Windows of a channel, whose mean ratio says whether its voice is settled.


class Plainly(IntEnum):
    REAL = -1
    NEITHER = 0
    SYNTHETIC = 1


@dataclass(frozen=True)
class Bars:
    """Ratios of the quick voters; and the strength from which the screen's most suspect word counts."""

    real: float
    synthetic: float
    word: float

    def settle(self, ratio: ArrayLike, word: ArrayLike) -> NDArray[np.int_]:
        """Each window's `Plainly`. A word must agree, so that no hum or whine settles a flag by itself."""
        suspect = np.greater_equal(word, self.word)
        found = np.less(ratio, self.real) & ~suspect, np.greater(ratio, self.synthetic) & suspect
        return np.select(found, (Plainly.REAL, Plainly.SYNTHETIC), Plainly.NEITHER)


@dataclass(frozen=True)
class Hurdles:
    """For a window by itself, and for one that follows a settled voice."""

    alone: Bars
    among_real: Bars
    among_synthetic: Bars

    @classmethod
    def read(cls, card: Mapping[str, Mapping[str, float]]) -> Hurdles:
        return cls(**{name: Bars(**bars) for name, bars in card.items()})

    def after(self, usual: float) -> Bars:
        if usual < self.alone.real:
            return self.among_real
        return self.among_synthetic if usual > self.alone.synthetic else self.alone


class Cascade:
    """Is asked of each window in turn. It only looks back, so a live call is decided as its file will be."""

    def __init__(self, hurdles: Hurdles) -> None:
        self._hurdles = hurdles
        self._recent: dict[int, deque[float]] = defaultdict(partial(deque, maxlen=RECENT))

    def settle(self, channel: int, ratio: float, word: float) -> Plainly:
        recent = self._recent[channel]
        bars = self._hurdles.after(fmean(recent)) if len(recent) == RECENT else self._hurdles.alone
        recent.append(ratio)
        return Plainly(bars.settle(ratio, word).item())
