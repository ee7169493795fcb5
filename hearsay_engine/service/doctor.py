"""The checks behind `hearsay doctor`. It is unwell whenever work is not being done."""

import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from hearsay_engine.detectors.availability import unavailable
from hearsay_engine.errors import HearsayError, ModelError, ServiceError
from hearsay_engine.models.cards import Models
from hearsay_engine.models.weights import Weights
from hearsay_engine.report import JUDGED
from hearsay_engine.service import presence
from hearsay_engine.service.inboxes import own_folders
from hearsay_engine.service.presence import read_health
from hearsay_engine.settings.config import Config, default_inbox
from hearsay_engine.settings.paths import SHIPPED
from hearsay_engine.settings.rules import load_rules
from hearsay_engine.store import database
from hearsay_engine.store.store import Store
from hearsay_engine.wording import counted, listed

LEAST_FREE = 100e6
GIVEN_UP_S = 86_400  # How long an action that was given up counts as a fault.
KNOWN_CLIPS = {"real.flac": "real", "synthetic.flac": "synthetic"}


@dataclass(frozen=True)
class Check:
    subject: str
    well: bool
    finding: str


def examine(config: Config, config_file: Path | None, leave_out: Collection[str] = ()) -> Iterator[Check]:
    checks: dict[str, Callable[[], str]] = {
        "config": lambda: str(config_file or "none; the defaults are in use"),
        "rules": lambda: f"{load_rules(config.rules_dir).digest}, {config.rules_dir or SHIPPED / 'rules'}",
        "inbox": partial(_inboxes, config, config_file),
        "state": partial(_state, config),
        "models": partial(_models, config),
        "weights": partial(_weights, config),
        "self-test": partial(_self_test, config),
        "queue": partial(_queue, config),
        "actions": partial(_actions, config),
        "daemon": partial(_daemon, config),
    }
    for subject, check in checks.items():
        if subject in leave_out:
            continue
        try:
            yield Check(subject, True, check())
        except sqlite3.Error as error:
            yield Check(subject, False, f"The store in {config.state_dir} cannot be read: {error}.")
        except (HearsayError, OSError) as error:
            yield Check(subject, False, str(error))


def _has_store(config: Config) -> bool:
    """Or should have, since a daemon has run here."""
    return any((config.state_dir / name).exists() for name in (database.FILE_NAME, presence.FILE_NAME))


def _inboxes(config: Config, config_file: Path | None) -> str:
    if health := read_health(config.state_dir):
        return listed(health.inboxes)  # The daemon's own view of them is checked with its health.
    own_folders(config, load_rules(config.rules_dir).triage)
    if (default := default_inbox(config, config_file)) and not default.exists():
        return f"{default} (not made yet)"
    for inbox in config.inboxes:
        try:
            os.scandir(inbox).close()
        except OSError as error:
            raise ServiceError(f"Cannot watch {inbox}: {error.strerror}.") from error
    return listed(map(str, config.inboxes))


def _state(config: Config) -> str:
    if not _has_store(config):
        return f"{config.state_dir} (no store yet)"
    with Store(config.state_dir) as store:
        if damage := store.damage():
            raise ServiceError(f"The store in {config.state_dir} is damaged: {damage}. Restore a backup.")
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
    # With no state folder there are no named voices, of which a known clip might be one.
    engine, scores = Engine(config.model_copy(update={"state_dir": Path(os.devnull)})), {}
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
        queued, files, stuck = store.jobs.count(), store.counts()["all"], store.jobs.stuck()
    finding = f"{counted(queued, 'job')} queued, {counted(files, 'file')} in the store"
    if stuck:
        causes = " ".join(f"{count:,} cannot go on: {cause}" for cause, count in islice(stuck.items(), 3))
        raise ServiceError(f"{finding}. {causes}")
    return finding


def _actions(config: Config) -> str:
    if not _has_store(config):
        return "none pending"
    with Store(config.state_dir) as store:
        pending, failing = store.actions.count("pending"), store.actions.failing()
        given_up = store.actions.count("failed", time.time() - GIVEN_UP_S)
    faults = [
        f"{name} is being retried for {counted(count, 'file')}: {cause}" for name, count, cause in failing
    ]
    if given_up:
        faults.append(f"{counted(given_up, 'action')} given up in the last day; `hearsay audit` has them.")
    if faults:
        raise ServiceError(" ".join(faults))
    return f"{pending:,} pending"


def _daemon(config: Config) -> str:
    health = read_health(config.state_dir)
    if health is None:
        if _has_store(config):
            raise ServiceError("Not running, so new files are not being scored.")
        return "not started yet"
    if not health.ready:
        raise ServiceError(f"Still starting, as pid {health.pid}.")
    if health.troubles:
        raise ServiceError(" ".join(health.troubles))
    return f"running as pid {health.pid}, {counted(health.per_minute, 'file')} in the last minute"
