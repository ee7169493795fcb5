"""A sample of what the probe read in training, on which adaptation is to change the answer little."""

from dataclasses import asdict

import numpy as np

from hearsay_engine.fitting.bench import Bench
from hearsay_engine.fitting.folds import Folds
from hearsay_engine.fitting.measurements import Arrays
from hearsay_engine.models.cards import Model
from hearsay_engine.models.linear import place_of, taps_of

REAL, SYNTHETIC = 384, 128  # Mostly real, since a false alarm is the costly way to go wrong.


def choose_anchors(probe: Arrays, data: Folds, bench: Bench) -> Model:
    tap = [name for name in taps_of(probe) if place_of(name)[0] == 0][-1]
    random = np.random.default_rng(bench.seed)
    rows = []
    for side, count in ((np.flatnonzero(~data.labels), REAL), (np.flatnonzero(data.labels), SYNTHETIC)):
        chances = data.weights[side].astype(float)
        rows += random.choice(side, min(count, len(side)), False, chances / chances.sum()).tolist()
    pooled = bench.encoded([data.rows[index] for index in rows]).pooled(tap).astype(np.float32)
    centre = pooled.mean(axis=0)
    step = np.abs(pooled - centre).max(axis=0) / 127 + 1e-9
    arrays = {"steps": ((pooled - centre) / step).round().astype(np.int8), "centre": centre, "step": step}
    method = "One pooled tap of a sample of the training windows."
    return Model(arrays, {"method": method, "tap": tap, "of": asdict(bench.encoder)})
