"""Teaches the model in use further generators, from examples of each and nothing else."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hearsay_engine.errors import AudioError, TrainingError
from hearsay_engine.grouping import grouped
from hearsay_engine.labelled.manifest import SYNTHETIC, Example
from hearsay_engine.labelled.progress import Track
from hearsay_engine.models.cards import Model, save_model
from hearsay_engine.models.generators import unit
from hearsay_engine.registry import GENERATOR
from hearsay_engine.scoring.blas import one_thread
from hearsay_engine.scoring.engine import Engine
from hearsay_engine.training.speech import speech_in

LEAST_FILES = 10


@one_thread()
def add_generators(engine: Engine, examples: Sequence[Example], out: Path, track: Track) -> list[str]:
    """Write a full set of models to `out`, and give the names. A name that it knew is learned afresh."""
    made = [example for example in examples if example.label == SYNTHETIC and example.split != "holdout"]
    if not made:
        raise TrainingError("There is no synthetic speech to learn generators from.")
    model = engine.context.trained(GENERATOR)
    places = {example: _place(engine, example.path) for example in track(made, "Measuring files", len(made))}
    added = {}
    for name, own in grouped(made, lambda example: example.generator).items():
        if len(spoken := [places[example] for example in own if places[example].size]) < LEAST_FILES:
            raise TrainingError(
                f"A generator needs {LEAST_FILES} files with speech, and {name!r} has {len(spoken)}. "
                "Give each a folder in synthetic/, or name it in the manifest's `generator` column."
            )
        added[name] = unit(np.mean(spoken, axis=0))
    kept = np.array([name not in added for name in model.card["names"]])
    new = {"centres": list(added.values()), "nameable": [True] * len(added), "offsets": [0] * len(added)}
    arrays = {
        k: np.concatenate([model.arrays[k][kept], v]).astype(model.arrays[k].dtype) for k, v in new.items()
    }
    names = [*(name for name in model.card["names"] if name not in added), *added]
    for name in engine.context.models.cards.keys() - {GENERATOR}:
        save_model(out, name, engine.context.models.load(name))
    save_model(out, GENERATOR, Model({**model.arrays, **arrays}, {**model.card, "names": names}))
    return list(added)


def _place(engine: Engine, path: Path) -> np.ndarray:
    """Empty for a file with no speech."""
    try:
        places = [engine.detector(GENERATOR).measure(clip) for _, clip in speech_in(engine, path)]
    except AudioError as error:
        raise TrainingError(f"{path}: {error}") from None
    return np.asarray(np.mean(places, axis=0)) if places else np.zeros(0)
