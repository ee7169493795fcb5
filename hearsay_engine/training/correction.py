"""A change to the probe that fits a few marks, and leaves the speech that it was trained on alone."""

from dataclasses import dataclass

import numpy as np

from hearsay_engine.fusion.logistic import Floats, fit_logistic

RIDGE = 0.2  # The pull back towards the probe as it is.
ANCHORING = 1000.0  # What it costs to move the anchors' log-odds by 1, in marks' worth of loss.


@dataclass(frozen=True)
class Correction:
    weight: Floats
    bias: float

    def __call__(self, pooled: Floats) -> Floats:
        return pooled @ self.weight + self.bias


@dataclass(frozen=True)
class Marks:
    """Windows: what the probe reads, the fused ratio, and how far the probe's logit moves that."""

    pooled: Floats
    ratios: Floats
    slopes: Floats
    labels: Floats
    weights: Floats


def fit_correction(marks: Marks, scale: Floats, anchors: Floats) -> Correction:
    """Logistic regression on top of the fused ratio, in the span of the marks and the anchors."""
    rows = np.r_[marks.pooled, anchors].astype(np.float32)
    centre = rows.mean(axis=0)
    scaled = (rows - centre) / scale / np.float32(np.sqrt(len(scale)))
    spread, vectors = np.linalg.eigh(scaled @ scaled.T)
    kept = spread > 1e-4 * spread.max()
    axes = scaled.T @ (vectors[:, kept] / np.sqrt(spread[kept]))
    columns, held = np.split(np.c_[np.ones(len(scaled)), scaled @ axes], [len(marks.pooled)])
    held = held * marks.slopes.mean()
    penalty = np.diag(np.r_[1.0, np.full(kept.sum(), RIDGE)]) + ANCHORING * held.T @ held / max(len(held), 1)
    # In these coordinates the penalty is a plain ridge.
    whiten = np.linalg.inv(np.linalg.cholesky(penalty)).T
    design = columns * marks.slopes[:, None] @ whiten
    fitted = whiten @ fit_logistic(design, marks.labels, marks.weights, 1.0, marks.ratios)
    weight = axes @ fitted[1:] / scale / np.sqrt(len(scale))
    return Correction(weight, float(fitted[0] - centre @ weight))
