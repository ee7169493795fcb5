"""Scores labelled audio through the shipped engine: as it is, and with something done to it."""

import hashlib
import json
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.codecs import Codec, encode
from hearsay_engine.audio.decode import decode_mono
from hearsay_engine.detectors.availability import unavailable
from hearsay_engine.errors import AudioError
from hearsay_engine.files import replacing, sha256_of
from hearsay_engine.labelled.manifest import Example
from hearsay_engine.labelled.progress import Track, in_processes
from hearsay_engine.registry import GATE, SECOND_OPINION, VOTERS
from hearsay_engine.scoring.engine import Engine
from hearsay_engine.training import augment
from hearsay_engine.workers.jobs import Setup

Change = Callable[[Samples, Generator], Samples]

CLEAN = "clean"
_WAV = Codec("pcm_s16le", "wav")


def _same(samples: Samples, random: Generator) -> Samples:
    return samples


def _humming(samples: Samples, random: Generator) -> Samples:
    """50 Hz is the hard case, since many decoders make 50 frames a second."""
    return augment.mixed(samples, augment.buzz(len(samples), augment.mains_hz(50, random), 1, random), 30)


# What is done to the samples, and how the result is saved before it is scored.
CHANNELS: dict[str, tuple[Change, Codec]] = {
    "white noise, 20 dB": (lambda x, random: augment.mixed(x, augment.noise(len(x), random), 20), _WAV),
    "8 kHz mu-law": (_same, augment.MU_LAW),
    "Opus, 16 kbit/s": (_same, Codec("libopus", "ogg", RATE, 16_000)),
    "50 Hz hum, 30 dB": (_humming, _WAV),
    "reverberation": (augment.reverberant, _WAV),
}
SHORTCUTS: dict[str, tuple[Change, Codec]] = {
    "level: 30 dB lower": (lambda x, _: x * np.float32(10**-1.5), Codec("pcm_s24le", "wav")),
    "leading silence: 2 s": (lambda x, _: np.pad(x, (2 * RATE, 0)), _WAV),
    "sample rate: 44.1 kHz": (_same, Codec("pcm_s16le", "wav", 44_100)),
}


@dataclass(frozen=True)
class Trial:
    example: Example
    condition: str
    verdict: str
    score: float
    duration_s: float
    voters: dict[str, float]


def run_trials(wanted: Sequence[tuple[Example, str]], setup: Setup, cache: Path, track: Track) -> list[Trial]:
    """Each result is kept in `cache` as it comes, so an interrupted run carries on."""
    names = [
        name for name in setup.detectors if name in (GATE, *VOTERS, SECOND_OPINION)
    ]  # No other moves a score.
    opinion = "" if SECOND_OPINION in unavailable(setup.config) else setup.config.second_opinion
    folder = cache / f"eval-{setup.model}-{setup.rules.digest}-{_digest(names, opinion, setup.config.device)}"
    folder.mkdir(0o700, parents=True, exist_ok=True)
    files = [folder / f"{_digest(sha256_of(example.path), condition)}.json" for example, condition in wanted]
    jobs = [
        (example.path, condition, names, file)
        for (example, condition), file in zip(wanted, files, strict=True)
        if not file.exists()
    ]
    in_processes(_try, jobs, setup.config.workers, track, "Scoring", partial(_start, setup))
    return [Trial(*asked, **json.loads(file.read_bytes())) for asked, file in zip(wanted, files, strict=True)]


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


_engine: Engine


def _start(setup: Setup) -> None:
    global _engine
    _engine = Engine(setup.config, setup.rules)


def _try(job: tuple[Path, str, list[str], Path]) -> None:
    path, condition, names, file = job
    with tempfile.TemporaryDirectory() as scratch:
        if condition != CLEAN:
            change, codec = (CHANNELS | SHORTCUTS)[condition]
            with suppress(AudioError):  # Then the engine reports the original as failed.
                samples = decode_mono(path)
                samples = samples * np.float32(0.7 / (np.abs(samples).max() or 1))
                path = Path(scratch) / "changed"
                encode(change(samples, np.random.default_rng(int(file.stem, 16))), path, codec)
        report = _engine.score(path, detectors=names, threads=1)
    voters = {r.name: r.score for r in report.detectors if r.role == "vote" and r.status == "ok"}
    result = {"verdict": report.verdict, "score": report.score or 0, "duration_s": report.duration_s or 0}
    with replacing(file) as draft:
        draft.write_text(json.dumps(result | {"voters": voters}))
