"""Finds what comes to one inbox, and what leaves it. The scan finds all; events only make it sooner."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Protocol

from watchdog.events import FileSystemEvent

from hearsay_engine.service.events import Events
from hearsay_engine.service.roots import Roots
from hearsay_engine.service.settling import Settling
from hearsay_engine.settings.config import Watch
from hearsay_engine.store.records import File, signature
from hearsay_engine.store.store import Root
from hearsay_engine.walk import Ignored, files_under

_IDLE_S, _BUSY_S = 1.0, 0.05
_SCAN_SHARE, _URGENT_SCAN_SHARE = 0.005, 0.1  # Of one core.
_QUIETS_FOR_A_MOVE = 3  # Time for a file that a scan missed, because it moved again, to turn up.


class Receiver(Protocol):
    def arrived(self, file: File) -> None: ...

    def departed(self, path: str, seen: str | None) -> None: ...


class Growth(Protocol):
    def growing(self, file: File, bytes_per_s: float) -> None: ...

    def ended(self, path: str) -> None: ...


class Watcher(threading.Thread):
    """`known` gives the signature with which each of the inbox's files was last handed on."""

    def __init__(
        self,
        inbox: str,
        rules: Watch,
        known: dict[str, str],
        receiver: Receiver,
        growth: Growth,
        roots: Mapping[str, Root],
        save_root: Callable[[str, Root | None], None],
    ) -> None:
        super().__init__(daemon=True)
        self.inbox, self._receiver, self._prefix = inbox, receiver, os.path.join(inbox, "")
        self._growth = growth
        self.settling, self.events = Settling(rules, known), Events(inbox)
        self.roots = Roots(inbox, roots, known, save_root)
        self.caught_up = 0.0  # A file that left its path before this time would have turned up here by now.
        self.spellings: list[Path] = []  # As the config gives it.
        self.redirected = False  # One of those now leads elsewhere, through a link.
        self._ignored = Ignored(rules.ignore)
        self._excluded: tuple[str, ...] = ()
        self._unreadable: str | None = None
        self._lenient = False
        self._next_check = self._next_scan = self._next_urgent_scan = 0.0
        self._scanned_from = 0.0
        self._scans: deque[tuple[float, float]] = deque()  # Start and end of those not yet caught up with.

    @property
    def problems(self) -> list[str]:
        if not self.is_alive():
            return [f"The watcher of {self.inbox} died; restarting."]
        away = list(self.roots.away.values())
        return away or [problem for problem in (self._unreadable, self.events.problem) if problem]

    def use(self, rules: Watch, excluded: Sequence[str]) -> None:
        """`excluded` are folders that Hearsay writes to, or watches on their own. Waits under way go on."""
        self.settling.rules, self._ignored = rules, Ignored(rules.ignore)
        prefixes = (os.path.join(folder, "") for folder in excluded if folder != self.inbox)
        self._excluded = tuple(prefix for prefix in prefixes if prefix.startswith(self._prefix))
        self._lenient, self._next_scan = self.is_alive(), 0.0

    def covers(self, path: str) -> bool:
        return path.startswith(self._prefix) and not path.startswith(self._excluded)

    def look_again(self, path: str) -> None:
        """For any thread. The next scan, which comes soon, hands the file on or tells that it is gone."""
        self.settling.known[path] = ""
        self._scan_soon()

    def keep_track(self, path: str) -> None:
        """For any thread. A file that went has another in its place, whose own going must be noticed."""
        if self._wants(path):
            self.settling.known.setdefault(path, "")

    def catch_up_with(self, when: float) -> None:
        """For any thread. A file went unscored at that time, and only a scan can say that it is not here."""
        if self._scanned_from <= when:
            self._scan_soon()

    def start(self) -> None:
        self._check()  # Before returning, so that "ready" means that events are heard.
        super().start()

    def stop(self) -> None:
        self.events.queue.put(None)

    def run(self) -> None:
        try:
            while self._take_events():
                if time.monotonic() >= self._next_check:
                    self._check()
                if time.monotonic() >= self._next_scan and not self.roots.reason(self.inbox):
                    self._scan()
                self._hand_on()
        finally:
            self.events.stop()

    def _take_events(self) -> bool:
        """False once told to stop."""
        started = time.monotonic()
        scan_in_s = _IDLE_S if self.roots.away else self._next_scan - started
        deadline = started + (_BUSY_S if self.settling.busy else min(_IDLE_S, max(_BUSY_S, scan_in_s)))
        with suppress(Empty):
            while event := self.events.queue.get(timeout=max(0, deadline - time.monotonic())):
                self._take(event)
                if self.settling.busy:
                    deadline = min(deadline, time.monotonic() + _BUSY_S)
                if time.monotonic() > deadline + _IDLE_S:  # A flood must not starve the rest.
                    return True
            return False
        return True

    def _take(self, event: FileSystemEvent) -> None:
        source, target = os.fsdecode(event.src_path), os.fsdecode(event.dest_path)
        if event.is_directory:
            if event.event_type in ("deleted", "moved"):  # Its files may leave with no events of their own.
                self._scan_soon()
            return
        for kind, path in (
            (("deleted", source), ("moved", target)) if target else ((event.event_type, source),)
        ):
            if self._wants(path) and not self.roots.reason(path):
                self.settling.event(kind, path)

    def _wants(self, path: str) -> bool:
        return self.covers(path) and not any(
            map(self._ignored, path.removeprefix(self._prefix).split(os.sep))
        )

    def _hand_on(self) -> None:
        for path, seen, bytes_per_s in self.settling.growing():
            if file := self._file(path, seen):
                self._growth.growing(file, bytes_per_s)
        for path, seen in self.settling.settled():
            self._growth.ended(path)
            if file := self._file(path, seen):
                self._receiver.arrived(file)
            else:
                self.look_again(path)
        for path, seen in self.settling.deleted():
            self._depart(path, seen)
        reached = time.time() - self.settling.behind_s - _QUIETS_FOR_A_MOVE * self.settling.rules.quiet_s
        while self._scans and self._scans[0][1] < reached:
            self.caught_up = self._scans.popleft()[0]
        if self.roots.reason(self.inbox):
            self.caught_up = reached

    def _file(self, path: str, seen: str) -> File | None:
        try:
            return File(path, path.removeprefix(self._prefix), seen, os.lstat(path).st_ino % 2**63, True)
        except OSError:
            return None

    def _depart(self, path: str, seen: str | None) -> None:
        self._growth.ended(path)
        self._receiver.departed(path, seen)

    def _check(self) -> None:
        self._next_check = time.monotonic() + _IDLE_S / 2
        was_away, lenient, self._lenient = self.roots.away, self._lenient, False
        self.redirected = any(os.path.realpath(spelling) != self.inbox for spelling in self.spellings)
        self.roots.check(lenient=lenient)
        if self.events.renew() or was_away.keys() - self.roots.away.keys():
            self._next_scan = self.caught_up = 0.0

    def _scan_soon(self) -> None:
        self._next_scan = min(self._next_scan, self._next_urgent_scan)

    def _scan(self) -> None:
        self._next_scan = self._next_urgent_scan = float("inf")
        self._scanned_from, started = time.time(), time.thread_time()
        errors: list[OSError] = []
        known = self.settling.known
        unseen = known.copy()
        for entry in files_under(self.inbox, self._ignored, on_error=errors.append):
            try:
                status = entry.stat(follow_symlinks=False)
            except OSError as error:
                errors.append(error)
                continue
            self.roots.notice(entry.path, status.st_dev)
            changed = unseen.pop(entry.path, None) != signature(status)
            if changed and self.covers(entry.path) and not self.roots.reason(entry.path):
                self.settling.seen(entry.path, status)
        lasting = [error for error in errors if not isinstance(error, FileNotFoundError | NotADirectoryError)]
        self._unreadable = next((f"Cannot read {e.filename}: {e.strerror}." for e in lasting), None)
        self._check()  # The share may have gone during the scan.
        unread = tuple(str(error.filename) for error in lasting)
        for path in unseen:
            if not self.roots.reason(path) and not path.startswith(unread):
                self._depart(path, known.pop(path, None))
        now, cost_s = time.monotonic(), time.thread_time() - started
        self._scans.append((self._scanned_from, time.time()))
        self._next_scan = min(self._next_scan, now + max(self.settling.rules.scan_s, cost_s / _SCAN_SHARE))
        self._next_urgent_scan = now + max(2 * self.settling.rules.settle_s, cost_s / _URGENT_SCAN_SHARE)
