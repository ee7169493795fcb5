"""From voters' logits to a log-likelihood ratio, fitted on their out-of-fold scores."""

from collections.abc import Mapping, Sequence
from functools import cached_property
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

    In a `conditional` blend each voter has a slope of its own, and so loses its vote where it is blind.
    `scores` holds each voter's out-of-fold logits, with `label`, `weight` and `conditions`.
    """

    def __init__(self, scores: Mapping[str, NDArray[Any]], voters: Sequence[str], blend: Blend):
        self.voters, self.kind = list(voters), blend.kind
        self._own = own = {name: scores[name].astype(np.float32) for name in voters}
        labels, weights, self._conditions = (
            scores[key].astype(np.float32) for key in ("label", "weight", "conditions")
        )
        self._sorted = {name: np.sort(logits) for name, logits in own.items() if self.kind == "rank"}
        self._scales = np.array([own[name].std() + 1e-6 for name in voters], np.float32)
        columns, terms = self._columns(own), _terms(self._conditions)
        if blend.weights:
            fixed = np.array([blend.weights.get(name, 0) for name in voters], np.float32)
            shares = fixed if fixed.any() else np.ones_like(fixed)
        else:
            shares = _non_negative(columns, labels, weights)
        shares = shares / shares.sum()
        # Shaped (voters, slopes): what each slope multiplies.
        self._mix = np.diag(shares)[:, shares > 0] if self.kind == "conditional" else shares[:, None]
        blended = np.c_[columns @ self._mix, np.ones(len(columns), np.float32)]
        design = (blended[:, :, None] * terms[:, None, :]).reshape(len(terms), -1)
        ridge = np.tile([1e-3, *[_CONDITION_RIDGE] * (terms.shape[1] - 1)], (blended.shape[1], 1))
        if self.kind == "conditional":  # The same pull on each voter, whatever its share.
            ridge[:-1] *= np.square(shares[shares > 0, None]) * 4
        fitted = fit_logistic(design, labels, weights, ridge.ravel()).reshape(ridge.shape)
        self._slopes, self._offset = fitted[:-1].T, fitted[-1]
        self._least = (_LEAST_SLOPE * self._slopes[0]).clip(min=0) if len(fitted) == 2 else np.zeros(1)

    def __call__(self, logits: Logits, conditions: Floats) -> Floats:
        weighed = self._columns(logits) * self._weights(conditions)
        return np.asarray(weighed.sum(axis=1) + _terms(conditions) @ self._offset)

    def shares(self, conditions: Floats) -> dict[str, float]:
        """Each voter's share of the vote, over windows with these conditions."""
        weights = self._weights(conditions).sum(axis=0)
        return dict(zip(self.voters, (weights / (weights.sum() or 1)).tolist(), strict=True))

    @cached_property
    def out_of_fold(self) -> Floats:
        return self(self._own, self._conditions)

    def lowered(self, ratios: Floats, rank_factor: float) -> Floats:
        """Ratios that rank above the out-of-fold median, moved to `rank_factor` times their rank."""
        seen = np.sort(self.out_of_fold)
        rank = np.searchsorted(seen, ratios) / len(seen)
        lower = seen[(rank * rank_factor * (len(seen) - 1)).astype(int)]
        return np.where(rank > 0.5, np.minimum(lower, ratios), ratios)

    def _weights(self, conditions: Floats) -> Floats:
        return np.asarray((_terms(conditions) @ self._slopes).clip(min=self._least) @ self._mix.T)

    def _columns(self, logits: Logits) -> Floats:
        if self.kind == "rank":
            ranks = [np.searchsorted(own, logits[name]) / len(own) for name, own in self._sorted.items()]
            return np.stack(ranks, axis=1, dtype=np.float32) - 0.5
        return np.asarray(np.stack([logits[name] for name in self.voters], axis=1) / self._scales)


def raised(voted: Floats, words: Floats) -> Floats:
    """A replaced word's ratio takes its window's place where it is higher, and above 0."""
    return np.where(words > voted.clip(min=0), words, voted)


def _terms(conditions: Floats) -> Floats:
    return np.concatenate([np.ones((len(conditions), 1), conditions.dtype), conditions], axis=1)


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
