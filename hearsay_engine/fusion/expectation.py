"""How often the verdict is wrong on audio like this, counted among the out-of-fold windows most like it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hearsay_engine.fusion.logistic import Floats

NEIGHBOURS = 500  # Of each class: enough to tell 1% of false alarms from 3%.


@dataclass(frozen=True)
class Expectation:
    recall: float
    false_alarms: float
    passed: float  # The share of synthetic speech that comes out `real`.


class Neighbours:
    def __init__(self, conditions: Floats, labels: NDArray[np.bool_], weights: Floats) -> None:
        self._conditions, self._weights = conditions.astype(np.float32), weights.astype(np.float32)
        self._sizes = np.square(self._conditions).sum(axis=1)
        self._sides = np.flatnonzero(~labels), np.flatnonzero(labels)

    def expect(
        self, conditions: Floats, ratios: Floats, flag: float, review: float, gain: float = 1
    ) -> Expectation:
        """`ratios` are the out-of-fold windows', and the two bars are ratios too.

        A run's mean has 1 / `gain` of a window's variance, and is then multiplied by `gain`.
        """
        distances = self._sizes - 2 * (self._conditions @ conditions)
        real, synthetic = (
            side[np.argpartition(distances[side], min(NEIGHBOURS, len(side)) - 1)[:NEIGHBOURS]]
            for side in self._sides
        )

        def share(rows: NDArray[np.intp], bar: float) -> float:
            centre = np.average(ratios[rows], weights=self._weights[rows])
            runs = gain * centre + gain**0.5 * (ratios[rows] - centre)
            return float(np.average(runs > bar, weights=self._weights[rows]))

        return Expectation(share(synthetic, flag), share(real, flag), 1 - share(synthetic, review))
