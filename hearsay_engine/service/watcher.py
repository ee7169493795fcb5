"""Finds arrivals in one inbox. The scan finds every file; events only make it sooner."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from watchdog.events import FileSystemEvent, FileSystemEventHandler
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from hearsay_engine.service.settling import Settling
from hearsay_engine.settings.config import Watch
from hearsay_engine.store.job_queue import Arrival, signature
from hearsay_engine.walk import Ignored, files_under

_IDLE_S, _BUSY_S = 1.0, 0.05
_SCAN_SHARE = 0.005  # Of one core.


class Watcher(threading.Thread, FileSystemEventHandler):
    """`excluded` are the folders that Hearsay itself writes to."""

    def __init__(
        self,
        inbox: Path,
        rules: Watch,
        known: dict[str, str | None],
        excluded: Sequence[Path],
        deliver: Callable[[Arrival], None],
    ) -> None:
        super().__init__(daemon=True)
        self.inbox, self._rules, self._deliver = inbox, rules, deliver
        self._ignored = Ignored(rules.ignore)
        self._prefix = os.path.join(inbox, "")
        real = inbox.resolve()
        self._excluded = tuple(
            os.path.join(inbox, folder.resolve().relative_to(real), "")
            for folder in excluded
            if folder.resolve().is_relative_to(real)
        )
        self.settling = Settling(rules, known)
        self.problem: str | None = None
        self._events: SimpleQueue[FileSystemEvent | None] = SimpleQueue()
        self._observer: BaseObserver | None = None
        self._identity: tuple[int, int] | None = None
        self._next_scan = 0.0

    def start(self) -> None:
        self._keep_watching()  # Before returning, so that "ready" means that events are heard.
        super().start()

    def stop(self) -> None:
        self._events.put(None)

    def dispatch(self, event: FileSystemEvent) -> None:
        self._events.put(event)

    def run(self) -> None:
        try:
            while self._take_events():
                self._keep_watching()
                if self._identity and time.monotonic() >= self._next_scan:
                    self._scan()
                for path, seen in self.settling.settled():
                    self._deliver(Arrival(path, path.removeprefix(self._prefix), seen))
        finally:
            self._stop_observer()

    def _take_events(self) -> bool:
        """False once told to stop."""
        wait_s = _BUSY_S if self.settling or not self._next_scan else _IDLE_S
        deadline = time.monotonic() + wait_s
        with suppress(Empty):
            while event := self._events.get(timeout=max(0, deadline - time.monotonic())):
                self._take(event)
                if self.settling:
                    deadline = min(deadline, time.monotonic() + _BUSY_S)
                if time.monotonic() > deadline + _IDLE_S:  # A flood must not starve the rest.
                    return True
            return False
        return True

    def _take(self, event: FileSystemEvent) -> None:
        source, target = os.fsdecode(event.src_path), os.fsdecode(event.dest_path)
        if event.is_directory:
            return
        for kind, path in (
            (("deleted", source), ("moved", target)) if target else ((event.event_type, source),)
        ):
            name = path.removeprefix(self._prefix)
            inside = name != path and not path.startswith(self._excluded)
            if inside and not any(map(self._ignored, name.split(os.sep))):
                self.settling.event(kind, path)

    def _keep_watching(self) -> None:
        """Watch afresh when the inbox is another folder than before, or watchdog's threads died."""
        try:
            status = self.inbox.stat()
        except OSError as error:
            self._identity = None
            self.problem = f"Cannot watch {self.inbox}: {error.strerror}."
            return
        observer = self._observer
        died = observer and not all(thread.is_alive() for thread in (observer, *observer.emitters))
        if died or self._identity != (status.st_dev, status.st_ino):
            self._identity, self._next_scan = (status.st_dev, status.st_ino), 0.0
            self._stop_observer()
            observer = Observer()
            observer.schedule(self, str(self.inbox), recursive=True)
            with suppress(OSError):  # Out of inotify watches, say. The scan still finds everything.
                observer.start()
                self._observer = observer

    def _stop_observer(self) -> None:
        if self._observer:
            self._observer.stop()
            self._observer = None

    def _scan(self) -> None:
        started = time.thread_time()
        errors: list[OSError] = []
        known = self.settling.known
        for entry in files_under(self.inbox, self._ignored, on_error=errors.append):
            try:
                status = entry.stat(follow_symlinks=False)
            except OSError as error:
                errors.append(error)
                continue
            if known.get(entry.path) != signature(status) and not entry.path.startswith(self._excluded):
                self.settling.seen(entry.path, status)
        lasting = (error for error in errors if not isinstance(error, FileNotFoundError))
        self.problem = next((f"Cannot read {e.filename}: {e.strerror}." for e in lasting), None)
        cost_s = time.thread_time() - started
        self._next_scan = time.monotonic() + max(self._rules.scan_s, cost_s / _SCAN_SHARE)
