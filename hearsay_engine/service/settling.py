"""Decides when a file has finished arriving."""

import fcntl
import os
import signal
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass

from hearsay_engine.service.looking import signature_at
from hearsay_engine.settings.config import Watch
from hearsay_engine.store.records import signature, size_of

_GROWN_S = 2.0  # How long a file must have grown for its pace to be told, and how often that is.


@dataclass
class _Pending:
    changed_at: float
    signature: str | None = None
    held: bool = False  # A writer has it open.
    complete: bool = False  # It was closed or moved in, which is how arrivals normally end.
    closes: int = 0
    first: tuple[float, int] | None = None  # When it was first seen with anything in it, and its size then.
    told_at: float = 0.0

    def change(self, now: float, signature: str | None) -> None:
        if size_of(signature) and (not self.first or size_of(signature) < size_of(self.signature)):
            self.first, self.told_at = (now, size_of(signature)), now
        self.changed_at, self.signature = now, signature


class Settling:
    """Any write restarts a file's wait. How long the wait is depends on what is known of the writer."""

    def __init__(self, rules: Watch, known: dict[str, str]) -> None:
        self.rules = rules
        self.known = known  # The signature with which each file was last handed on.
        self._pending: dict[str, _Pending] = {}
        self._open: set[str] = set()
        self._deleted: dict[str, tuple[float, str]] = {}

    def __len__(self) -> int:
        return len(self._pending)

    @property
    def busy(self) -> bool:
        return bool(self._pending or self._deleted)

    @property
    def behind_s(self) -> float:
        """How long ago the oldest change was that has not been handed on. Open files were not moved."""
        now = time.monotonic()
        return now - min((file.changed_at for file in self._pending.values() if not file.held), default=now)

    def event(self, kind: str, path: str) -> None:
        """Take one of watchdog's event types. Opening and reading a file start nothing."""
        if kind == "opened":
            self._open.add(path)
            if (pending := self._pending.get(path)) and not pending.closes and not size_of(pending.signature):
                pending.held = True  # Just created, by a writer that has nothing to write yet.
            return
        if kind != "modified":
            self._open.discard(path)
        if kind == "deleted":
            self._pending.pop(path, None)
            if (seen := self.known.pop(path, None)) is not None:
                self._deleted[path] = time.monotonic(), seen
        elif kind != "closed_no_write":
            now = signature_at(path)
            pending = self._pending.setdefault(path, _Pending(0, self.known.get(path) or now))
            if kind == "modified":  # Also sent for a change of times or mode, with nothing open.
                pending.held |= path in self._open or size_of(now) != size_of(pending.signature)
            else:
                pending.held, pending.complete = False, True
                pending.closes += kind == "closed"
            pending.change(time.monotonic(), now)

    def seen(self, path: str, status: os.stat_result) -> None:
        """Take a file that a scan found new or changed."""
        if path not in self._pending:
            # A share's clock may differ from ours, so even an old-looking file is watched briefly.
            old = time.time() - status.st_ctime > self.rules.held_s
            head_start = max(0, self.rules.quiet_s - 2 * self.rules.settle_s) if old else 0
            self._pending[path] = pending = _Pending(0)
            pending.change(time.monotonic(), signature(status))
            pending.changed_at -= head_start

    def growing(self) -> Iterator[tuple[str, str, float]]:
        """Every so often, the path, signature and bytes a second of each file that keeps growing."""
        for path, file in self._pending.items():
            if file.first and file.signature and file.changed_at >= file.told_at + _GROWN_S:
                file.told_at, (since, size) = file.changed_at, file.first
                if (gained := size_of(file.signature) - size) > 0:
                    yield path, file.signature, gained / (file.changed_at - since)

    def deleted(self) -> Iterator[tuple[str, str]]:
        """The path and last signature of each file that went, once a move would have shown as one."""
        before = time.monotonic() - 2 * self.rules.settle_s
        for path in [path for path, (at, _) in self._deleted.items() if at < before]:
            yield path, self._deleted.pop(path)[1]

    def settled(self) -> Iterator[tuple[str, str]]:
        """The path and signature of each new or changed file whose wait is over."""
        now = time.monotonic()
        for path in [
            p for p, file in self._pending.items() if now - file.changed_at >= self._wait_s(p, file)
        ]:
            pending, current = self._pending[path], signature_at(path)
            if current and current != pending.signature:
                pending.change(now, current)
                pending.complete = False
                continue
            if current and not pending.held and _open_for_writing(path):
                pending.held = True
                continue
            del self._pending[path]
            self._open.discard(path)
            if current and current != self.known.get(path):
                self.known[path] = current
                yield path, current

    def _wait_s(self, path: str, pending: _Pending) -> float:
        if pending.held:
            return self.rules.held_s
        if (
            pending.complete
            and pending.closes <= 1
            and size_of(pending.signature)
            and not self.known.get(path)
        ):
            return self.rules.settle_s
        return self.rules.quiet_s


def _open_for_writing(path: str) -> bool:
    """Catches writers whose opening we missed. Linux tells only the file's owner, by refusing a lease."""
    if sys.platform != "linux":
        return False
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as file:
            if not os.major(os.fstat(file.fileno()).st_dev):
                return False  # Not a disk. NFS and SMB refuse leases with no writer at all.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # A broken lease's usual signal is fatal.
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
