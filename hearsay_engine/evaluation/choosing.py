"""Which rows `hearsay eval` scores, and under which conditions."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from hearsay_engine.audio.decode import decode_mono
from hearsay_engine.errors import AudioError, ConfigError, TrainingError
from hearsay_engine.evaluation.conditions import CLEAN, SHORTCUTS
from hearsay_engine.evaluation.trials import Plan
from hearsay_engine.files import sha256_of
from hearsay_engine.grouping import grouped
from hearsay_engine.labelled.manifest import (
    NONSPEECH,
    TRAINED_ON,
    Example,
    column_key,
    for_evaluation,
    unseen,
)
from hearsay_engine.models.cards import CALIBRATION, Models
from hearsay_engine.wording import counted, listed

SHORTCUT_FILES = 60  # Of each class.


def held_out(examples: Sequence[Example], models: Models) -> tuple[list[Example], str]:
    """The rows that can measure `models` fairly, and a sentence on which those are."""
    rows = for_evaluation(examples)
    which = "the rows marked `holdout`" if rows[0].split else "the rows with no split"
    trained_on = models.load(CALIBRATION).arrays.get(TRAINED_ON)
    if trained_on is None:
        return rows, (
            f"Measured on {which}. This model does not record its training files: "
            "if these were among them, the figures flatter it."
        )
    fair = unseen(rows, set(trained_on.tolist()))
    if not any(example.label != NONSPEECH for example in fair) and len(fair) < len(rows):
        raise TrainingError(
            "The model was trained on all of this speech, so its figures would mean nothing. Evaluate it "
            "on other audio, or mark some groups as `holdout` and train again."
        )
    if left_out := len(rows) - len(fair):
        which += f", less {counted(left_out, 'file')} that the model was trained on, or of the same groups"
        return fair, f"Held-out figures: measured on {which}."
    return fair, f"Measured on {which}. The model was trained on none of these files."


def column_name(examples: Sequence[Example], written: str) -> str:
    known = {"label", "group", "source"}.union(*(example.columns for example in examples)) - {""}
    if (name := column_key(written)) not in known:
        raise ConfigError(f"There is no column {written!r}. There are: {listed(sorted(known))}.")
    return name


def matching(examples: Sequence[Example], tests: Sequence[str]) -> dict[str, set[Example]]:
    """For each column in `tests`, written COLUMN=VALUE, the rows that have one of its values."""
    found: dict[str, set[Example]] = {}
    for test in tests:
        written, equals, value = test.partition("=")
        if not equals:
            raise ConfigError(f"Write {test!r} as COLUMN=VALUE.")
        name = column_name(examples, written)
        rows = {e for e in examples if e.column(name).casefold() == value.strip().casefold()}
        if not rows:
            values = listed(sorted({repr(example.column(name)) for example in examples}), most=8)
            raise ConfigError(f"No row has {name} {value!r}. Its values are {values}.")
        found.setdefault(name, set()).update(rows)
    return found


def music_in(examples: Sequence[Example]) -> list[Path]:
    """In an order that the manifest's cannot change. A track that does not decode is passed over."""
    tracks = {e.path for e in examples if e.label == NONSPEECH and "music" in (e.kind, e.source.lower())}
    return sorted(filter(_decodes, tracks), key=sha256_of)


def plan(
    examples: Sequence[Example],
    conditions: Sequence[str],
    *,
    music: Sequence[Path],
    sample: int | None,
    shortcuts: bool,
    seed: int,
) -> Plan:
    """All rows as they are, and `sample` of each class under `conditions`. Samples are nested."""
    speech = [example for example in examples if example.label != NONSPEECH]
    if not speech:
        raise TrainingError("There is no real or synthetic speech left to evaluate.")
    speech.sort(key=lambda example: hashlib.sha256(f"{seed} {sha256_of(example.path)}".encode()).digest())
    classes = grouped(speech, lambda example: example.label).values()
    counts = dict.fromkeys(conditions, sample) | dict.fromkeys(SHORTCUTS if shortcuts else (), SHORTCUT_FILES)
    changed = [(e, name) for name, count in counts.items() for own in classes for e in own[:count]]
    return Plan([(example, CLEAN) for example in examples] + changed, music, seed)


def _decodes(path: Path) -> bool:
    try:
        return decode_mono(path).size > 0
    except AudioError:
        return False
