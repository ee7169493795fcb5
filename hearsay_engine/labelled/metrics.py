"""Error rates. Scores are higher for synthetic speech; labels are true for it."""

import numpy as np
from numpy.typing import NDArray

from hearsay_engine.fusion.logistic import Floats

Labels = NDArray[np.bool_]

# A false alarm costs four misses, and real speech is 0.7 / 0.3 times as common.
FALSE_ALARM_COST = 4 * 0.7 / 0.3


def error_curve(scores: Floats, labels: Labels) -> tuple[Floats, Floats]:
    """False-alarm and miss rates at every threshold that separates two different scores."""
    thresholds: Floats = np.r_[-np.inf, np.unique(scores)]
    real, synthetic = np.sort(scores[~labels]), np.sort(scores[labels])
    return (
        1 - np.searchsorted(real, thresholds, side="right") / len(real),
        np.searchsorted(synthetic, thresholds, side="right") / len(synthetic),
    )


def eer(scores: Floats, labels: Labels) -> float:
    false_alarms, misses = error_curve(scores, labels)
    return float(np.interp(0, misses - false_alarms, misses))


def min_dcf(scores: Floats, labels: Labels) -> float:
    false_alarms, misses = error_curve(scores, labels)
    return float((FALSE_ALARM_COST * false_alarms + misses).min())


def calibration_error(probabilities: Floats, labels: Labels, prior: float, bins: int = 10) -> float:
    """Expected calibration error in equal-width bins, with the classes weighted to `prior`."""
    weights = np.where(labels, prior / labels.sum(), (1 - prior) / (~labels).sum())
    which = np.minimum((probabilities * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(which, weights * (probabilities - labels))).sum())


def summary(scores: Floats, labels: Labels) -> dict[str, float]:
    return {"eer": round(eer(scores, labels), 4), "min_dcf": round(min_dcf(scores, labels), 3)}
