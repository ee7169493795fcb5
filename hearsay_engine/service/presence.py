"""The lock that allows one daemon for each state folder, and the health that it publishes there."""

import fcntl
import json
import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from hearsay_engine.errors import ServiceError
from hearsay_engine.store import database
from hearsay_engine.store.database import make_private

FILE_NAME = "daemon.json"
BEAT_S = 2.0
SILENT_S = 20.0  # A daemon that has not written for this long is stuck.
_RESERVED = 16_384  # Rewritten in place, so that a full disk can still be reported.
_REMAKE_S = 2.0  # A state folder that vanishes may be on its way back.

Starter = Literal["service", "dashboard", "hand"]


@dataclass
class Health:
    pid: int = 0
    started_by: Starter = "hand"
    beat: float = 0.0
    ready: bool = False
    inboxes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    settling: int = 0
    others: int = 0  # Files in the inboxes that are no recordings.
    running: dict[str, float | None] = field(default_factory=dict)  # Sighting to the share done.
    per_minute: int = 0
    live: int = 0  # Calls that are being followed,
    behind_s: int = 0  # and how far behind the furthest is.
    model: str = ""
    roles: dict[str, str] = field(default_factory=dict)
    unavailable: dict[str, str] = field(default_factory=dict)

    @property
    def troubles(self) -> list[str]:
        silent_s = time.time() - self.beat
        if self.ready and silent_s > SILENT_S:
            return [f"The daemon has not answered for {silent_s:.0f} s."]
        return self.problems


class Presence:
    """Held for as long as a daemon runs. The kernel releases it however the process ends."""

    def __init__(self, state_dir: Path, started_by: Starter = "hand") -> None:
        self._file, self._started_by = state_dir / FILE_NAME, started_by
        self._descriptor = self._lock()
        self._last: tuple[float, Health | None] = 0.0, None
        self._in_place_at = time.monotonic()
        self.publish(Health())

    def publish(self, health: Health) -> None:
        now = time.time()
        if self._renew() or health != self._last[1] or abs(now - self._last[0]) > BEAT_S:
            own = {"pid": os.getpid(), "started_by": self._started_by, "beat": now}
            os.pwrite(self._descriptor, f"{json.dumps(asdict(health) | own)}\n".encode().ljust(_RESERVED), 0)
            self._last = now, health

    def release(self) -> None:
        os.close(self._descriptor)

    def _renew(self) -> bool:
        """Lock afresh if the file was removed, since nobody could see a lock on it. True if so."""
        with suppress(OSError):
            if os.path.samestat(self._file.stat(), os.fstat(self._descriptor)):
                self._in_place_at = time.monotonic()
                return False
        if not self._file.parent.exists() and time.monotonic() < self._in_place_at + _REMAKE_S:
            return False
        former, self._descriptor = self._descriptor, self._lock()
        os.close(former)
        return True

    def _lock(self) -> int:
        state_dir = self._file.parent
        try:
            make_private(self._file)
            descriptor = os.open(self._file, os.O_RDWR)
        except OSError as error:
            raise ServiceError(f"Cannot use {state_dir}: {error.strerror}.") from error
        for _ in range(20):  # A reader holds the lock for an instant while it looks.
            if try_lock(descriptor, fcntl.LOCK_EX):
                return descriptor
            time.sleep(0.025)
        os.close(descriptor)
        raise ServiceError(
            f"Another daemon (pid {(read_health(state_dir) or Health()).pid}) is already using {state_dir}. "
            "Stop it, or name another folder with --state."
        )


def belongs_to_service(state_dir: Path) -> bool:
    """Whether systemd, or another user, runs the daemon for this folder. Nobody else should start one."""
    with suppress(OSError, ValueError):
        last = json.loads((state_dir / FILE_NAME).read_bytes().partition(b"\n")[0]).get("started_by")
        if last in ("service", "dashboard"):
            return bool(last == "service")
    owned = next(filter(os.path.exists, (state_dir / database.FILE_NAME, state_dir / FILE_NAME)), None)
    return bool(owned and owned.stat().st_uid != os.geteuid())


def read_health(state_dir: Path) -> Health | None:
    """None when no daemon is running."""
    try:
        with (state_dir / FILE_NAME).open("rb") as file:
            if try_lock(file.fileno(), fcntl.LOCK_SH):
                return None
            for _ in range(3):  # A read can cross a write.
                try:
                    file.seek(0)
                    return Health(**json.loads(file.readline()))
                except ValueError:
                    time.sleep(0.005)
            return Health()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ServiceError(
            f"Cannot read {state_dir}: {error.strerror}. Operators must be in the service's group."
        ) from error


def try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
