"""Measures rows on demand, into a cache that is keyed by the sound and by the code that measured it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save_file
from threadpoolctl import threadpool_limits

from hearsay_engine.acoustics import Measures
from hearsay_engine.audio import Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.files import replacing, sha256_of
from hearsay_engine.fitting.rows import Row, Sound
from hearsay_engine.labelled.fingerprint import fingerprint
from hearsay_engine.labelled.progress import Track, in_processes
from hearsay_engine.models.encoder import Encoder

Arrays = dict[str, NDArray[Any]]

STEP_LAYERS = 3  # Steps are large, so they are kept for an encoder's last few layers only.


@dataclass(frozen=True)
class Encoded:
    """An encoder's pooled taps and steps, for some rows."""

    files: Sequence[Path]

    @property
    def taps(self) -> list[str]:
        with safe_open(self.files[0], "numpy") as arrays:
            return [name for name in list(arrays.keys()) if not name.startswith("steps")]

    def pooled(self, tap: str) -> NDArray[np.float16]:
        return np.stack([_read(file, tap) for file in self.files])

    def steps(self, layers: Sequence[int]) -> list[NDArray[np.int8]]:
        return [np.concatenate([_read(file, f"steps_{n}") for n in layers], axis=1) for file in self.files]


@dataclass(frozen=True)
class Measurements:
    cache: Path
    workers: int
    track: Track

    def named(self, rows: Sequence[Row], measure: Callable[[Clip], Measures]) -> tuple[list[str], Samples]:
        """The names and the values, a row each. `measure` is a module's own function."""
        folder = f"{measure.__name__}-{fingerprint(measure.__module__)}"
        files = self._filled(rows, folder, partial(_vector, measure), measure.__name__)
        return list(measure(rows[0].sound.clip()).values), np.stack([_read(f, "values") for f in files])

    def encoded(self, rows: Sequence[Row], graph: Path) -> Encoded:
        folder = f"encoder-{sha256_of(graph)[:16]}-{STEP_LAYERS}-{fingerprint(Encoder.__module__)}"
        return Encoded(self._filled(rows, folder, partial(_taps, graph), "the encoder's states"))

    def _filled(
        self, rows: Sequence[Row], folder: str, measure: Callable[[Clip], Arrays], what: str
    ) -> list[Path]:
        files = [self.cache / folder / f"{row.sound.key}.safetensors" for row in rows]
        missing = {file: row.sound for row, file in zip(rows, files, strict=True) if not file.exists()}
        if missing:
            jobs = [(measure, sound, file) for file, sound in missing.items()]
            in_processes(_measure, jobs, self.workers, self.track, f"Measuring {what}", one_thread)
        return files


def one_thread() -> None:
    threadpool_limits(1)  # There is already a process for each core.


def _measure(job: tuple[Callable[[Clip], Arrays], Sound, Path]) -> None:
    measure, sound, file = job
    with replacing(file) as draft:
        save_file(measure(sound.clip()), draft)


def _vector(measure: Callable[[Clip], Measures], clip: Clip) -> Arrays:
    return {"values": measure(clip).vector()}


def _taps(graph: Path, clip: Clip) -> Arrays:
    encoder = _encoder(graph)
    arrays: Arrays = dict(encoder.pooled(clip))
    states = sum(name.startswith("state") for name in arrays)
    return arrays | {f"steps_{n}": encoder.steps(clip, [n]) for n in range(states)[-STEP_LAYERS:]}


def _read(file: Path, name: str) -> NDArray[Any]:
    with safe_open(file, "numpy") as arrays:
        return np.asarray(arrays.get_tensor(name))


_encoder = cache(Encoder)
