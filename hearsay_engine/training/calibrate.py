"""Chooses the blend, the cascade and the rules for length, on out-of-fold scores alone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np

from hearsay_engine.acoustics.conditions import PLAIN_CONDITIONS, basics
from hearsay_engine.fitting.bench import Bench
from hearsay_engine.fitting.folds import Fitted, Folds
from hearsay_engine.fitting.linear import fit_linear
from hearsay_engine.fitting.measurements import Arrays
from hearsay_engine.fusion.calibration import Calibration, raised
from hearsay_engine.fusion.judge import flag_ratio
from hearsay_engine.fusion.logistic import sigmoid
from hearsay_engine.labelled import metrics
from hearsay_engine.models.cards import Model, Models
from hearsay_engine.models.word_heads import NOTHING
from hearsay_engine.registry import REPLACED_WORDS, SCREEN_WORDS
from hearsay_engine.settings.rules import Rules
from hearsay_engine.training import cascade
from hearsay_engine.training.live_cost import fit_live_cost
from hearsay_engine.training.search_cost import fit_search_cost
from hearsay_engine.wording import HEARD_CONDITIONS

_LEAST_DAMAGED = 100  # Twins with a condition, for it to be learned.
_CONDITION_RIDGE = 0.01


def fit_conditions(data: Folds, bench: Bench) -> Fitted:
    """A probe that hears what was done to the twins. Its values come after the plain measurements'."""
    measured, values = bench.measurements.named(data.rows, basics)
    plain = values[:, [measured.index(name) for name in PLAIN_CONDITIONS]]
    counts = Counter(name for row in data.rows for name in row.damage)
    if not (names := [name for name in HEARD_CONDITIONS if counts[name] >= _LEAST_DAMAGED]):
        return Fitted({}, plain, {"conditions": PLAIN_CONDITIONS})
    taps = ["state_1", f"units_{bench.encoder.layers}"]
    encoded = bench.encoded(data.rows)
    targets = np.array([[name in row.damage for name in names] for row in data.rows])
    features = np.concatenate([encoded.pooled(tap) for tap in taps], axis=1)
    arrays, logits = fit_linear(features, targets, data.folds, np.ones(len(targets)), _CONDITION_RIDGE)
    card = {
        "conditions": [*PLAIN_CONDITIONS, *names],
        "condition_taps": taps,
        "encoders": [asdict(bench.encoder)],
        "conditions_out_of_fold_eer": {
            name: round(metrics.eer(logits[:, n], targets[:, n]), 3) for n, name in enumerate(names)
        },
    }
    kept = {f"conditions.{name}": arrays[name] for name in ("weight", "bias")}
    return Fitted(kept, np.c_[plain, sigmoid(logits)], card)


def fit_calibration(
    data: Folds,
    voters: Mapping[str, Fitted],
    quick: Sequence[str],
    conditions: Fitted,
    words: Mapping[str, Fitted],
    rules: Rules,
    seed: int,
) -> Model:
    """The model holds the scores themselves, so that any blend of any voters can be calibrated."""
    scores = {name: fitted.out_of_fold for name, fitted in voters.items()}
    scores |= {"weight": data.weights, "conditions": conditions.out_of_fold}
    arrays: Arrays = {name: values.astype(np.float16) for name, values in scores.items()}
    arrays |= conditions.arrays | {"label": data.labels}
    ratios = {
        name: Calibration(arrays, list(voters), blend).out_of_fold
        for name, blend in rules.fusion.blends.items()
    }
    best = min(ratios, key=lambda name: metrics.min_dcf(ratios[name], data.labels))
    first = Calibration(arrays, quick, rules.fusion.blends[best]).out_of_fold
    screen, flag = words.get(SCREEN_WORDS), flag_ratio(rules)
    word_bars = (screen or Models().load(SCREEN_WORDS)).card["bars"]
    strengths = screen.out_of_fold if screen else np.full(len(first), np.nan)
    hurdles = cascade.fit_hurdles(first, ratios[best], strengths, word_bars, flag, data)
    settled = hurdles.alone.settle(first, strengths)
    voted = np.where(settled, first, ratios[best])
    replaced = np.where(settled, NOTHING, words[REPLACED_WORDS].out_of_fold if words else NOTHING)
    cost, long_figures = fit_search_cost(raised(voted, replaced), data, flag, np.random.default_rng(seed))
    card = {
        "method": "Out-of-fold logits of every voter, from which each subset's Platt map is fitted.",
        "best_blend": best,
        "blend": rules.fusion.blends[best].model_dump(),
        "search_cost": asdict(cost),
        "out_of_fold": {name: data.figures(scores) for name, scores in ratios.items()},
        "cascade": asdict(hurdles),
        "cascade_out_of_fold": cascade.figures(settled, voted, data),
        "simulated_long_recordings": long_figures,
        **fit_live_cost(voted, data, flag, np.random.default_rng(seed)),
    }
    return Model(arrays, card | conditions.card)
