"""`hearsay train`: from labelled audio to a folder of models, each stage kept so that it can resume."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file, save_file

from hearsay_engine.files import replacing
from hearsay_engine.labelled.manifest import NONSPEECH, SYNTHETIC, Example, for_training
from hearsay_engine.labelled.progress import Track
from hearsay_engine.models.cards import CALIBRATION, Model, save_model
from hearsay_engine.models.weights import EncoderSpec, Weights
from hearsay_engine.registry import GATE
from hearsay_engine.settings.config import Config
from hearsay_engine.settings.rules import Rules
from hearsay_engine.training.boosting import fit_trees
from hearsay_engine.training.calibrate import figures, fit_calibration
from hearsay_engine.training.features import Extraction, Row, beds_of, extract
from hearsay_engine.training.folds import Fitted, Folds
from hearsay_engine.training.head import fit_head
from hearsay_engine.training.probe import fit_probe
from hearsay_engine.training.speakers import fit_projection

LAST_LAYERS = 3  # The probe and the head read this many; earlier ones add little and cost time.
LEAST_NONSPEECH = 100
_TREES = ("handcrafted", "fine_structure")
_METHODS = {
    "ssl_probe": "Logistic regression on each pooled tap; the mean of the taps and of the folds' models.",
    "ssl_head": "Softmax-weighted layers into attentive statistics pooling; the mean of the folds' heads.",
    "handcrafted": "LightGBM trees on named acoustic features, flattened into arrays.",
    "fine_structure": "LightGBM trees on steady tones and echoes in the clip's phase, flattened into arrays.",
    GATE: "Logistic regression on the pooled last state: speech against other sound.",
    "speaker_drift": "Linear discriminant analysis of mean states, over real speakers.",
}


@dataclass(frozen=True)
class Recipe:
    encoder: EncoderSpec
    twins: int
    seed: int
    out: Path
    cache: Path


def train(
    examples: Sequence[Example], recipe: Recipe, config: Config, rules: Rules, track: Track
) -> dict[str, Any]:
    """Write the models, and give each one's out-of-fold figures."""
    examples = for_training(examples)
    last = recipe.encoder.layers
    layers = tuple(range(max(1, last - LAST_LAYERS + 1), last + 1))
    graph = Weights(config.weights_dir).encoder(recipe.encoder, "cpu")
    how = Extraction(graph, layers, beds_of(examples), recipe.seed, recipe.cache)
    rows = extract(examples, how, recipe.twins, config.workers, track)
    spoken = [row for row in rows if row.example.label != NONSPEECH]
    data = Folds.of(spoken, [row.example.label == SYNTHETIC for row in spoken])
    kind = "units" if f"units_{last}" in rows[0].names() else "state"
    stage = partial(_stage, rows[0].file.parent)
    voters = {
        "ssl_probe": stage(
            "ssl_probe", data, partial(fit_probe, data, [f"{kind}_{n}" for n in layers], track)
        ),
        "ssl_head": stage("ssl_head", data, partial(fit_head, data, recipe.seed, track)),
        **{name: stage(name, data, partial(fit_trees, data, name, recipe.seed, track)) for name in _TREES},
    }
    encoder = {"encoder": asdict(recipe.encoder)}
    extras: dict[str, dict[str, Any]] = {
        "ssl_probe": encoder,
        "ssl_head": encoder | {"layers": layers},
    }
    models = {
        name: Model(fitted.arrays, {**extras.get(name, {}), "out_of_fold": figures(fitted.out_of_fold, data)})
        for name, fitted in voters.items()
    }
    if gate_data := _gate_data(rows):
        gate = stage(GATE, gate_data, partial(fit_probe, gate_data, [f"state_{last}"], track))
        models[GATE] = Model(gate.arrays, encoder | {"out_of_fold": figures(gate.out_of_fold, gate_data)})
    taps = [f"state_{n}" for n in range(min(last, 3) + 1)]
    if projection := fit_projection(rows, taps):
        models["speaker_drift"] = Model(projection, encoder | {"taps": taps})
    calibration = fit_calibration(data, voters, rules, recipe.seed)

    common = {"data": _described(examples), "twins": recipe.twins, "seed": recipe.seed}
    hashes = {
        name: save_model(
            recipe.out, name, Model(model.arrays, {"method": _METHODS[name], **model.card, **common})
        )
        for name, model in models.items()
    }
    card = {**calibration.card, **common, "voters": {name: hashes[name] for name in voters}}
    card["sources"] = dict(Counter(example.source for example in examples).most_common())
    save_model(recipe.out, CALIBRATION, Model(calibration.arrays, card))
    fused = calibration.card["out_of_fold"][calibration.card["best_blend"]]
    return {name: models[name].card["out_of_fold"] for name in voters} | {"fused": fused}


def _gate_data(rows: Sequence[Row]) -> Folds | None:
    """With too little non-speech to learn from, the shipped gate stays in use."""
    others = {row.example for row in rows if row.example.label == NONSPEECH}
    if len(others) < LEAST_NONSPEECH or len({example.fold for example in others}) < 2:
        return None
    return Folds.of(rows, [row.example.label != NONSPEECH for row in rows])


def _stage(folder: Path, name: str, data: Folds, fit: Callable[[], Fitted]) -> Fitted:
    """`fit()`, unless it has already been done for exactly these rows, labels, folds and weights."""
    key = hashlib.sha256("".join(row.file.name for row in data.rows).encode())
    for array in (data.labels, data.folds, data.weights):
        key.update(array.tobytes())
    file = folder / f"{name}-{key.hexdigest()[:16]}.safetensors"
    if not file.exists():
        fitted = fit()
        arrays = fitted.arrays | {"out_of_fold": fitted.out_of_fold}
        with replacing(file) as draft:
            save_file({key: array.copy(order="C") for key, array in arrays.items()}, draft)
    arrays = load_file(file)
    return Fitted(out_of_fold=arrays.pop("out_of_fold"), arrays=dict(sorted(arrays.items())))


def _described(examples: Sequence[Example]) -> dict[str, dict[str, int]]:
    return {
        label: {"files": count, "groups": len({e.group for e in examples if e.label == label})}
        for label, count in sorted(Counter(example.label for example in examples).items())
    }
