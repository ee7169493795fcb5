"""A row is one window of one view of an example. A view's windows are kept together in one file."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from hearsay_engine.audio import Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.files import replacing
from hearsay_engine.labelled.manifest import Example

_FULL_SCALE = 32767


@dataclass(frozen=True)
class Sound:
    """A stored window. `key` is the hash of its content, under which its measurements are cached."""

    file: Path
    window: int
    key: str

    def clip(self) -> Clip:
        with safe_open(self.file, "numpy") as arrays:
            samples, voice = (arrays.get_tensor(f"{self.window}/{name}") for name in ("samples", "voice"))
        return Clip(samples / np.float32(_FULL_SCALE), voice)


@dataclass(frozen=True)
class Row:
    example: Example
    view: int  # 0 is undamaged.
    sound: Sound
    damage: frozenset[str]  # The conditions that were added to it.


def save_view(file: Path, windows: Iterable[tuple[Samples, Samples, set[str]]]) -> None:
    """Each window's samples, its probabilities of voice, and its damage."""
    arrays: dict[str, np.ndarray] = {}
    notes = []
    for number, (samples, voice, damage) in enumerate(windows):
        whole = (samples * (_FULL_SCALE / (np.abs(samples).max() or 1))).round().astype(np.int16)
        arrays |= {f"{number}/samples": whole, f"{number}/voice": voice.copy()}
        notes.append((hashlib.sha256(whole.tobytes() + voice.tobytes()).hexdigest()[:24], sorted(damage)))
    with replacing(file) as draft:
        save_file(arrays, draft, {"windows": json.dumps(notes)})


def rows_in(file: Path, example: Example, view: int) -> Sequence[Row]:
    with safe_open(file, "numpy") as arrays:
        notes = json.loads(arrays.metadata()["windows"])
    return [
        Row(example, view, Sound(file, number, key), frozenset(damage))
        for number, (key, damage) in enumerate(notes)
    ]
