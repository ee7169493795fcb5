"""The checks behind `hearsay doctor`. None of them changes anything."""

import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hearsay_engine.detectors.availability import unavailable
from hearsay_engine.errors import HearsayError, ModelError, ServiceError
from hearsay_engine.models.cards import Models
from hearsay_engine.models.weights import Weights
from hearsay_engine.report import JUDGED
from hearsay_engine.service.presence import read_health
from hearsay_engine.settings.config import Config
from hearsay_engine.settings.paths import SHIPPED
from hearsay_engine.settings.rules import load_rules
from hearsay_engine.store.database import FILE_NAME
from hearsay_engine.store.store import Store
from hearsay_engine.wording import counted, listed

LEAST_FREE = 100e6
KNOWN_CLIPS = {"real.flac": "real", "synthetic.flac": "synthetic"}


@dataclass(frozen=True)
class Check:
    subject: str
    well: bool
    finding: str


def examine(config: Config, config_file: Path | None) -> Iterator[Check]:
    checks: dict[str, Callable[[], str]] = {
        "config": lambda: str(config_file or "none; the defaults are in use"),
        "rules": lambda: f"{load_rules(config.rules_dir).digest}, {config.rules_dir or SHIPPED / 'rules'}",
        "inbox": partial(_inboxes, config),
        "state": partial(_state, config),
        "models": partial(_models, config),
        "weights": partial(_weights, config),
        "self-test": partial(_self_test, config),
        "queue": partial(_queue, config),
        "daemon": partial(_daemon, config),
    }
    for subject, check in checks.items():
        try:
            yield Check(subject, True, check())
        except (HearsayError, OSError, sqlite3.Error) as error:
            yield Check(subject, False, str(error))


def _has_store(config: Config) -> bool:
    return (config.state_dir / FILE_NAME).exists()


def _inboxes(config: Config) -> str:
    if health := read_health(config.state_dir):
        return listed(health.inboxes)  # The daemon's own view of them is checked with its health.
    for inbox in config.inboxes:
        if inbox.exists():
            os.scandir(inbox).close()
    return listed(f"{inbox}{'' if inbox.exists() else ' (not made yet)'}" for inbox in config.inboxes)


def _state(config: Config) -> str:
    if not _has_store(config):
        return f"{config.state_dir} (no store yet)"
    with Store(config.state_dir) as store:
        if (damage := store.value("PRAGMA quick_check(1)")) != "ok":
            raise ServiceError(f"The store in {config.state_dir} is damaged: {damage}")
    if (free := shutil.disk_usage(config.state_dir).free) < LEAST_FREE:
        raise ServiceError(f"The disk that holds {config.state_dir} has {free / 1e6:.0f} MB free.")
    return f"{config.state_dir}, store intact, {free / 1e9:.0f} GB free"


def _models(config: Config) -> str:
    models = Models(config.models_dir)
    for name in models.cards:
        models.load(name)
    return f"{models.version}, {listed(sorted({str(card.parent) for card in models.files.values()}))}"


def _weights(config: Config) -> str:
    weights = Weights(config.weights_dir)
    if not all(weights.has(spec, config.device) for spec in Models(config.models_dir).encoders):
        raise ModelError(f"The encoder is not in {config.weights_dir}. Run `hearsay weights`.")
    verified = listed(weights.verified(folder).name for folder in weights.installed())
    absent = "".join(f"; {name} is skipped" for name in unavailable(config))
    return f"{config.weights_dir}: {verified}{absent}"


def _self_test(config: Config) -> str:
    from hearsay_engine.scoring.engine import Engine

    _weights(config)  # The engine would download what is missing.
    engine, scores = Engine(config), {}
    for name, expected in KNOWN_CLIPS.items():
        report = engine.score(SHIPPED / "samples" / name)
        for result in report.detectors:
            if result.status == "error":
                raise ModelError(f"{result.name}: {result.evidence}")
        if report.verdict not in JUDGED or report.flagged != (expected == "synthetic"):
            raise ModelError(f"The known {expected} clip came out {report.verdict}. {report.summary}")
        scores[expected] = report.score
    return listed(f"the {kind} clip scores {score:.3f}" for kind, score in scores.items())


def _queue(config: Config) -> str:
    if not _has_store(config):
        return "empty"
    with Store(config.state_dir) as store:
        counts = store.counts()
        stuck = store.value("SELECT count(*) FROM jobs WHERE cause != ''")
        retried = store.value("SELECT count(*) FROM actions WHERE status = 'pending' AND attempts")
        given_up = store.value("SELECT count(*) FROM actions WHERE status = 'failed'")
    finding = f"{counted(counts['queued'], 'job')} queued, {counted(counts['all'], 'file')} in the store"
    finding += f", {stuck} waiting on a cause" * bool(stuck)
    finding += f", {counted(given_up, 'action')} given up" * bool(given_up)
    if retried:
        raise ServiceError(f"{finding}; {counted(retried, 'action')} failing and being retried")
    return finding


def _daemon(config: Config) -> str:
    health = read_health(config.state_dir)
    if health is None:
        if _has_store(config):
            raise ServiceError("Not running, so new files are not being scored.")
        return "not started yet"
    if health.troubles:
        raise ServiceError(" ".join(health.troubles))
    return f"running as pid {health.pid}, {counted(health.per_minute, 'file')} in the last minute"
