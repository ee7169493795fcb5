"""Follows the store and the daemon on a thread, so that a big or busy store never delays a key."""

import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from textual.message import Message

from hearsay_engine.errors import HearsayError
from hearsay_engine.service.presence import Health, read_health
from hearsay_engine.store.store import Query, Store
from hearsay_tui.dashboard.own_daemon import last_words

_POLL_S = 0.1
_FIRST_SCREEN = 200  # A new order is painted before the whole list is read.
_LAUNCH_S = 5  # Our own daemon is started just before the screen.


@dataclass
class Listing(Message):
    query: Query
    ids: list[int]


@dataclass
class Totals(Message):
    counts: Counter[str]
    new_flags: list[str]


@dataclass
class Pulse(Message):
    health: Health | None
    trouble: str


class Feed(threading.Thread):
    def __init__(self, state_dir: Path, query: Query, post: Callable[[Message], object]) -> None:
        super().__init__(daemon=True)
        self._state_dir, self._query, self._post = state_dir, query, post
        self._wake = threading.Event()
        self._stopped = False
        self._shown: tuple[Query | None, int | None] = None, None
        self._newest_run: int | None = None

    def ask(self, query: Query) -> None:
        self._query = query
        self._wake.set()

    def stop(self) -> None:
        self._stopped = True
        self._wake.set()

    def run(self) -> None:
        last: tuple[Health | None, str] | None = None
        opened = time.time() - _LAUNCH_S
        with Store(self._state_dir) as store:
            while not self._stopped:
                self._wake.clear()
                started, health, trouble = time.monotonic(), None, ""
                try:
                    health = read_health(self._state_dir)
                    self._look(store)
                except (sqlite3.Error, HearsayError) as error:
                    trouble = f"Cannot read the store: {error}"
                own = " ".join(health.troubles) if health else last_words(self._state_dir, opened)
                pulse = health, trouble or own
                if pulse != last:
                    last = pulse
                    self._post(Pulse(*pulse))
                self._wake.wait(min(1, max(_POLL_S, 4 * (time.monotonic() - started))))

    def _look(self, store: Store) -> None:
        query, version = self._query, store.version()
        if (before := self._shown[0]) and query.sorting != before.sorting:
            self._post(Listing(query, store.ids(query, _FIRST_SCREEN)))  # The cursor goes to the top.
        if (query, version) != self._shown:
            self._post(Listing(query, store.ids(query)))
        if version != self._shown[1]:
            counts = store.counts()
            self._newest_run, flags = store.flagged_since(self._newest_run)
            self._post(Totals(counts, flags))
        self._shown = query, version
