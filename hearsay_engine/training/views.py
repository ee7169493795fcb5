"""Cuts every example into windows, as it is and as damaged twins, into a cache that lets training resume."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

from hearsay_engine.audio import Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.listening import windows_of
from hearsay_engine.audio.windows import VOICE_PROBABILITY
from hearsay_engine.errors import AudioError, TrainingError
from hearsay_engine.files import sha256_of
from hearsay_engine.fitting.measurements import Measurements, one_thread
from hearsay_engine.fitting.rows import Row, rows_in, save_view
from hearsay_engine.labelled.fingerprint import fingerprint
from hearsay_engine.labelled.manifest import NONSPEECH, REAL, Example
from hearsay_engine.labelled.progress import in_processes
from hearsay_engine.models.voice import VoiceDetector
from hearsay_engine.training.damage.lines import outside_tools
from hearsay_engine.training.damage.twins import Beds, Twin

MOST_WINDOWS = 8  # Of one long file, so that no single recording outweighs the rest.
MOST_TALKERS = 200
CLEAN_FIRST = 0.3  # With one view of a file to spend, this share of files is heard undamaged.


def make_rows(
    examples: Sequence[Example], twins: int, most_views: int | None, seed: int, how: Measurements
) -> list[Row]:
    """Every file gets one view before any gets a second, so `most_views` costs no variety of voices."""
    hashes = {example.path: sha256_of(example.path) for example in examples}
    beds = _beds(sorted(examples, key=lambda example: hashes[example.path]))
    laid = [[hashes[path] for path in paths] for paths in vars(beds).values()]
    key = repr((fingerprint(__name__), outside_tools(), laid, seed))
    folder = how.cache / f"views-{hashlib.sha256(key.encode()).hexdigest()[:16]}"

    def turn(example: Example, view: int) -> tuple[int, str]:
        digest = hashes[example.path]
        clean_first = int(digest[-4:], 16) < CLEAN_FIRST * 16**4
        return view if view > 1 or clean_first else 1 - view, digest

    views = sorted(((e, view) for e in examples for view in range(twins + 1)), key=lambda v: turn(*v))
    chosen = [(e, view, folder / f"{hashes[e.path][:24]}-{view}.safetensors") for e, view in views][
        :most_views
    ]
    if jobs := [(example.path, view, file) for example, view, file in chosen if not file.exists()]:
        in_processes(_make_view, jobs, how.workers, how.track, "Cutting clips", partial(_start, beds, seed))
    return [row for example, view, file in chosen for row in rows_in(file, example, view)]


def _beds(examples: Sequence[Example]) -> Beds:
    """Non-speech is music if its kind or its source says so. Talk is real, lest it change a label."""
    others = [example for example in examples if example.label == NONSPEECH]
    music = [e.path for e in others if "music" in f"{e.kind} {e.source}".lower()]
    noise = [example.path for example in others if example.path not in music]
    return Beds(music or noise, noise, [e.path for e in examples if e.label == REAL][:MOST_TALKERS])


_beds_and_seed: tuple[Beds, int]
_voice = cache(VoiceDetector)


def _start(beds: Beds, seed: int) -> None:
    global _beds_and_seed
    _beds_and_seed = beds, seed
    one_thread()


def _make_view(job: tuple[Path, int, Path]) -> None:
    path, view, file = job
    beds, seed = _beds_and_seed
    random = np.random.default_rng([seed, view, int(file.name[:12], 16)])

    def windows() -> Iterator[tuple[Samples, Samples, set[str]]]:
        for clip in _sampled(path):
            if view:
                twin = Twin(clip.samples, random, beds)
                yield twin.samples, _voice()(twin.samples), twin.conditions
            else:
                yield clip.samples, clip.voice, set()

    save_view(file, windows())


def _sampled(path: Path) -> list[Clip]:
    """A few of the windows that scoring would cut, favouring those with a voice in them."""
    try:
        clips = [clip for _, clip in windows_of(path, _voice())]
    except AudioError as error:
        raise TrainingError(f"{path}: {error}") from None
    clips = [clip for clip in clips if (clip.voice > VOICE_PROBABILITY).mean() > 0.2] or clips
    return clips[:: -(-len(clips) // MOST_WINDOWS)]
