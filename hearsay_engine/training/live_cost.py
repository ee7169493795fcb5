"""Chooses the rule for a flag during a call, on calls simulated from out-of-fold scores."""

from dataclasses import asdict
from itertools import product
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hearsay_engine.fitting.folds import Folds
from hearsay_engine.fusion.logistic import Floats
from hearsay_engine.fusion.looks import LiveCost
from hearsay_engine.fusion.runs import FULL_WINDOW_S, SHARED, SearchCost

EVER_FLAGGED = 0.01  # The most of real calls, clean or over the phone, that may be flagged at any look.
CALL_WINDOWS = 171  # Ten minutes of speech.
_CALLS, _FIRST_WINDOWS = 4000, 17
_DECAYS, _FORESIGHTS = (0.0, 0.25, 0.5, 1.0), (1.25, 1.5, 2.0, 3.0, 4.0, 8.0)
_LEAST_HEIGHT, _LEAST_ROWS = 0.3, 30


def fit_live_cost(ratios: Floats, data: Folds, flag: float, random: Generator) -> dict[str, Any]:
    """For each shape, the least height that holds false alarms down; then the one that flags soonest."""
    phone = np.array(["narrowband" in row.damage for row in data.rows])
    enough = min((phone & data.labels).sum(), (phone & ~data.labels).sum()) >= _LEAST_ROWS
    lines = {"clean": data.clean, **({"phone": phone} if enough else {})}
    real, synthetic = {}, {}
    for name, rows in lines.items():
        agents = simulated(ratios[rows & ~data.labels], CALL_WINDOWS, random)
        callers = simulated(ratios[rows & data.labels], _FIRST_WINDOWS, random)
        speaking = (np.arange(_FIRST_WINDOWS) + 1) // 2 % 2  # After a greeting, two windows each.
        real[name] = _Runs(agents, flag)
        synthetic[f"{name}, alone"] = _Runs(callers, flag)
        synthetic[f"{name}, an agent on another channel"] = _Runs(callers, flag, channels=2)
        synthetic[f"{name}, in turns with an agent"] = _Runs(
            np.where(speaking, callers, agents[:, :_FIRST_WINDOWS]), flag
        )
    candidates = []
    for decay, foresight in product(_DECAYS, _FORESIGHTS):
        borne = (runs.heights(decay, foresight).max(axis=1) for runs in real.values())
        height = max(_LEAST_HEIGHT, *(np.quantile(each, 1 - EVER_FLAGGED).item() for each in borne))
        candidates.append(LiveCost(round(height + 0.0005, 3), decay, foresight, shared=SHARED))
    # Each look counts for less than the one before, since a late warning is worth less.
    worth = 1 / np.arange(1, _FIRST_WINDOWS + 1)
    best = max(candidates, key=lambda cost: sum(runs.flagged_by(cost) @ worth for runs in synthetic.values()))
    figures = {
        "real_ever_flagged": {name: runs.flagged_by(best)[-1].round(4).item() for name, runs in real.items()},
        "synthetic_flagged_after_windows": {
            name: {str(count): runs.flagged_by(best)[count - 1].round(3).item() for count in (1, 2, 4, 17)}
            for name, runs in synthetic.items()
        },
    }
    return {"live_cost": asdict(best), "simulated_calls": figures}


def simulated(pool: Floats, length: int, random: Generator) -> Floats:
    """Shaped (calls, windows), and distributed as `pool` is. Past its ends, the tails are a normal's."""
    ranks = np.array([NormalDist().inv_cdf((n + 0.5) / len(pool)) for n in range(len(pool))])
    own, each = random.standard_normal((_CALLS, 1)), random.standard_normal((_CALLS, length))
    drawn = np.sqrt(SHARED) * own + np.sqrt(1 - SHARED) * each
    beyond = drawn - drawn.clip(ranks[0], ranks[-1])
    return np.asarray(np.interp(drawn, ranks, np.sort(pool)) + beyond * pool.std())


class _Runs:
    """Every run that is above the flag before it pays. No other can be flagged, at any cost."""

    def __init__(self, calls: Floats, flag: float, channels: int = 1) -> None:
        self._shape, self._channels, found = calls.shape, channels, []
        totals = np.pad(calls.cumsum(axis=1), ((0, 0), (1, 0)))
        for size in range(1, calls.shape[1] + 1):
            gain = SearchCost(0, 0, shared=SHARED).gain(size * FULL_WINDOW_S, size)
            excess = (totals[:, size:] - totals[:, :-size]) / size * gain - flag
            call, start = np.nonzero(excess > 0)
            found.append((call, start + size, np.full(len(call), size), excess[call, start]))
        self._call, self._end, self._size, self._excess = map(np.concatenate, zip(*found, strict=True))

    def heights(self, decay: float, foresight: float) -> NDArray[np.float64]:
        """For each call and look, the height below which a run that ends there is flagged."""
        price = np.log(foresight * self._channels * self._end / self._size) / self._size**decay
        heights = np.zeros(self._shape)
        np.maximum.at(heights, (self._call, self._end - 1), self._excess / price)
        return heights

    def flagged_by(self, cost: LiveCost) -> NDArray[np.float64]:
        """The share of the calls that have been flagged after each window."""
        passed = self.heights(cost.decay, cost.foresight) > cost.height
        return np.asarray(np.logical_or.accumulate(passed, axis=1).mean(axis=0))
