"""Adapts the probe to a site's own audio, from its operators' marks and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hearsay_engine.acoustics.conditions import conditions
from hearsay_engine.audio.clip import Span
from hearsay_engine.audio.decode import open_regular, open_stream
from hearsay_engine.audio.windows import windows
from hearsay_engine.errors import TrainingError
from hearsay_engine.files import sha256_of
from hearsay_engine.fusion import defaults
from hearsay_engine.fusion.logistic import Floats, fit_logistic
from hearsay_engine.labelled import metrics
from hearsay_engine.labelled.progress import Track
from hearsay_engine.models.cards import CALIBRATION, Model, save_model
from hearsay_engine.models.linear import taps_of
from hearsay_engine.registry import GATE, VOTERS
from hearsay_engine.scoring.engine import Engine
from hearsay_engine.store.store import Query, Store

PROBE = "ssl_probe"
LEAST_MARKS = 10  # Of each class.
FOLDS = 5
MOST_WINDOWS = 8
RIDGE = 0.1  # The pull back towards the shipped probe.


@dataclass(frozen=True)
class Marked:
    """One marked file's speech windows."""

    synthetic: bool
    spans: list[Span]
    logits: dict[str, Floats]
    conditions: Floats
    pooled: Floats  # What the probe reads, all taps side by side.


@dataclass(frozen=True)
class Correction:
    weight: Floats
    bias: float

    def __call__(self, pooled: Floats) -> Floats:
        return pooled @ self.weight + self.bias


def marked_files(store: Store) -> tuple[list[tuple[Path, bool]], int]:
    """Each confirmed recording that is still as it was when marked, once; and how many are not."""
    usable: dict[str, tuple[Path, bool]] = {}
    lost = 0
    for entry in store.each(store.ids(Query(verdicts=("synthetic", "uncertain", "real")))):
        if entry.mark in ("synthetic", "real"):
            path, sha256 = Path(entry.path), store.report(entry).sha256
            if sha256 and path.is_file() and sha256_of(path) == sha256:
                usable[sha256] = path, entry.mark == "synthetic"
            else:
                lost += 1
    return [usable[sha256] for sha256 in sorted(usable)], lost


def adapt(engine: Engine, files: Sequence[tuple[Path, bool]], out: Path, track: Track) -> dict[str, Any]:
    """Write a full set of models to `out`. Gives figures before and after, on held-out marks."""
    _require_enough([synthetic for _, synthetic in files])
    marked = [
        m for file in track(files, "Measuring marked files", len(files)) if (m := _measure(engine, *file))
    ]
    labels = np.array([file.synthetic for file in marked])
    _require_enough(labels.tolist())
    folds = np.empty(len(marked), int)
    folds[np.argsort(labels, kind="stable")] = np.arange(len(marked)) % FOLDS
    corrections = [
        _fit(engine, [file for file, own in zip(marked, folds, strict=True) if own != fold])
        for fold in range(FOLDS)
    ]
    before = np.array([_score(engine, file, None) for file in marked])
    after = np.array(
        [_score(engine, file, corrections[own]) for file, own in zip(marked, folds, strict=True)]
    )
    flag = engine.context.rules.triage.flag_above
    figures = {
        name: _figures(scores, labels, flag) for name, scores in (("before", before), ("after", after))
    }
    _save(engine, _fit(engine, marked), {"marks": len(marked), "held_out": figures}, out)
    return figures


def _require_enough(labels: Sequence[bool]) -> None:
    synthetic, real = sum(labels), len(labels) - sum(labels)
    if min(synthetic, real) < LEAST_MARKS:
        raise TrainingError(
            f"Adapting needs {LEAST_MARKS} different recordings confirmed real and {LEAST_MARKS} "
            f"confirmed synthetic, still on disk. There are {real} and {synthetic}."
        )


def _measure(engine: Engine, path: Path, synthetic: bool) -> Marked | None:
    probe = engine.context.models.load(PROBE)
    encoder = engine.context.encoder(probe.encoder)
    heard = []
    with open_regular(path) as file, open_stream(file) as stream:
        for block in windows(stream.chunks, engine.voice):
            for span, clip in block:
                if engine.detector(GATE).measure(clip).speech:
                    votes = [engine.detector(name).measure(clip).logit for name in VOTERS]
                    pooled = np.concatenate(list(encoder.pooled(clip, taps_of(probe.arrays)).values()))
                    heard.append((span, votes, conditions(clip), pooled))
                clip.forget()
    if not heard:
        return None
    spans, logits, qualities, features = zip(*heard, strict=True)
    by_voter = dict(zip(VOTERS, np.array(logits).T, strict=True))
    return Marked(synthetic, list(spans), by_voter, np.array(qualities), np.array(features))


