"""What the API's routes share: the settings, and the store, which is only ever used off the event loop."""

import asyncio
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from hearsay_engine.store.store import Store
from hearsay_engine.workers.jobs import Setup

POLL_S = 0.2


class Desk:
    def __init__(self, setup: Setup) -> None:
        self.setup, self.closing = setup, False
        self.answers: Counter[int] = Counter()  # By status.
        self._quick, self._slow = ThreadPoolExecutor(2), ThreadPoolExecutor(2)
        self._own = threading.local()

    async def ask[T](self, question: Callable[[Store], T], *, slow: bool = False) -> T:
        """`slow` work, such as hashing an upload, has threads of its own."""
        lane = self._slow if slow else self._quick
        return await asyncio.get_running_loop().run_in_executor(lane, lambda: question(self._store()))

    async def wait_for(self, sightings: Sequence[int], wait_s: float) -> None:
        deadline = time.monotonic() + wait_s
        while time.monotonic() < deadline and not self.closing:
            entries = await self.ask(lambda store: store.entries(sightings))
            if all(entry.settled for entry in entries):
                return
            await asyncio.sleep(POLL_S)

    def _store(self) -> Store:
        if not hasattr(self._own, "store"):
            self._own.store = Store(self.setup.config.state_dir)
        store: Store = self._own.store
        store.follow_file()
        return store
