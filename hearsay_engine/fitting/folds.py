"""Rows as arrays, with the folds and weights that every model is fitted under."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearsay_engine.audio import Samples
from hearsay_engine.fitting.measurements import Arrays
from hearsay_engine.fitting.rows import Row
from hearsay_engine.fusion.logistic import Floats
from hearsay_engine.labelled.metrics import summary

GROUP_DAMPING = 0.3  # A group's rows each weigh size ** -0.3, so that small corpora and vendors count.


@dataclass(frozen=True)
class Fitted:
    """A model, and each row's logit from a model that never saw the row's fold."""

    arrays: Arrays
    out_of_fold: Samples
    card: dict[str, Any] = field(default_factory=dict)  # What scoring and people need to know of it.


@dataclass(frozen=True)
class Folds:
    rows: Sequence[Row]
    labels: NDArray[np.bool_]
    folds: NDArray[np.intp]  # Numbered from 0, with no gaps.
    weights: Samples

    @classmethod
    def of(cls, rows: Sequence[Row], labels: Sequence[bool]) -> Folds:
        """Weights average 1, and give the two classes the same total."""
        keys = [(row.example.label, row.example.group) for row in rows]
        sizes = Counter(keys)
        truth = np.array(labels)
        weights = np.array([sizes[key] for key in keys]) ** -GROUP_DAMPING
        for side in (truth, ~truth):
            weights[side] *= len(rows) / 2 / weights[side].sum()
        _, folds = np.unique([row.example.fold or 0 for row in rows], return_inverse=True)
        return cls(rows, truth, folds, weights.astype(np.float32))

    def figures(self, scores: Floats) -> dict[str, Any]:
        parts = {"clean": self.clean, "twins": ~self.clean}
        return {
            name: summary(scores[p], self.labels[p])
            for name, p in parts.items()
            if len(set(self.labels[p])) == 2
        }

    @property
    def count(self) -> int:
        return int(self.folds.max()) + 1

    @property
    def clean(self) -> NDArray[np.bool_]:
        return np.array([row.view == 0 for row in self.rows])
