"""The open dashboards. A daemon that one of them started runs until the last has closed."""

import fcntl
import os
from pathlib import Path

from hearsay_engine.service.presence import try_lock
from hearsay_engine.store.database import make_private

FILE_NAME = "dashboards.lock"


class Audience:
    """Each dashboard holds the lock shared. The daemon takes it whole, and keeps it until it has ended."""

    def __init__(self, state_dir: Path) -> None:
        make_private(state_dir / FILE_NAME)
        self._descriptor = os.open(state_dir / FILE_NAME, os.O_RDWR)

    def join(self) -> None:
        """Waits for a daemon that is on its way out, so that the caller can start the next."""
        fcntl.flock(self._descriptor, fcntl.LOCK_SH)

    def is_empty(self) -> bool:
        return try_lock(self._descriptor, fcntl.LOCK_EX)

    def close(self) -> None:
        os.close(self._descriptor)
