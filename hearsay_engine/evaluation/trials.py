"""Scores labelled audio through the shipped engine: as it is, and with something done to it."""

import hashlib
import json
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hearsay_engine.audio.decode import decode_mono
from hearsay_engine.detectors.availability import unavailable
from hearsay_engine.errors import AudioError
from hearsay_engine.evaluation import conditions
from hearsay_engine.evaluation.conditions import CLEAN
from hearsay_engine.evaluation.routes import Music
from hearsay_engine.files import replacing, sha256_of
from hearsay_engine.labelled.fingerprint import fingerprint
from hearsay_engine.labelled.manifest import SYNTHETIC, Example
from hearsay_engine.labelled.progress import Track, in_processes
from hearsay_engine.registry import SECOND_OPINION, VOTERS
from hearsay_engine.scoring.engine import Engine
from hearsay_engine.workers.jobs import Setup


@dataclass(frozen=True)
class Plan:
    wanted: Sequence[tuple[Example, str]]  # Each with its condition.
    music: Music
    seed: int


@dataclass(frozen=True)
class Trial:
    example: Example
    condition: str
    verdict: str
    score: float
    duration_s: float
    voters: dict[str, float]
    stretches: list[tuple[float, float]]

    @property
    def synthetic(self) -> bool:
        return self.example.label == SYNTHETIC


class _Job(NamedTuple):
    path: Path
    condition: str
    seed: int
    music: Music
    names: list[str]
    result: Path


def run_trials(plan: Plan, setup: Setup, folder: Path, track: Track) -> list[Trial]:
    """Each report is kept in `folder` as it comes, so an interrupted or a larger run carries on."""
    roles = setup.rules.fusion.roles
    names = [name for name in setup.detectors if roles[name] not in ("evidence", "routing")]
    folder /= f"eval-{setup.model}-{_scorer(setup, names)}"
    folder.mkdir(0o700, parents=True, exist_ok=True)
    sha256, changes = cache(sha256_of), fingerprint(conditions, __name__)
    tunes = _digest(*map(sha256, plan.music))
    jobs = []
    for example, condition in plan.wanted:
        # The draw leaves out the code and the model, so that two models are tried on the same audio.
        draw = _digest(sha256(example.path), condition, plan.seed)
        music = plan.music if condition == "video" else ()
        done = () if condition == CLEAN else (draw, changes, tunes if music else "")
        result = folder / f"{_digest(sha256(example.path), example.path.suffix, *done)}.json"
        jobs.append(_Job(example.path, condition, int(draw, 16), music, names, result))
    missing = {job.result: job for job in jobs if not job.result.exists()}
    in_processes(_try, list(missing.values()), setup.config.workers, track, "Scoring", partial(_start, setup))
    return [_read(*asked, job.result) for asked, job in zip(plan.wanted, jobs, strict=True)]


def _scorer(setup: Setup, names: list[str]) -> str:
    """Names everything but the model that decides a report: code, libraries, rules and settings."""
    config = setup.config
    return _digest(
        fingerprint(Engine.__module__, *(f"hearsay_engine.detectors.{name}" for name in names)),
        [version(library) for library in ("av", "numpy", "onnxruntime")],
        setup.rules.digest,
        names,
        "" if SECOND_OPINION in unavailable(config) else config.second_opinion,
        (config.device, config.limits, config.weights_dir.resolve()),
    )


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def _read(example: Example, condition: str, file: Path) -> Trial:
    report = json.loads(file.read_bytes())
    ran = [result for result in report["detectors"] if result["status"] == "ok"]
    return Trial(
        example,
        condition,
        report["verdict"],
        report["score"] or 0,
        report["duration_s"] or 0,
        {r["name"]: r["score"] for r in ran if r["role"] == "vote" or r["name"] in VOTERS},
        [(stretch["start_s"], stretch["end_s"]) for stretch in report.get("stretches", [])],
    )


_engine: Engine


def _start(setup: Setup) -> None:
    global _engine
    _engine = Engine(setup.config, setup.rules)


def _try(job: _Job) -> None:
    path, samples = job.path, None
    if job.condition != CLEAN:
        with suppress(AudioError):  # Then the engine reports the original as failed.
            samples = decode_mono(path)
    with tempfile.TemporaryDirectory() as scratch:
        if samples is not None:
            random = np.random.default_rng(job.seed)
            path = conditions.save_changed(samples, job.condition, random, job.music, Path(scratch))
        report = _engine.score(path, detectors=job.names, threads=1)
    with replacing(job.result) as draft:
        draft.write_text(report.to_json())
