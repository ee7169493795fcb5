"""The error rates of a set of trials, and how far they can be trusted."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hearsay_engine.evaluation.trials import Trial
from hearsay_engine.fusion.logistic import Floats, logit
from hearsay_engine.grouping import grouped
from hearsay_engine.labelled import metrics
from hearsay_engine.report import JUDGED

RESAMPLES = 500

Figures = dict[str, Any]


def arrays(trials: Sequence[Trial]) -> tuple[Floats, metrics.Labels]:
    return np.array([t.score for t in trials]), np.array([t.synthetic for t in trials], bool)


def both_classes(labels: metrics.Labels) -> bool:
    return bool(labels.any() and not labels.all())


def rates(trials: Sequence[Trial], prior: float) -> Figures:
    """Those that the classes present allow. Gated and failed speech counts as not flagged."""
    scores, labels = arrays(trials)
    verdicts = np.array([trial.verdict for trial in trials])
    found: Figures = {"files": len(trials), "gated": float(np.mean(verdicts == "gated"))}
    for name, side, verdict in (
        ("false_alarms", ~labels, "synthetic"),
        ("real_uncertain", ~labels, "uncertain"),
        ("recall", labels, "synthetic"),
        ("fakes_called_real", labels, "real"),
    ):
        if side.any():
            found[name] = float(np.mean(verdicts[side] == verdict))
    if both_classes(labels):
        # The score of a file that was not judged is only a rank: it claims no evidence either way.
        ratios = np.array([logit(t.score) - logit(prior) if t.verdict in JUDGED else 0 for t in trials])
        found |= metrics.summary(scores, labels) | {"cllr": metrics.cllr(ratios, labels)}
    return found


def intervals(trials: Sequence[Trial], seed: int) -> Figures:
    """95% intervals from resampling whole groups, since clips of one group err together.

    Resampling cannot show an error that never happened, so none is narrower than the exact binomial one.
    """
    scores, labels = arrays(trials)
    flagged = np.array([trial.verdict == "synthetic" for trial in trials])

    def measure(rows: Any) -> dict[str, float]:
        sides = {"false_alarms": rows[~labels[rows]], "recall": rows[labels[rows]]}
        found = metrics.summary(scores[rows], labels[rows]) if both_classes(labels) else {}
        return found | {name: float(flagged[side].mean()) for name, side in sides.items() if side.size}

    random = np.random.default_rng(seed)
    classes = [
        [np.array(rows) for rows in grouped(own, lambda row: trials[row].example.group).values()]
        for own in grouped(range(len(trials)), lambda row: trials[row].synthetic).values()
    ]
    draws = [
        measure(
            np.concatenate([own[at] for own in classes for at in random.integers(len(own), size=len(own))])
        )
        for _ in range(RESAMPLES)
    ]
    measured, real, fakes = measure(np.arange(len(trials))), int((~labels).sum()), int(labels.sum())
    # EER is the mean of two rates, and is as sure as one rate over this many files.
    files = {"eer": round(4 * real * fakes / len(trials)), "false_alarms": real, "recall": fakes}
    found = {}
    for name, value in measured.items():
        low, high = np.percentile([draw[name] for draw in draws], [2.5, 97.5])
        if name in files:
            exact = metrics.binomial_interval(round(value * files[name]), files[name])
        else:
            exact = _cost_interval(scores, labels) if low == high else (value, value)
        found[name] = [float(min(low, exact[0])), float(max(high, exact[1]))]
    return found


def _cost_interval(scores: Floats, labels: metrics.Labels) -> tuple[float, float]:
    """minDCF's, from the exact intervals of the two rates at its threshold."""
    curve = np.array(metrics.error_curve(scores, labels))
    costs, counts = np.array([metrics.FALSE_ALARM_COST, 1]), np.bincount(labels)
    errors = (curve[:, (costs @ curve).argmin()] * counts).round().astype(int)
    intervals = map(metrics.binomial_interval, errors.tolist(), counts.tolist(), strict=True)
    low, high = (costs @ np.array(list(intervals))).clip(max=1)
    return float(low), float(high)
