"""Brings what the daemon's threads find into the store, from one thread, in order."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from hearsay_engine.store.store import Store

# Runs inside a transaction, and again if that fails. What it gives runs once, after the commit.
Write = Callable[[], Callable[[], object] | None]

TICK_S = 0.2
_LONGEST_HOLD_S = 0.1  # So that readers get their turn during a flood.


class Recorder:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._posted: SimpleQueue[Write] = SimpleQueue()
        self._unrecorded: deque[Write] = deque()

    def post(self, write: Write) -> None:
        """For any thread."""
        self._posted.put(write)

    def wait(self, wait_s: float = TICK_S) -> None:
        """Until there is something to record."""
        self.gather(0 if self._unrecorded else wait_s)

    def gather(self, wait_s: float) -> None:
        """Until something new is posted."""
        with suppress(Empty):
            self._unrecorded.append(self._posted.get(timeout=wait_s))
            while True:
                self._unrecorded.append(self._posted.get_nowait())

    def record(self) -> None:
        """Nothing is dropped when this raises."""
        if not self._unrecorded:
            return
        sequels = []
        with self._store.db.transaction():
            deadline = time.monotonic() + _LONGEST_HOLD_S
            for write in self._unrecorded:
                sequels.append(write())
                if time.monotonic() > deadline:
                    break
        for sequel in sequels:
            self._unrecorded.popleft()
            if sequel:
                sequel()
