"""All the watched folders, through reloads."""

import os
import time
from functools import partial

from hearsay_engine.errors import ConfigError
from hearsay_engine.grouping import grouped
from hearsay_engine.service.recorder import Recorder
from hearsay_engine.service.watcher import Growth, Receiver, Watcher
from hearsay_engine.settings.config import Config
from hearsay_engine.settings.rules import Triage
from hearsay_engine.store import kept, report_files
from hearsay_engine.store.store import Root, Store

_CHECK_S = 1.0


def own_folders(config: Config, triage: Triage) -> list[str]:
    """Where Hearsay writes. Raises if that is an inbox, where it would find its own output for ever."""
    state = config.state_dir
    own = dict.fromkeys((state, state / report_files.FOLDER, state / kept.FOLDER), "`state_dir`")
    own |= {a.copy_to: f"`copy_to` of the action {name}" for name, a in triage.actions.items() if a.copy_to}
    for folder, setting in own.items():
        if (real := os.path.realpath(folder)) in map(os.path.realpath, config.inboxes):
            raise ConfigError(
                f"{setting} makes Hearsay write to the inbox {real}, where it would find its own output. "
                "Choose another folder; one inside the inbox will do."
            )
    return [os.path.realpath(folder) for folder in own]


class Inboxes:
    """Each is watched under its real path, so that no spelling of it makes its files new."""

    def __init__(self, store: Store, recorder: Recorder) -> None:
        self._store, self._recorder = store, recorder
        self.watchers: dict[str, Watcher] = {}
        self._away: set[str] = set()
        self._next_check = 0.0

    @property
    def problems(self) -> list[str]:
        return [problem for watcher in self.watchers.values() for problem in watcher.problems]

    @property
    def caught_up(self) -> float:
        return min((watcher.caught_up for watcher in self.watchers.values()), default=0)

    def watch(self, config: Config, triage: Triage, receiver: Receiver, growth: Growth) -> None:
        self._growth = growth
        self._config, self._receiver, self._own = config, receiver, own_folders(config, triage)
        self._resolve()
        self._next_check = 0.0

    def tend(self) -> None:
        """Start, revive and stop watchers, and wake the jobs that waited for a share."""
        if time.monotonic() < self._next_check:
            return
        if any(watcher.redirected for watcher in self.watchers.values()):
            self._resolve()
        for inbox in self._wanted:
            if inbox not in self.watchers or not self.watchers[inbox].is_alive():
                known, roots = self._store.sightings.watched_in(inbox), self._store.roots()
                watcher = Watcher(
                    inbox, self._config.watch, known, self._receiver, self._growth, roots, self._save
                )
                self._instruct(watcher)
                watcher.start()
                self.watchers[inbox] = watcher
        if last_gone := self._store.jobs.last_parked():
            for watcher in self.watchers.values():
                watcher.catch_up_with(last_gone)
        away = {root for watcher in self.watchers.values() for root in watcher.roots.away}
        if self._away - away or not self._next_check:
            self._recorder.post(self._store.jobs.wake_stuck)
        self._away, self._next_check = away, time.monotonic() + _CHECK_S

    def watcher_of(self, path: str) -> Watcher | None:
        return next((watcher for watcher in self.watchers.values() if watcher.covers(path)), None)

    def look_again(self, path: str) -> None:
        if watcher := self.watcher_of(path):
            watcher.look_again(path)

    def keep_track(self, path: str) -> None:
        if watcher := self.watcher_of(path):
            watcher.keep_track(path)

    def close(self) -> None:
        for watcher in self.watchers.values():
            watcher.stop()

    def _resolve(self) -> None:
        """Seldom, since this thread would hang with a share that does."""
        self._wanted = grouped(self._config.inboxes, os.path.realpath)
        for inbox in self.watchers.keys() - self._wanted:
            self.watchers.pop(inbox).stop()
        for watcher in self.watchers.values():
            self._instruct(watcher)

    def _instruct(self, watcher: Watcher) -> None:
        watcher.spellings, watcher.redirected = self._wanted[watcher.inbox], False
        watcher.use(self._config.watch, [*self._own, *self._wanted])

    def _save(self, path: str, root: Root | None) -> None:
        self._recorder.post(partial(self._store.set_root, path, root))
