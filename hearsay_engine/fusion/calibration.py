"""From voters' logits to a log-likelihood ratio, fitted on their out-of-fold scores."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearsay_engine.fusion.logistic import Floats, fit_logistic
from hearsay_engine.settings.rules import Blend

Logits = Mapping[str, Floats]

_CONDITION_RIDGE = 10.0  # With little data, the map falls back to a plain Platt map.
_LEAST_SLOPE = 0.25  # No condition may flatten the map below this share, let alone reverse it.


class Calibration:
    """One blend of one set of voters, with a Platt map whose slope and offset know the conditions.

    `scores` holds each voter's out-of-fold logits, with `label`, `weight` and `conditions`.
    """

    def __init__(self, scores: Mapping[str, NDArray[Any]], voters: Sequence[str], blend: Blend):
        self.voters, self.kind = list(voters), blend.kind
        own = {name: scores[name].astype(np.float32) for name in voters}
        labels, weights, conditions = (
            scores[key].astype(np.float32) for key in ("label", "weight", "conditions")
        )
        self._sorted = {name: np.sort(logits) for name, logits in own.items()}
        self._scales = np.array([own[name].std() + 1e-6 for name in voters], np.float32)
        if blend.weights:
            self.weights = np.array([blend.weights[name] for name in voters], np.float32)
        else:
            self.weights = _non_negative(self._columns(own), labels, weights)
        self.weights /= self.weights.sum()
        blended = self._columns(own) @ self.weights
        terms = _terms(conditions)
        ridge = [1e-3, *[_CONDITION_RIDGE] * conditions.shape[1]] * 2
        fitted = fit_logistic(np.c_[terms * blended[:, None], terms], labels, weights, ridge)
        self._slope, self._offset = np.split(fitted, 2)
        self._seen = self(own, conditions)

    def __call__(self, logits: Logits, conditions: Floats) -> Floats:
        terms = _terms(conditions)
        slope = (terms @ self._slope).clip(min=max(_LEAST_SLOPE * self._slope[0], 0))
        return np.asarray(slope * (self._columns(logits) @ self.weights) + terms @ self._offset)

    def lowered(self, ratios: Floats, rank_factor: float) -> Floats:
        """Ratios that rank above the out-of-fold median, moved to `rank_factor` times their rank."""
        seen = np.sort(self._seen)
        rank = np.searchsorted(seen, ratios) / len(seen)
        lower = seen[(rank * rank_factor * (len(seen) - 1)).astype(int)]
        return np.where(rank > 0.5, np.minimum(lower, ratios), ratios)

    def _columns(self, logits: Logits) -> Floats:
        if self.kind == "rank":
            ranks = [np.searchsorted(own, logits[name]) / len(own) for name, own in self._sorted.items()]
            return np.stack(ranks, axis=1, dtype=np.float32) - 0.5
        return np.asarray(np.stack([logits[name] for name in self.voters], axis=1) / self._scales)


def _terms(conditions: Floats) -> Floats:
    return np.pad(conditions, ((0, 0), (1, 0)), constant_values=1)


def _non_negative(columns: Floats, labels: Floats, weights: Floats) -> NDArray[np.float32]:
    """Logistic weights, refitted without the most harmful voter until none is negative."""
    kept = list(range(columns.shape[1]))
    fitted: Floats = np.ones(1)
    while len(kept) > 1:
        fitted = fit_logistic(_terms(columns[:, kept]), labels, weights)[1:]
        if fitted.min() > 0:
            break
        del kept[fitted.argmin()]
    result = np.zeros(columns.shape[1], np.float32)
    result[kept] = fitted if len(kept) > 1 else 1
    return result
