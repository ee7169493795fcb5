"""The daemon's life: start, reload, report its health, stop."""

import logging
import os
import signal
import sqlite3
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING

from hearsay_engine.detectors.availability import unavailable
from hearsay_engine.errors import ConfigError, HearsayError, StoreLostError
from hearsay_engine.service.audience import Audience
from hearsay_engine.service.inboxes import own_folders
from hearsay_engine.service.looking import signature_at
from hearsay_engine.service.notify import Notifier
from hearsay_engine.service.presence import Health, Presence, Starter
from hearsay_engine.service.recorder import TICK_S
from hearsay_engine.service.shift import Shift
from hearsay_engine.settings.config import Config
from hearsay_engine.store.database import FILE_NAME
from hearsay_engine.store.kept import UPLOADING, audio_folder
from hearsay_engine.wording import listed, plain
from hearsay_engine.workers.jobs import Setup

if TYPE_CHECKING:
    from hearsay_engine.service.api.server import Server

log = logging.getLogger("hearsay")

_UMASK = 0o007
_STILL_S = 1.0  # A backup that is being copied into place is left until it has been still for this long.
_RETRY_S = 30.0
_ADVICE = "Nothing is being scored. Put a backup in its place, or remove it and restart for a new store."


class PlainFormatter(logging.Formatter):
    """One line an event, whatever is in a file's name."""

    def format(self, record: logging.LogRecord) -> str:
        return plain(super().format(record).strip())


class Daemon:
    """`load_config` is called again at each SIGHUP. `for_dashboards` ends it when the last one closes."""

    def __init__(self, load_config: Callable[[], Config], *, for_dashboards: bool = False) -> None:
        self._load_config, self._notifier = load_config, Notifier()
        managed = self._notifier.under_systemd
        self._started_by: Starter = "dashboard" if for_dashboards else "service" if managed else "hand"
        self._stop = self._reload = False
        self._shift: Shift | None = None
        self._api: Server | None = None
        self._loss = ""
        self._store_seen: str | None = None
        self._retry_at = 0.0
        self._problems: list[str] = []

    def run(self) -> None:
        signal.signal(signal.SIGHUP, lambda *_: setattr(self, "_reload", True))
        os.umask(_UMASK)
        config = self._load_config()
        self._setup = Setup.load(config)
        own_folders(config, self._setup.rules.triage)
        with ExitStack() as stack:
            audience = stack.enter_context(closing(Audience(config.state_dir)))
            self._presence = Presence(config.state_dir, self._started_by)
            stack.callback(self._presence.release)
            stack.callback(lambda: self._shift and self._shift.close())
            self._shift = Shift(self._setup)
            if self._started_by == "service":  # Anyone else's rules may not be the ones that queued them.
                self._shift.actions.drop_unknown()
            for cut_short in audio_folder(config.state_dir).glob(f"{UPLOADING}*"):
                cut_short.unlink()
            if config.api.enabled:
                from hearsay_engine.service.api.server import Server

                self._api = stack.enter_context(closing(Server(self._setup)))
                log.info("serving the API at %s", config.api.address)
            for stopping in (signal.SIGTERM, signal.SIGINT):
                signal.signal(stopping, lambda *_: setattr(self, "_stop", True))
            self._say_what_is_watched()
            self._report_health()
            self._notifier.send("READY=1")
            while not self._stop and not (self._started_by == "dashboard" and audience.is_empty()):
                self._step()
                self._report_health()
            self._notifier.send("STOPPING=1")
            if self._shift:
                self._shift.finish()
        log.info("stopped")

    def _step(self) -> None:
        if self._reload:
            self._reload_settings()
        if not self._shift:
            self._await_store()
            return
        try:
            self._shift.step()
        except StoreLostError as error:
            self._shift.close()
            self._shift, self._loss, self._store_seen = None, f"{error} {_ADVICE}", ""

    def _await_store(self) -> None:
        """A new store is never made here: it would score every file again, and repeat every action."""
        time.sleep(TICK_S)
        if (
            seen := signature_at(os.path.realpath(self._setup.config.state_dir / FILE_NAME))
        ) != self._store_seen:
            self._store_seen, self._retry_at = seen, time.monotonic() + _STILL_S
        if seen and time.monotonic() >= self._retry_at:
            self._retry_at = time.monotonic() + _RETRY_S
            try:
                self._shift = Shift(self._setup, lambda: self._notifier.alive("Checking the store."))
            except (HearsayError, sqlite3.Error, OSError) as error:
                self._loss = f"{error} {_ADVICE}"
            else:
                log.info("took up the store that is now in %s", self._setup.config.state_dir)

    def _reload_settings(self) -> None:
        self._reload = False
        self._notifier.send(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            config = self._load_config()
            if os.path.realpath(config.state_dir) != os.path.realpath(self._setup.config.state_dir):
                raise ConfigError("`state_dir` changes only with a restart.")
            if config.api.address != self._setup.config.api.address:
                raise ConfigError("The API is turned on or off, or moved, only with a restart.")
            setup = Setup.load(config)
            if self._shift:
                self._shift.use(setup)
        except Exception as error:  # No mistake in a file may end the service.
            cause = error if isinstance(error, HearsayError | OSError) else repr(error)
            log.error("reload refused, keeping the old config and rules: %s", cause)
        else:
            removed = self._setup.rules.triage.actions.keys() - setup.rules.triage.actions.keys()
            self._setup = setup
            if self._api:
                self._api.desk.setup = setup
            if self._shift and removed:
                self._shift.actions.drop_unknown()
            self._say_what_is_watched()
            log.info("reloaded")
        self._notifier.send("READY=1")

    def _inboxes(self) -> list[str]:
        return list(dict.fromkeys(map(os.path.realpath, self._setup.config.inboxes)))

    def _say_what_is_watched(self) -> None:
        setup = self._setup
        log.info(
            "watching %s with model %s and rules %s", listed(self._inboxes()), setup.model, setup.rules.digest
        )

    def _report_health(self) -> None:
        setup, shift = self._setup, self._shift
        problems = [plain(problem) for problem in (shift.problems if shift else [self._loss])]
        problems += self._api.problems if self._api else []
        for problem in set(problems) - set(self._problems):
            log.error("%s", problem)
        for problem in set(self._problems) - set(problems):
            log.info("cleared: %s", problem)
        self._problems = problems
        health = Health(
            ready=True,
            inboxes=list(shift.inboxes.watchers) if shift else self._inboxes(),
            problems=problems,
            model=setup.model,
            roles=dict(setup.rules.fusion.roles),
            unavailable=unavailable(setup.config),
        )
        if shift:
            watchers, attempts = shift.inboxes.watchers.values(), shift.dispatcher.running.values()
            health.settling = sum(len(watcher.settling) for watcher in watchers) + len(shift.intake.in_hand)
            health.others = len(shift.intake.others)
            health.running = {str(attempt.job.sighting_id): attempt.progress for attempt in attempts}
            health.live, health.behind_s = shift.calls.followed, round(shift.calls.behind_s)
            health.per_minute = len(shift.dispatcher.finished_at)
        with suppress(OSError):  # A copy-on-write disk can refuse even this when it is full.
            self._presence.publish(health)
        self._notifier.alive(" ".join(problems) or "Watching.")
