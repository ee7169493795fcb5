"""The lock that allows one daemon for each state folder, and the health that it publishes there."""

import fcntl
import json
import os
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from hearsay_engine.errors import ServiceError
from hearsay_engine.store.database import make_private

FILE_NAME = "daemon.json"
BEAT_S = 2.0
SILENT_S = 20.0  # A daemon that has not written for this long is stuck.
_RESERVED = 16_384  # Rewritten in place, so that a full disk can still be reported.


@dataclass
class Health:
    pid: int = 0
    beat: float = 0.0
    ready: bool = False
    inboxes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    settling: int = 0
    running: dict[str, float | None] = field(default_factory=dict)  # File id to the share done.
    per_minute: int = 0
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

    def __init__(self, state_dir: Path) -> None:
        file = state_dir / FILE_NAME
        try:
            make_private(file)
            self._descriptor = os.open(file, os.O_RDWR)
        except OSError as error:
            raise ServiceError(f"Cannot use {state_dir}: {error.strerror}.") from error
        for _ in range(20):  # A reader holds the lock for an instant while it looks.
            if _try_lock(self._descriptor, fcntl.LOCK_EX):
                break
            time.sleep(0.025)
        else:
            self.release()
            other = read_health(state_dir) or Health()
            raise ServiceError(
                f"Another daemon (pid {other.pid}) is already using {state_dir}. "
                "Stop it, or name another folder with --state."
            )
        self._last: tuple[float, Health | None] = 0.0, None
        self.publish(Health())

    def publish(self, health: Health) -> None:
        now = time.time()
        if health != self._last[1] or abs(now - self._last[0]) > BEAT_S:
            text = json.dumps(asdict(health) | {"pid": os.getpid(), "beat": now})
            os.pwrite(self._descriptor, f"{text}\n".encode().ljust(_RESERVED), 0)
            self._last = now, health

    def release(self) -> None:
        os.close(self._descriptor)


def read_health(state_dir: Path) -> Health | None:
    """None when no daemon is running."""
    try:
        with (state_dir / FILE_NAME).open("rb") as file:
            if _try_lock(file.fileno(), fcntl.LOCK_SH):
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


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
