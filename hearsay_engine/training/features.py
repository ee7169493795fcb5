"""Measures every example and its damaged twins once, into a cache that lets training resume."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save_file
from threadpoolctl import threadpool_limits

from hearsay_engine.acoustics.conditions import conditions
from hearsay_engine.acoustics.fine_structure import fine_structure
from hearsay_engine.acoustics.voice_features import voice_features
from hearsay_engine.audio import Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.decode import decode_mono, open_regular, open_stream
from hearsay_engine.audio.windows import VOICE_PROBABILITY, windows
from hearsay_engine.errors import AudioError, TrainingError
from hearsay_engine.files import replacing, sha256_of
from hearsay_engine.labelled.manifest import NONSPEECH, Example
from hearsay_engine.labelled.progress import Track, in_processes
from hearsay_engine.models.encoder import Encoder
from hearsay_engine.models.voice import VoiceDetector
from hearsay_engine.training import augment

MOST_WINDOWS = 8  # Of one long file, so that no single recording outweighs the rest.
_LAYOUT = 2  # Raise this when what is cached changes.


@dataclass(frozen=True)
class Extraction:
    """Everything that decides the features. It travels to the worker processes."""

    encoder: Path
    step_layers: tuple[int, ...]
    beds: tuple[Path, ...]
    seed: int
    cache: Path

    def folder(self) -> Path:
        beds = [sha256_of(bed) for bed in self.beds]
        key = repr((_LAYOUT, sha256_of(self.encoder), self.step_layers, beds, self.seed))
        return self.cache / hashlib.sha256(key.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Row:
    """One window of one view of an example. View 0 is undamaged."""

    example: Example
    view: int
    file: Path
    window: int

    def read(self, name: str) -> NDArray[Any]:
        with safe_open(self.file, "numpy") as arrays:
            return np.asarray(arrays.get_tensor(f"{self.window}/{name}"))

    def names(self) -> list[str]:
        return [key.split("/")[1] for key in _keys(self.file) if key.startswith("0/")]


def stacked(rows: Sequence[Row], name: str) -> NDArray[Any]:
    return np.stack([row.read(name) for row in rows])


def extract(
    examples: Sequence[Example], how: Extraction, twins: int, workers: int, track: Track
) -> list[Row]:
    folder = how.folder()
    hashes = [sha256_of(example.path) for example in examples]
    views = [
        (example, view, folder / f"{digest[:24]}-{view}.safetensors")
        for view in range(twins + 1)
        for example, digest in zip(examples, hashes, strict=True)
    ]
    jobs = [(how, example.path, view, file) for example, view, file in views if not file.exists()]
    in_processes(_measure_view, jobs, workers, track, "Measuring clips")
    return [
        Row(example, view, file, window)
        for example, view, file in views
        for window in range(len({key.split("/")[0] for key in _keys(file)}))
    ]


def beds_of(examples: Sequence[Example]) -> tuple[Path, ...]:
    return tuple(example.path for example in examples if example.label == NONSPEECH)


def training_clips(path: Path) -> list[Clip]:
    """The windows that scoring would cut, favouring those with a voice in them."""
    try:
        with open_regular(path) as file, open_stream(file) as stream:
            clips = [clip for _, clip in chain.from_iterable(windows(stream.chunks, _voice()))]
    except AudioError as error:
        raise TrainingError(f"{path}: {error}") from None
    clips = [clip for clip in clips if (clip.voice > VOICE_PROBABILITY).mean() > 0.2] or clips
    return clips[:: -(-len(clips) // MOST_WINDOWS)]


def _keys(file: Path) -> list[str]:
    with safe_open(file, "numpy") as arrays:
        return list(arrays.keys())


def _measure_view(job: tuple[Extraction, Path, int, Path]) -> None:
    how, path, view, file = job
    random = np.random.default_rng([how.seed, view, int(file.name[:12], 16)])

    def bed() -> Samples:
        return decode_mono(how.beds[random.integers(len(how.beds))])

    arrays: dict[str, NDArray[Any]] = {}
    for window, clean in enumerate(training_clips(path)):
        clip = Clip(augment.twin(clean.samples, random, bed if how.beds else None)) if view else clean
        arrays |= {f"{window}/{name}": array for name, array in _measure(how, clip)}
    with replacing(file) as draft:
        save_file(arrays, draft)


def _measure(how: Extraction, clip: Clip) -> Iterator[tuple[str, NDArray[Any]]]:
    encoder = _encoder(how.encoder)
    yield from encoder.pooled(clip).items()
    yield "steps", encoder.steps(clip, how.step_layers)
    yield "handcrafted", voice_features(clip).vector()
    yield "fine_structure", fine_structure(clip).vector()
    yield "conditions", conditions(clip)
    clip.forget()


@cache
def _encoder(path: Path) -> Encoder:
    threadpool_limits(1)  # There is already a process for each core.
    return Encoder(path)


_voice = cache(VoiceDetector)
