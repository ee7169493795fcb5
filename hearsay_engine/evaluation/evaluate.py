"""`hearsay eval`: error rates overall, with intervals, and broken down."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hearsay_engine.errors import TrainingError
from hearsay_engine.evaluation.trials import CHANNELS, CLEAN, SHORTCUTS, Trial
from hearsay_engine.fusion.logistic import Floats
from hearsay_engine.grouping import grouped
from hearsay_engine.labelled import metrics
from hearsay_engine.labelled.manifest import NONSPEECH, REAL, SYNTHETIC, Example
from hearsay_engine.settings.rules import Rules

RESAMPLES = 500
SHORTCUT_FILES = 120
LENGTHS = {"under 2.5 s": 2.5, "2.5 to 3.5 s": 3.5, "3.5 to 10 s": 10, "10 to 60 s": 60, "longer": np.inf}

Figures = dict[str, Any]


def plan(examples: Sequence[Example], *, channels: bool) -> list[tuple[Example, str]]:
    speech = [example for example in examples if example.label != NONSPEECH]
    if len({example.label for example in speech}) < 2:
        raise TrainingError("Evaluation needs both real and synthetic speech.")
    wanted = [(example, CLEAN) for example in examples]
    sample = speech[:: -(-len(speech) // SHORTCUT_FILES)]
    wanted += [(example, name) for name in SHORTCUTS for example in sample]
    return wanted + [(example, name) for name in CHANNELS if channels for example in speech]


def summarise(trials: Sequence[Trial], rules: Rules, seed: int) -> Figures:
    """Gated and failed speech stays in every figure, with its low score: it is a fake not caught."""
    by_condition = grouped((t for t in trials if t.example.label != NONSPEECH), lambda t: t.condition)
    clean = by_condition[CLEAN]
    pages = grouped(clean, lambda trial: trial.example.page)
    mixed = [
        t for page, own in pages.items() if page and len({t.example.label for t in own}) > 1 for t in own
    ]
    scores, labels = _arrays(clean)
    return {
        "overall": _rates(clean) | {"ece": metrics.calibration_error(scores, labels, rules.fusion.prior)},
        "intervals": _intervals(clean, seed),
        "same_page": _rates(mixed) if mixed else None,
        "voters": _voters(clean),
        "channels": {name: _rates(by_condition[name]) for name in (CLEAN, *CHANNELS) if name in by_condition},
        "lengths": _each(clean, lambda t: next(name for name, top in LENGTHS.items() if t.duration_s < top)),
        "corpora": _each((t for t in clean if t.example.label == REAL), lambda t: t.example.source),
        "generators": _each((t for t in clean if t.example.label == SYNTHETIC), lambda t: t.example.source),
        "shortcuts": {name: _moved(clean, by_condition[name]) for name in SHORTCUTS},
        "gated": {
            label: float(np.mean([trial.verdict == "gated" for trial in own]))
            for label, own in grouped(
                (t for t in trials if t.condition == CLEAN), lambda t: t.example.label
            ).items()
        },
        "failed": [str(t.example.path) for t in trials if t.verdict == "failed" and t.condition == CLEAN],
    }


def draw_det(trials: Sequence[Trial], target: Path) -> None:
    from matplotlib.figure import Figure
    from scipy.special import ndtri

    figure = Figure(figsize=(5.5, 5), layout="constrained")
    axes, ticks = figure.subplots(), np.array([0.2, 0.5, 1, 2, 5, 10, 20, 40, 60, 80])
    speech = (t for t in trials if t.example.label != NONSPEECH and t.condition not in SHORTCUTS)
    for name, own in grouped(speech, lambda trial: trial.condition).items():
        axes.plot(
            *(ndtri(rate.clip(1e-4, 1 - 1e-4)) for rate in metrics.error_curve(*_arrays(own))), label=name
        )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ndtri(ticks / 100), [f"{tick:g}" for tick in ticks])
    limits = ndtri(0.001), ndtri(0.85)
    axes.set(xlim=limits, ylim=limits, xlabel="Real speech flagged (%)", ylabel="Synthetic speech missed (%)")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(target, dpi=110)


def _each(trials: Iterable[Trial], key: Callable[[Trial], str]) -> Figures:
    groups = sorted(grouped(trials, key).items(), key=lambda item: (-len(item[1]), item[0]))
    return {name: _rates(own) for name, own in groups}


def _arrays(trials: Sequence[Trial]) -> tuple[Floats, metrics.Labels]:
    return np.array([t.score for t in trials]), np.array([t.example.label == SYNTHETIC for t in trials])


def _rates(trials: Sequence[Trial]) -> Figures:
    scores, labels = _arrays(trials)
    verdicts = np.array([trial.verdict for trial in trials])
    rates: Figures = {"files": len(trials), "gated": float(np.mean(verdicts == "gated"))}
    for name, side in (("false_alarms", ~labels), ("recall", labels)):
        if side.any():
            rates[name] = float(np.mean(verdicts[side] == "synthetic"))
    return rates | metrics.summary(scores, labels) if 0 < labels.sum() < len(labels) else rates


def _voters(trials: Sequence[Trial]) -> Figures:
    _, labels = _arrays(trials)
    names = Counter(name for trial in trials for name in trial.voters)
    return {n: metrics.summary(np.array([t.voters.get(n, 0) for t in trials]), labels) for n in names}


def _intervals(trials: Sequence[Trial], seed: int) -> Figures:
    """95% intervals from resampling whole groups, since clips of one group err together."""
    random = np.random.default_rng(seed)
    sides = [
        list(grouped(own, lambda trial: trial.example.group).values())
        for own in grouped(trials, lambda trial: trial.example.label).values()
    ]
    draws = [
        _rates(
            [
                t
                for groups in sides
                for at in random.integers(len(groups), size=len(groups))
                for t in groups[at]
            ]
        )
        for _ in range(RESAMPLES)
    ]
    return {
        name: np.percentile([draw[name] for draw in draws], [2.5, 97.5]).tolist()
        for name in ("eer", "min_dcf", "false_alarms", "recall")
    }


def _moved(clean: Sequence[Trial], changed: Sequence[Trial]) -> Figures:
    before = {trial.example: trial for trial in clean}
    shifts = np.array([trial.score - before[trial.example].score for trial in changed])
    return {
        "files": len(changed),
        "mean_shift": float(shifts.mean()),
        "mean_size": float(np.abs(shifts).mean()),
        "largest": float(np.abs(shifts).max()),
        "verdicts_changed": sum(trial.verdict != before[trial.example].verdict for trial in changed),
    }
