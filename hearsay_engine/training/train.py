"""`hearsay train`: from labelled audio to a folder of models."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hearsay_engine.detectors.loading import detector_class, hearing
from hearsay_engine.errors import TrainingError
from hearsay_engine.fitting.bench import Bench
from hearsay_engine.fitting.folds import Folds
from hearsay_engine.fitting.generators import fit_generators
from hearsay_engine.fitting.measurements import Measurements
from hearsay_engine.fitting.rows import Row
from hearsay_engine.fusion.judge import flag_ratio
from hearsay_engine.labelled.manifest import REAL, SYNTHETIC, TRAINED_ON, Example, for_training, short_hash
from hearsay_engine.labelled.progress import Track
from hearsay_engine.models.cards import ANCHORS, CALIBRATION, Model, Models, save_model
from hearsay_engine.models.weights import EncoderSpec, Weights
from hearsay_engine.registry import GATE, GENERATOR, REPLACED_WORDS, SCREEN_WORDS, VOTERS
from hearsay_engine.settings.config import Config
from hearsay_engine.settings.rules import Rules
from hearsay_engine.training import calibrate, replaced_words
from hearsay_engine.training.anchors import choose_anchors
from hearsay_engine.training.damage.lines import outside_tools
from hearsay_engine.training.gate import gate_and_speech
from hearsay_engine.training.stages import staged
from hearsay_engine.training.views import make_rows
from hearsay_engine.wording import listed

PROBE = "ssl_probe"


@dataclass(frozen=True)
class Recipe:
    encoders: Sequence[EncoderSpec]
    twins: int
    most_views: int | None
    seed: int
    out: Path
    cache: Path


def train(
    examples: Sequence[Example], recipe: Recipe, config: Config, rules: Rules, track: Track
) -> dict[str, Any]:
    """Write the models, and give each voter's out-of-fold figures."""
    examples = for_training(examples)
    tools = outside_tools()
    if recipe.twins and (missing := [name for name, found in tools.items() if not found]):
        print(f"The damage would be more varied with {listed(missing)} installed.", file=sys.stderr)
    weights = Weights(config.weights_dir)
    graphs = {spec: weights.encoder(spec, "cpu") for spec in recipe.encoders}
    bench = Bench(Measurements(recipe.cache, config.workers, track), graphs, recipe.seed)
    rows = make_rows(examples, recipe.twins, recipe.most_views, recipe.seed, bench.measurements)
    gate, spoken = gate_and_speech(rows, bench, rules.gate)
    data = _labelled(spoken)

    classes = {name: detector_class(name) for name in VOTERS}
    voters = {name: staged(name, own.__module__, own.fit, data, bench) for name, own in classes.items()}
    conditions = staged("conditions", calibrate.__name__, calibrate.fit_conditions, data, bench.small)
    words = replaced_words.fit(examples, data, bench, flag_ratio(rules))
    quick = hearing(VOTERS, "speech")
    calibration = calibrate.fit_calibration(data, voters, quick, conditions, words, rules, recipe.seed)

    common = {
        "data": _described(examples),
        "twins": recipe.twins,
        "windows": len(spoken),
        "damage_tools": [name for name, found in tools.items() if found],
        "seed": recipe.seed,
    }
    figures = {name: data.figures(fitted.out_of_fold) for name, fitted in voters.items()}
    hashes = {
        name: save_model(
            recipe.out, name, Model(own.arrays, {**own.card, "out_of_fold": figures[name], **common})
        )
        for name, own in voters.items()
    }
    synthetic = [row for row in spoken if row.example.label == SYNTHETIC]
    others = {
        GATE: gate,
        **dict.fromkeys((REPLACED_WORDS, SCREEN_WORDS)),
        **{name: Model(own.arrays, own.card) for name, own in words.items()},
        GENERATOR: fit_generators(synthetic, bench.small, rules.evidence.generator_confidence),
    }
    for name, model in others.items():
        # What the data could not teach is copied, so that the folder stays whole when Hearsay is upgraded.
        model = model or Models().load(name)
        save_model(recipe.out, name, Model(model.arrays, {**common, **model.card}))
    save_model(recipe.out, ANCHORS, choose_anchors(voters[PROBE].arrays, data, bench))
    sources = dict(Counter(example.source for example in examples).most_common())
    trained_on = np.array(sorted({short_hash(example.path) for example in examples}), np.uint64)
    card = {**calibration.card, **common, "voters": hashes, "sources": sources}
    save_model(recipe.out, CALIBRATION, Model({**calibration.arrays, TRAINED_ON: trained_on}, card))
    return figures | {"fused": card["out_of_fold"][card["best_blend"]]}


def _labelled(spoken: Sequence[Row]) -> Folds:
    for label in (REAL, SYNTHETIC):
        if len({row.example.fold for row in spoken if row.example.label == label}) < 2:
            raise TrainingError(f"The gate found too little speech in the {label} files to fill two folds.")
    return Folds.of(spoken, [row.example.label == SYNTHETIC for row in spoken])


def _described(examples: Sequence[Example]) -> dict[str, dict[str, int]]:
    return {
        label: {"files": count, "groups": len({e.group for e in examples if e.label == label})}
        for label, count in sorted(Counter(example.label for example in examples).items())
    }
