"""Fits the gate's probe, and keeps the rows that the gate would give to the voters."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

from hearsay_engine.acoustics.conditions import basics
from hearsay_engine.detectors.speech_gate import bar, voiced_s
from hearsay_engine.fitting.bench import Bench
from hearsay_engine.fitting.folds import Fitted, Folds
from hearsay_engine.fitting.linear import fit_probe
from hearsay_engine.fitting.rows import Row
from hearsay_engine.fusion.logistic import Floats, sigmoid
from hearsay_engine.labelled.manifest import NONSPEECH
from hearsay_engine.models.cards import Model, Models
from hearsay_engine.models.linear import tap_logits, taps_of
from hearsay_engine.registry import GATE
from hearsay_engine.settings.rules import Gate
from hearsay_engine.training.stages import staged

LEAST_NONSPEECH = 100
RIDGE = 0.01


def gate_and_speech(rows: Sequence[Row], bench: Bench, rules: Gate) -> tuple[Model, list[Row]]:
    """With too little non-speech to learn from, the gate is the shipped one."""
    bench = bench.small
    others = {row.example for row in rows if row.example.label == NONSPEECH}
    if len(others) >= LEAST_NONSPEECH and len({example.fold for example in others}) > 1:
        data = Folds.of(rows, [row.example.label != NONSPEECH for row in rows])
        fitted = staged(GATE, __name__, _fit, data, bench)
        gate = Model(fitted.arrays, fitted.card | {"out_of_fold": data.figures(fitted.out_of_fold)})
        logits: Floats = fitted.out_of_fold
    else:
        gate = Models().load(GATE)
        encoded = bench.encoded(rows)
        logits = tap_logits(gate.arrays, {tap: encoded.pooled(tap) for tap in taps_of(gate.arrays)}).mean(0)
    names, values = bench.measurements.named(rows, basics)
    spoken = []
    for row, own, probability in zip(rows, values, sigmoid(logits), strict=True):
        needed = bar(rules, dict(zip(names, own, strict=True)), voiced_s(rules, row.sound.clip().voice))
        if row.example.label != NONSPEECH and needed is not None and probability > needed:
            spoken.append(row)
    return gate, spoken


def _fit(data: Folds, bench: Bench) -> Fitted:
    tap = f"units_{bench.encoder.layers}"
    fitted = fit_probe(data, {tap: partial(bench.encoded(data.rows).pooled, tap)}, bench.track, RIDGE)
    method = "Logistic regression on the last pooled units: speech against other sound."
    return replace(fitted, card={"method": method, "encoders": [asdict(bench.encoder)]})
