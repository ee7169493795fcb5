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


def cllr(ratios: Floats, labels: Labels) -> float:
    """The cost of natural log-likelihood ratios, in bits: 0 is perfect, and 1 is that of saying nothing."""
    return float(
        (np.logaddexp(0, -ratios[labels]).mean() + np.logaddexp(0, ratios[~labels]).mean()) / np.log(4)
    )


def binomial_interval(hits: int, total: int) -> tuple[float, float]:
    """Clopper and Pearson's exact 95% interval for a rate."""
    return 1 - _upper_bound(total - hits, total), _upper_bound(hits, total)


def _upper_bound(hits: int, total: int) -> float:
    """The rate that would give as few as `hits` only 2.5% of the time."""
    if hits == total:
        return 1.0
    counts = np.arange(hits + 1)
    log_ways = np.r_[0, np.log((total - counts[:-1]) / counts[1:]).cumsum()]
    low, high = 0.0, 1.0
    for _ in range(40):
        rate = (low + high) / 2
        chance = np.exp(log_ways + counts * np.log(rate) + (total - counts) * np.log1p(-rate)).sum()
        low, high = (rate, high) if chance > 0.025 else (low, rate)
    return high


def summary(scores: Floats, labels: Labels) -> dict[str, float]:
    return {"eer": round(eer(scores, labels), 4), "min_dcf": round(min_dcf(scores, labels), 3)}
