"""Which windows are so plainly real that the full encoder need not hear them."""

from collections import defaultdict, deque
from dataclasses import dataclass
from functools import partial
from statistics import fmean

RECENT = 4  # Windows of a channel, whose mean ratio says whether its voice is settled.


@dataclass(frozen=True)
class Bars:
    """Ratios of the quick voters, under which a window is settled; and the word that unsettles it."""

    alone: float
    among_real: float
    word: float


class Cascade:
    """Is asked of each window in turn. It only looks back, so a live call is decided as its file will be."""

    def __init__(self, bars: Bars) -> None:
        self._bars = bars
        self._recent: dict[int, deque[float]] = defaultdict(partial(deque, maxlen=RECENT))

    def settles(self, channel: int, ratio: float, word: float) -> bool:
        bars, recent = self._bars, self._recent[channel]
        among_real = len(recent) == RECENT and fmean(recent) < bars.alone
        recent.append(ratio)
        return ratio < (bars.among_real if among_real else bars.alone) and word < bars.word