def _ratios(engine: Engine, file: Marked, shift: Floats | float = 0) -> Floats:
    return engine.context.fusion.ratios(file.logits | {PROBE: file.logits[PROBE] + shift}, file.conditions)


def _score(engine: Engine, file: Marked, correction: Correction | None) -> float:
    ratios = _ratios(engine, file, correction(file.pooled) if correction else 0)
    return defaults.judged_score(engine.context.fusion.judge(file.spans, ratios).probability)


def _fit(engine: Engine, marked: Sequence[Marked]) -> Correction:
    """Logistic regression on top of the fused ratio, in the span of the marked windows."""
    probe = engine.context.models.load(PROBE).arrays
    scale = np.concatenate([probe[f"{tap}.scale"] for tap in taps_of(probe)])
    parts = []
    for file in marked:
        ratios = _ratios(engine, file)
        # A real file is real throughout, and a synthetic one perhaps only where it scores highest.
        chosen = np.argsort(-ratios)[: 2 if file.synthetic else MOST_WINDOWS]
        slope = (_ratios(engine, file, 0.5) - _ratios(engine, file, -0.5))[chosen]
        each = np.ones(len(chosen))
        parts.append((file.pooled[chosen], ratios[chosen], slope, each * file.synthetic, each / len(chosen)))
    pooled, ratios, slope, labels, weights = (np.concatenate(column) for column in zip(*parts, strict=True))
    for side in (labels == 1, labels == 0):
        weights[side] *= len(marked) / 2 / weights[side].sum()
    centre = pooled.mean(axis=0, dtype=np.float32)
    scaled = (pooled - centre) / scale / np.float32(np.sqrt(len(scale)))
    spread, vectors = np.linalg.eigh(scaled @ scaled.T)
    kept = spread > 1e-4 * spread.max()
    axes = scaled.T @ (vectors[:, kept] / np.sqrt(spread[kept]))
    columns = np.c_[np.ones(len(scaled)), scaled @ axes] * slope[:, None]
    fitted = fit_logistic(columns, labels, weights, np.r_[1.0, np.full(kept.sum(), RIDGE)], ratios)
    weight = axes @ fitted[1:] / scale / np.sqrt(len(scale))
    return Correction(weight, float(fitted[0] - centre @ weight))


def _figures(scores: Floats, labels: metrics.Labels, flag: float) -> dict[str, float]:
    false_alarms, recall = (float(np.mean(scores[side] > flag)) for side in (~labels, labels))
    cost = metrics.FALSE_ALARM_COST * false_alarms + 1 - recall
    return metrics.summary(scores, labels) | {"false_alarms": false_alarms, "recall": recall, "cost": cost}


def _save(engine: Engine, correction: Correction, record: dict[str, Any], out: Path) -> None:
    """Every model is copied, so that the set stays whole when the shipped ones are upgraded."""
    models = {name: engine.context.models.load(name) for name in engine.context.models.cards}
    arrays, taps = dict(models[PROBE].arrays), taps_of(models[PROBE].arrays)
    ends = np.cumsum([len(arrays[f"{tap}.weight"]) for tap in taps])[:-1]
    for tap, part in zip(taps, np.split(correction.weight, ends), strict=True):
        # The probe answers with the mean of its taps.
        arrays[f"{tap}.weight"] = (arrays[f"{tap}.weight"] + len(taps) * part).astype(np.float32)
        arrays[f"{tap}.bias"] = arrays[f"{tap}.bias"] + np.float32(correction.bias)
    models[PROBE] = Model(arrays, {**models[PROBE].card, "adapted_from_reviews": record})
    calibration = models.pop(CALIBRATION)
    hashes = {name: save_model(out, name, model) for name, model in models.items()}
    card = {**calibration.card, "voters": {name: hashes[name] for name in VOTERS}}
    save_model(out, CALIBRATION, Model(calibration.arrays, card))
