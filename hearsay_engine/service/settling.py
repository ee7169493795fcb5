"""Decides when a file has finished arriving."""

import fcntl
import os
import signal
import stat
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass

from hearsay_engine.settings.config import Watch
from hearsay_engine.store.job_queue import signature


@dataclass
class _Pending:
    changed_at: float
    signature: str | None = None
    held: bool = False  # A writer has it open.
    complete: bool = False  # It was closed or moved in, which is how arrivals normally end.
    closes: int = 0


class Settling:
    """Any write restarts a file's wait. How long the wait is depends on what is known of the writer."""

    def __init__(self, rules: Watch, known: dict[str, str | None]) -> None:
        self._rules = rules
        self.known = known  # The signature with which each file was last handed on.
        self._pending: dict[str, _Pending] = {}
        self._open: set[str] = set()

    def __len__(self) -> int:
        return len(self._pending)

    def event(self, kind: str, path: str) -> None:
        """Take one of watchdog's event types. Opening and reading a file start nothing."""
        if kind == "opened":
            self._open.add(path)
            if (pending := self._pending.get(path)) and not pending.closes and not _size(pending.signature):
                pending.held = True  # Just created, by a writer that has nothing to write yet.
            return
        if kind != "modified":
            self._open.discard(path)
        if kind == "deleted":
            self._pending.pop(path, None)
            self.known.pop(path, None)
        elif kind != "closed_no_write":
            now = _look(path)
            pending = self._pending.setdefault(path, _Pending(0, self.known.get(path) or now))
            if kind == "modified":  # Also sent for a change of times or mode, with nothing open.
                pending.held |= path in self._open or _size(now) != _size(pending.signature)
            else:
                pending.held, pending.complete = False, True
                pending.closes += kind == "closed"
            pending.changed_at, pending.signature = time.monotonic(), now

    def seen(self, path: str, status: os.stat_result) -> None:
        """Take a file that a scan found new or changed."""
        if path not in self._pending:
            # A share's clock may differ from ours, so even an old-looking file is watched briefly.
            old = time.time() - status.st_ctime > self._rules.held_s
            head_start = max(0, self._rules.quiet_s - 2 * self._rules.settle_s) if old else 0
            self._pending[path] = _Pending(time.monotonic() - head_start, signature(status))

    def settled(self) -> Iterator[tuple[str, str]]:
        """The path and signature of each new or changed file whose wait is over."""
        now = time.monotonic()
        for path in [
            p for p, file in self._pending.items() if now - file.changed_at >= self._wait_s(p, file)
        ]:
            pending, current = self._pending[path], _look(path)
            if current and current != pending.signature:
                pending.changed_at, pending.signature, pending.complete = now, current, False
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
            return self._rules.held_s
        if pending.complete and pending.closes <= 1 and _size(pending.signature) and path not in self.known:
            return self._rules.settle_s
        return self._rules.quiet_s


def _look(path: str) -> str | None:
    """None for anything but a regular file: links are not followed, and pipes not opened."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return signature(status) if stat.S_ISREG(status.st_mode) else None


def _size(seen: str | None) -> int:
    return int((seen or "0").partition(":")[0])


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
