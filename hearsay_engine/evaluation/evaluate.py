"""`hearsay eval`'s figures: error rates overall, with intervals, and broken down."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from hearsay_engine.evaluation.conditions import CHANNELS, CLEAN, SHORTCUTS
from hearsay_engine.evaluation.rates import Figures, arrays, both_classes, intervals, rates
from hearsay_engine.evaluation.routes import ROUTES
from hearsay_engine.evaluation.trials import Trial
from hearsay_engine.grouping import grouped
from hearsay_engine.labelled import metrics
from hearsay_engine.labelled.manifest import NONSPEECH

LENGTHS = {"under 2.5 s": 2.5, "2.5 to 3.5 s": 3.5, "3.5 to 10 s": 10, "10 to 60 s": 60, "longer": np.inf}
PLACED_S = 0.5  # An edit is placed if a suspect stretch starts and ends this close to it.
TOGETHER = "together"


def summarise(
    trials: Sequence[Trial], prior: float, seed: int, by: Sequence[str] = (), worst: int = 5
) -> Figures:
    """Gated and failed speech stays in every figure, with its low score: it is a fake not caught."""

    def each(some: Iterable[Trial], key: Callable[[Trial], str]) -> Figures:
        groups = sorted(grouped(some, key).items(), key=lambda item: (-len(item[1]), item[0]))
        return {name: rates(own, prior) for name, own in groups}

    def by_column(some: Sequence[Trial], name: str) -> Figures:
        return each(some, lambda trial: trial.example.column(name) or "(empty)")

    speech = [trial for trial in trials if trial.example.label != NONSPEECH]
    under = grouped(speech, lambda trial: trial.condition)
    clean, routed = under[CLEAN], [trial for trial in speech if trial.condition in ROUTES]
    # Where only a sample was changed, it is compared with the same files as they are.
    sampled = {trial.example for trial in speech if trial.condition in ROUTES | CHANNELS}
    under[CLEAN] = [trial for trial in clean if trial.example in sampled] or clean
    under[TOGETHER] = routed
    pages = grouped(clean, lambda trial: trial.example.page)
    mixed = [t for page, own in pages.items() if page and both_classes(arrays(own)[1]) for t in own]
    scores, labels = arrays(clean)
    as_given = [trial for trial in trials if trial.condition == CLEAN]
    return {
        "overall": rates(clean, prior)
        | ({"ece": metrics.calibration_error(scores, labels, prior)} if both_classes(labels) else {}),
        "intervals": intervals(clean, seed),
        "same_page": rates(mixed, prior) if mixed else None,
        "edits": _edits(clean),
        "voters": _voters(clean),
        "routes": {n: rates(under[n], prior) for n in (CLEAN, *ROUTES, TOGETHER) if routed and n in under},
        "channels": {name: rates(under[name], prior) for name in (CLEAN, *CHANNELS) if name in under},
        "lengths": each(clean, lambda t: next(name for name, top in LENGTHS.items() if t.duration_s < top)),
        "corpora": by_column([trial for trial in clean if not trial.synthetic], "source"),
        "generators": by_column([trial for trial in clean if trial.synthetic], "source"),
        "by": {name: by_column(clean, name) for name in by},
        "routes_by": {name: by_column(routed, name) for name in by if routed},
        "shortcuts": {name: _moved(clean, under[name]) for name in SHORTCUTS if name in under},
        "gated": {label: own["gated"] for label, own in by_column(as_given, "label").items()},
        "failed": [str(trial.example.path) for trial in as_given if trial.verdict == "failed"],
        "worst": _worst([trial for trial in speech if trial.condition not in SHORTCUTS], worst),
    }


def _voters(trials: Sequence[Trial]) -> Figures:
    """Each on the files that it scored."""
    found = {}
    for name in dict.fromkeys(name for trial in trials for name in trial.voters):
        own = [trial for trial in trials if name in trial.voters]
        if both_classes(labels := arrays(own)[1]):
            scores = np.array([trial.voters[name] for trial in own])
            found[name] = {"files": len(own)} | metrics.summary(scores, labels)
    return found


def _edits(trials: Sequence[Trial]) -> Figures | None:
    edits = [(trial, np.array(trial.example.edit_s)) for trial in trials if trial.example.edit_s]
    flagged = [(trial, edit) for trial, edit in edits if trial.verdict == "synthetic"]
    placed = sum(
        any(np.abs(edit - stretch).max() <= PLACED_S + 1e-9 for stretch in trial.stretches)
        for trial, edit in flagged
    )
    if not edits:
        return None
    return {"files": len(edits), "recall": len(flagged) / len(edits), "placed": placed / len(edits)}


def _worst(trials: Sequence[Trial], count: int) -> Figures:
    """The wrong verdicts that were surest. A file is named once, under the condition that was worst."""
    false_alarms = [t for t in trials if not t.synthetic and t.verdict == "synthetic"]
    misses = [t for t in trials if t.synthetic and t.verdict != "synthetic"]
    found = {}
    for name, wrong in (("false_alarms", false_alarms), ("misses", misses)):
        wrong.sort(key=lambda trial: trial.score if trial.synthetic else -trial.score)
        found[name] = [
            {"path": str(t.example.path), "source": t.example.source, "condition": t.condition}
            | {"verdict": t.verdict, "score": t.score}
            for t, *_ in list(grouped(wrong, lambda trial: trial.example.path).values())[:count]
        ]
    return found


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
