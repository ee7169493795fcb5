"""Chooses the blend, the cascade and the long-recording rule, on out-of-fold scores alone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np
from numpy.random import Generator

from hearsay_engine.acoustics.conditions import PLAIN_CONDITIONS, basics
from hearsay_engine.fitting.bench import Bench
from hearsay_engine.fitting.folds import Fitted, Folds
from hearsay_engine.fitting.linear import fit_linear
from hearsay_engine.fitting.measurements import Arrays
from hearsay_engine.fusion.calibration import Calibration, raised
from hearsay_engine.fusion.judge import flag_ratio
from hearsay_engine.fusion.logistic import Floats, sigmoid
from hearsay_engine.fusion.runs import FULL_WINDOW_S, SHARED, SearchCost, best_run
from hearsay_engine.labelled import metrics
from hearsay_engine.models.cards import Model, Models
from hearsay_engine.models.word_heads import NOTHING
from hearsay_engine.registry import REPLACED_WORDS, SCREEN_WORDS
from hearsay_engine.settings.rules import Rules
from hearsay_engine.training import cascade
from hearsay_engine.training.live_cost import fit_live_cost
from hearsay_engine.wording import HEARD_CONDITIONS

LONG_FALSE_ALARMS = 0.015  # The most that all-real recordings of 1 to 10 minutes may be flagged.
_RECORDINGS = 1000
_PASSAGE_S = 8.0
_DECAYS = (0.5, 1.0, 1.5, 2.0)
_LEAST_HEIGHT = 0.3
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
    screen, nothing = words.get(SCREEN_WORDS), np.full(len(first), NOTHING)
    word_bar = (screen or Models().load(SCREEN_WORDS)).card["bar"]
    strengths = screen.out_of_fold if screen else nothing
    bars = cascade.fit_bars(first, ratios[best], strengths, word_bar, data)
    settled = (first < bars.alone) & (strengths < bars.word)
    flag, voted = flag_ratio(rules), np.where(settled, first, ratios[best])
    replaced = np.where(settled, NOTHING, words[REPLACED_WORDS].out_of_fold) if words else nothing
    cost, long_figures = _search_cost(raised(voted, replaced), data, flag, np.random.default_rng(seed))
    card = {
        "method": "Out-of-fold logits of every voter, from which each subset's Platt map is fitted.",
        "best_blend": best,
        "blend": rules.fusion.blends[best].model_dump(),
        "search_cost": asdict(cost),
        "out_of_fold": {name: data.figures(scores) for name, scores in ratios.items()},
        "cascade": asdict(bars),
        "cascade_out_of_fold": cascade.figures(settled, voted, data),
        "simulated_long_recordings": long_figures,
        **fit_live_cost(voted, data, flag, np.random.default_rng(seed)),
    }
    return Model(arrays, card | conditions.card)


def _search_cost(
    ratios: Floats, data: Folds, flag: float, random: Generator
) -> tuple[SearchCost, dict[str, float]]:
    """For each decay, the least height that holds false alarms down; then the one that finds most."""
    recordings = _real_recordings(ratios, data, random)
    # What a whole recording scores does not depend on the cost, so it cannot be blamed on length.
    recordings = [windows for windows in recordings if windows.mean() / SHARED <= flag] or recordings
    synthetic = np.flatnonzero(data.labels & data.clean)
    groups = np.array([data.rows[index].example.group for index in synthetic.tolist()])
    planted = [
        _planted(windows, ratios[synthetic[groups == random.choice(groups)]], random)
        for windows in recordings
    ]

    def flagged(among: list[Floats], cost: SearchCost) -> list[Floats]:
        return [
            own
            for own in among
            if best_run(own, np.full(len(own), FULL_WINDOW_S), len(own) * FULL_WINDOW_S, cost)[0] > flag
        ]

    found = {}
    for decay in _DECAYS:
        low, high = _LEAST_HEIGHT, 6.0
        at_risk = flagged(recordings, SearchCost(low, decay, shared=SHARED))  # A higher cost flags no other.
        for _ in range(7):
            middle = (low + high) / 2
            alarms = len(flagged(at_risk, SearchCost(middle, decay, shared=SHARED))) / len(recordings)
            low, high = (middle, high) if alarms > LONG_FALSE_ALARMS else (low, middle)
        cost = SearchCost(round(high, 3), decay, shared=SHARED)
        counts = {"real_flagged": len(flagged(at_risk, cost)), "passage_flagged": len(flagged(planted, cost))}
        found[cost] = {name: round(count / len(recordings), 3) for name, count in counts.items()}
    return max(found.items(), key=lambda item: item[1]["passage_flagged"])


def _planted(windows: Floats, generator: Floats, random: Generator) -> Floats:
    """With a passage of one generator's, which the windows at its ends only partly cover."""
    start = random.uniform(0, len(windows) - _PASSAGE_S / FULL_WINDOW_S)
    edges = np.arange(len(windows) + 1).clip(start, start + _PASSAGE_S / FULL_WINDOW_S)
    return np.asarray(windows + np.diff(edges) * (random.choice(generator, len(windows)) - windows))


def _real_recordings(ratios: Floats, data: Folds, random: Generator) -> list[Floats]:
    """Half are of many voices. Half are of one speaker or corpus, whose errors go together."""
    real = np.flatnonzero(~data.labels & data.clean)
    voices: dict[tuple[str, str], list[int]] = {}
    for index in real.tolist():
        example = data.rows[index].example
        for key in dict.fromkeys([(example.group, ""), (example.group, example.speaker)]):
            voices.setdefault(key, []).append(index)
    steady = [np.array(rows) for rows in voices.values() if len(rows) >= 20] or [real]
    recordings = []
    for number in range(_RECORDINGS):
        pool = real if number % 2 else steady[random.integers(len(steady))]
        count = int(random.uniform(60, 600) / FULL_WINDOW_S)
        recordings.append(random.choice(ratios[pool], count, replace=count > len(pool)))
    return recordings
