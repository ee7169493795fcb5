"""Chooses the rule for long recordings, on ones simulated from out-of-fold scores."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from hearsay_engine.fitting.folds import Folds
from hearsay_engine.fusion.logistic import Floats
from hearsay_engine.fusion.runs import FULL_WINDOW_S, SHARED, SearchCost, run_sizes

LONG_FALSE_ALARMS = 0.015  # The most that all-real recordings of 1 to 10 minutes may be flagged.
_RECORDINGS = 1000
_PASSAGE_S = 8.0
_DECAYS = (0.5, 1.0, 1.5, 2.0)
_LEAST_HEIGHT = 0.3


def fit_search_cost(
    ratios: Floats, data: Folds, flag: float, random: Generator
) -> tuple[SearchCost, dict[str, float]]:
    """For each decay, the least height that holds false alarms down; then the one that finds most."""
    recordings = _real_recordings(ratios, data, random)
    # What a whole recording scores does not depend on the cost, so it cannot be blamed on length.
    recordings = [windows for windows in recordings if windows.mean() / SHARED <= flag] or recordings
    synthetic = np.flatnonzero(data.labels & data.clean)
    groups = np.array([data.rows[index].example.group for index in synthetic.tolist()])
    planted = [
        _planted(windows, ratios[synthetic[groups == random.choice(groups)]], random)
        for windows in recordings
    ]

    real, passages, found = _Peaks(recordings, flag), _Peaks(planted, flag), {}
    for decay in _DECAYS:
        low, high = _LEAST_HEIGHT, 6.0
        for _ in range(7):
            middle = (low + high) / 2
            alarms = real.flagged(SearchCost(middle, decay, shared=SHARED))
            low, high = (middle, high) if alarms > LONG_FALSE_ALARMS else (low, middle)
        cost = SearchCost(round(high, 3), decay, shared=SHARED)
        shares = {"real_flagged": real.flagged(cost), "passage_flagged": passages.flagged(cost)}
        found[cost] = {name: round(share, 3) for name, share in shares.items()}
    return max(found.items(), key=lambda item: item[1]["passage_flagged"])


class _Peaks:
    """Each recording's highest run of each size, which is the same one at any cost."""

    def __init__(self, recordings: Sequence[Floats], flag: float) -> None:
        self._count, self._flag = len(recordings), flag
        peaks = [
            (number, (totals[size:] - totals[:-size]).max() / size, size, len(windows))
            for number, windows in enumerate(recordings)
            for totals in [np.r_[0, windows.cumsum()]]
            for size in run_sizes(len(windows))
        ]
        self._recording, self._mean, self._size, self._length = np.array(peaks).T

    def flagged(self, cost: SearchCost) -> float:
        """The share of the recordings."""
        scores = cost.score(self._mean, self._size * FULL_WINDOW_S, self._size, self._length * FULL_WINDOW_S)
        return len(np.unique(self._recording[scores > self._flag])) / self._count


def _planted(windows: Floats, generator: Floats, random: Generator) -> Floats:
    """With a passage of one generator's, which the windows at its ends only partly cover."""
    start = random.uniform(0, len(windows) - _PASSAGE_S / FULL_WINDOW_S)
    edges = np.arange(len(windows) + 1).clip(start, start + _PASSAGE_S / FULL_WINDOW_S)
    return np.asarray(windows + np.diff(edges) * (random.choice(generator, len(windows)) - windows))


def _real_recordings(ratios: Floats, data: Folds, random: Generator) -> list[Floats]:
    """Half are of many voices. Half are of one speaker or corpus, whose errors go together."""
    real = np.flatnonzero(~data.labels & data.clean)
    voices: dict[tuple[str, str], list[int]] = {}
    for index in real.tolist():
        example = data.rows[index].example
        for key in dict.fromkeys([(example.group, ""), (example.group, example.speaker)]):
            voices.setdefault(key, []).append(index)
    steady = [np.array(rows) for rows in voices.values() if len(rows) >= 20] or [real]
    recordings = []
    for number in range(_RECORDINGS):
        pool = real if number % 2 else steady[random.integers(len(steady))]
        count = int(random.uniform(60, 600) / FULL_WINDOW_S)
        recordings.append(random.choice(ratios[pool], count, replace=count > len(pool)))
    return recordings
