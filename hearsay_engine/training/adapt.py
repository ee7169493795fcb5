"""Adapts the probe to a site's own audio, from its operators' marks and nothing else."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hearsay_engine.archives import open_recording
from hearsay_engine.audio.clip import Span
from hearsay_engine.detectors.loading import hearing
from hearsay_engine.errors import AudioError, TrainingError
from hearsay_engine.files import digest_of
from hearsay_engine.fusion import defaults
from hearsay_engine.fusion.logistic import Floats
from hearsay_engine.labelled import metrics
from hearsay_engine.labelled.manifest import TRAINED_ON, short_hash
from hearsay_engine.labelled.progress import Track
from hearsay_engine.models.cards import ANCHORS, CALIBRATION, Model, save_model
from hearsay_engine.models.linear import Probe, taps_of
from hearsay_engine.registry import VOTERS
from hearsay_engine.scoring.blas import one_thread
from hearsay_engine.scoring.engine import Engine
from hearsay_engine.store.store import Store
from hearsay_engine.training.correction import Correction, Marks, fit_correction
from hearsay_engine.training.speech import speech_in

PROBE = "ssl_probe"
LEAST_MARKS = 10  # Of each class.
FOLDS = 5
MOST_WINDOWS = 8
REAL_WEIGHT = 4  # A false alarm costs four misses.
CASCADE_MARGIN = 1.0  # In log-odds: the next recording may mislead more than any so far.


@dataclass(frozen=True)
class Marked:
    """One marked file's speech windows."""

    synthetic: bool
    spans: list[Span]
    logits: dict[str, Floats]
    conditions: Floats
    pooled: Floats  # The tap of the probe that is corrected.


def marked_files(store: Store) -> tuple[list[tuple[Path, bool]], int]:
    """Each confirmed recording that is still as it was when marked, once; and how many are not."""
    usable: dict[str, tuple[Path, bool]] = {}
    lost = 0
    for entry in store.confirmed():
        path, sha256 = Path(store.audio(entry)), store.report(entry).sha256
        try:
            with open_recording(path) as file:
                intact = digest_of(file) == sha256
        except OSError, AudioError:
            intact = False
        if sha256 and intact:
            usable[sha256] = path, entry.mark == "synthetic"
        else:
            lost += 1
    return [usable[sha256] for sha256 in sorted(usable)], lost


@one_thread()
def adapt(engine: Engine, files: Sequence[tuple[Path, bool]], out: Path, track: Track) -> dict[str, Any]:
    """Write a full set of models to `out`. Gives figures before and after, on held-out marks."""
    _require_enough([synthetic for _, synthetic in files])
    tap, anchors = _anchors(engine)
    measured = (_measure(engine, tap, *file) for file in track(files, "Measuring marked files", len(files)))
    marked = [file for file in measured if file]
    fit = partial(_fit, engine, tap, anchors)
    labels = np.array([file.synthetic for file in marked])
    _require_enough(labels.tolist())
    folds = np.empty(len(marked), int)
    folds[np.argsort(labels, kind="stable")] = np.arange(len(marked)) % FOLDS
    corrections = [
        fit([file for file, own in zip(marked, folds, strict=True) if own != fold]) for fold in range(FOLDS)
    ]
    before = np.array([_score(engine, file, None) for file in marked])
    after = np.array(
        [_score(engine, file, corrections[own]) for file, own in zip(marked, folds, strict=True)]
    )
    flag = engine.context.rules.triage.flag_above
    figures = {
        name: _figures(scores, labels, flag) for name, scores in (("before", before), ("after", after))
    }
    record = {"marks": len(marked), "held_out": figures}
    _save(engine, tap, fit(marked), record, _cautious_cascade(engine, marked), files, out)
    return figures


def _require_enough(labels: Sequence[bool]) -> None:
    synthetic, real = sum(labels), len(labels) - sum(labels)
    if min(synthetic, real) < LEAST_MARKS:
        raise TrainingError(
            f"Adapting needs {LEAST_MARKS} different recordings confirmed real and {LEAST_MARKS} "
            f"confirmed synthetic, still on disk. There are {real} and {synthetic}."
        )


def _anchors(engine: Engine) -> tuple[str, Floats]:
    """The tap to correct, and its anchors. Models that were trained without any have none."""
    models = engine.context.models
    probe, card = models.load(PROBE), models.cards.get(ANCHORS, {})
    taps = taps_of(probe.arrays)
    if card.get("of") != asdict(probe.encoder) or card["tap"] not in taps:
        return taps[-1], np.zeros((0, len(probe.arrays[f"{taps[-1]}.weight"])), np.float32)
    arrays = models.load(ANCHORS).arrays
    return card["tap"], arrays["centre"] + arrays["steps"] * arrays["step"]


