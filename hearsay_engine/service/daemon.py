"""The daemon's life: start, reload, report its health, stop."""

import logging
import os
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from hearsay_engine.detectors.availability import unavailable
from hearsay_engine.errors import ConfigError, HearsayError
from hearsay_engine.service.actions import ActionRunner
from hearsay_engine.service.dispatcher import Dispatcher
from hearsay_engine.service.notify import Notifier
from hearsay_engine.service.presence import Health, Presence
from hearsay_engine.service.watcher import Watcher
from hearsay_engine.settings.config import Config
from hearsay_engine.wording import listed, plain
from hearsay_engine.workers.jobs import Setup

log = logging.getLogger("hearsay")

_UMASK = 0o007


class PlainFormatter(logging.Formatter):
    """One line an event, whatever is in a file's name."""

    def format(self, record: logging.LogRecord) -> str:
        return plain(super().format(record).strip())


class Daemon:
    """`load_config` is called again at each SIGHUP. With `parent_pid`, it stops when that does."""

    def __init__(self, load_config: Callable[[], Config], parent_pid: int | None = None) -> None:
        self._load_config, self._parent_pid = load_config, parent_pid
        self._notifier = Notifier()
        self._stop = self._reload = False
        self._watchers: list[Watcher] = []
        self._problems: list[str] = []

    def run(self) -> None:
        signal.signal(signal.SIGHUP, lambda *_: setattr(self, "_reload", True))
        os.umask(_UMASK)
        config = self._load_config()
        with ExitStack() as stack:
            self._presence = Presence(config.state_dir)
            stack.callback(self._presence.release)
            self._dispatcher = stack.enter_context(closing(Dispatcher(Setup.load(config))))
            self._actions = ActionRunner(config.state_dir, self._dispatcher.setup.rules.triage)
            self._actions.start()
            for stopping in (signal.SIGTERM, signal.SIGINT):
                signal.signal(stopping, lambda *_: setattr(self, "_stop", True))
            self._watch()
            self._report_health()
            self._notifier.send("READY=1")
            while not self._stop and self._parent_pid in (None, os.getppid()):
                if self._reload:
                    self._reload_settings()
                self._dispatcher.step()
                self._report_health()
                self._revive_watchers()
            self._notifier.send("STOPPING=1")
            self._actions.stopping.set()
            self._actions.join(self._actions.triage.action_timeout_s)
        log.info("stopped")

    def _watch(self) -> None:
        setup = self._dispatcher.setup
        for watcher in self._watchers:
            watcher.stop()
        inboxes = list(dict.fromkeys(setup.config.inboxes))
        for inbox in inboxes:
            with suppress(OSError):  # Its watcher reports an inbox that cannot be made.
                inbox.mkdir(parents=True)
        self._watchers = [self._start_watcher(inbox) for inbox in inboxes]
        watched = listed(map(str, inboxes))
        log.info("watching %s with model %s and rules %s", watched, setup.model, setup.rules.digest)

    def _start_watcher(self, inbox: Path) -> Watcher:
        config, actions = self._dispatcher.setup.config, self._dispatcher.setup.rules.triage.actions
        own = [config.state_dir, *(action.copy_to for action in actions.values() if action.copy_to)]
        watcher = Watcher(inbox, config.watch, self._dispatcher.known, own, self._dispatcher.events.put)
        watcher.start()
        return watcher

    def _revive_watchers(self) -> None:
        for index, watcher in enumerate(self._watchers):
            if not watcher.is_alive():
                self._watchers[index] = self._start_watcher(watcher.inbox)

    def _reload_settings(self) -> None:
        self._reload = False
        self._notifier.send(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            config = self._load_config()
            if config.state_dir != self._dispatcher.queue.state_dir:
                raise ConfigError("`state_dir` changes only with a restart.")
            self._dispatcher.use(Setup.load(config))
        except HearsayError as error:
            log.error("reload refused, keeping the old config and rules: %s", error)
        else:
            self._actions.triage = self._dispatcher.setup.rules.triage
            self._watch()
            log.info("reloaded")
        self._notifier.send("READY=1")

    def _report_health(self) -> None:
        dispatcher = self._dispatcher
        found = [dispatcher.store_problem, dispatcher.scorer_problem]
        found += [
            watcher.problem if watcher.is_alive() else f"The watcher of {watcher.inbox} died; restarting."
            for watcher in self._watchers
        ]
        problems = [plain(problem) for problem in found if problem]
        for problem in set(problems) - set(self._problems):
            log.error("%s", problem)
        for problem in set(self._problems) - set(problems):
            log.info("cleared: %s", problem)
        self._problems = problems
        health = Health(
            ready=True,
            inboxes=[str(watcher.inbox) for watcher in self._watchers],
            problems=problems,
            settling=sum(len(watcher.settling) for watcher in self._watchers),
            running={str(file_id): attempt.progress for file_id, attempt in dispatcher.running.items()},
            per_minute=len(dispatcher.finished_at),
            model=dispatcher.setup.model,
            roles=dict(dispatcher.setup.rules.fusion.roles),
            unavailable=unavailable(dispatcher.setup.config),
        )
        with suppress(OSError):  # A copy-on-write disk can refuse even this when it is full.
            self._presence.publish(health)
        self._notifier.alive(" ".join(problems) or "Watching.")