def _measure(engine: Engine, tap: str, path: Path, synthetic: bool) -> Marked | None:
    voters = [name for name in VOTERS if name in engine.context.models.cards]
    probe = Probe(engine.context.models.load(PROBE), engine.context.encoder)
    heard = []
    for span, clip in speech_in(engine, path):
        votes = [engine.detector(name).measure(clip).logit for name in voters]
        heard.append((span, votes, engine.context.conditions(clip), probe.pooled(clip)[tap]))
    if not heard:
        return None
    spans, logits, conditions, pooled = zip(*heard, strict=True)
    by_voter = dict(zip(voters, np.array(logits).T, strict=True))
    return Marked(synthetic, list(spans), by_voter, np.array(conditions), np.array(pooled))


def _ratios(engine: Engine, file: Marked, shift: Floats | float = 0) -> Floats:
    return engine.context.fusion.ratios(file.logits | {PROBE: file.logits[PROBE] + shift}, file.conditions)


def _score(engine: Engine, file: Marked, correction: Correction | None) -> float:
    ratios = _ratios(engine, file, correction(file.pooled) if correction else 0)
    return defaults.judged_score(engine.context.fusion.judge(file.spans, ratios).probability)


def _fit(engine: Engine, tap: str, anchors: Floats, marked: Sequence[Marked]) -> Correction:
    parts = []
    for file in marked:
        ratios = _ratios(engine, file)
        # A real file is real throughout, and a synthetic one perhaps only where it scores highest.
        chosen = np.argsort(-ratios)[: 2 if file.synthetic else MOST_WINDOWS]
        slope = (_ratios(engine, file, 0.5) - _ratios(engine, file, -0.5))[chosen]
        each = np.ones(len(chosen))
        parts.append((file.pooled[chosen], ratios[chosen], slope, each * file.synthetic, each / len(chosen)))
    pooled, ratios, slope, labels, weights = (np.concatenate(column) for column in zip(*parts, strict=True))
    for side, cost in ((labels == 1, 1), (labels == 0, REAL_WEIGHT)):
        weights[side] *= cost * len(marked) / 2 / weights[side].sum()
    scale = engine.context.models.load(PROBE).arrays[f"{tap}.scale"]
    return fit_correction(Marks(pooled, ratios, slope, labels, weights), scale, anchors)


def _cautious_cascade(engine: Engine, marked: Sequence[Marked]) -> dict[str, Any]:
    """The corrected probe cannot mend what it never hears, so nothing like a mark may be settled wrongly."""
    fusion = engine.context.fusion
    if not (hurdles := fusion.model.card.get("cascade")):
        return {}
    quick = hearing(marked[0].logits, "speech")
    ratios = [(fusion.ratios({n: f.logits[n] for n in quick}, f.conditions), f.synthetic) for f in marked]
    lowest = round(min(np.median(own).item() for own, fake in ratios if fake) - CASCADE_MARGIN, 3)
    highest = round(max(own.max().item() for own, fake in ratios if not fake) + CASCADE_MARGIN, 3)
    return {
        "cascade": {
            name: bars | {"real": min(bars["real"], lowest), "synthetic": max(bars["synthetic"], highest)}
            for name, bars in hurdles.items()
        }
    }


def _figures(scores: Floats, labels: metrics.Labels, flag: float) -> dict[str, float]:
    false_alarms, recall = (float(np.mean(scores[side] > flag)) for side in (~labels, labels))
    cost = metrics.FALSE_ALARM_COST * false_alarms + 1 - recall
    return metrics.summary(scores, labels) | {"false_alarms": false_alarms, "recall": recall, "cost": cost}


def _save(
    engine: Engine,
    tap: str,
    correction: Correction,
    record: dict[str, Any],
    cascade: dict[str, Any],
    files: Sequence[tuple[Path, bool]],
    out: Path,
) -> None:
    """Every model is copied, so that the set stays whole when the shipped ones are upgraded."""
    models = {name: engine.context.models.load(name) for name in engine.context.models.cards}
    arrays = dict(models[PROBE].arrays)
    count = len(taps_of(arrays))  # The probe answers with the mean of its taps.
    for name, change in ((f"{tap}.weight", correction.weight), (f"{tap}.bias", correction.bias)):
        arrays[name] = (arrays[name] + count * change).astype(np.float32)
    models[PROBE] = Model(arrays, {**models[PROBE].card, "adapted_from_reviews": record})
    calibration = models.pop(CALIBRATION)
    hashes = {name: save_model(out, name, model) for name, model in models.items()}
    voters = {name: hashes[name] for name in calibration.card["voters"]}
    card = {**calibration.card, **cascade, "voters": voters}
    arrays = dict(calibration.arrays)
    if TRAINED_ON in arrays:
        marked = np.array([short_hash(path) for path, _ in files], np.uint64)
        arrays[TRAINED_ON] = np.union1d(arrays[TRAINED_ON], marked)
    save_model(out, CALIBRATION, Model(arrays, card))
