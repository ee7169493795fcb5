"""Follows the store and the daemon on a thread, so that a big or busy store never delays a key."""

import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from textual.message import Message

from hearsay_engine.errors import HearsayError
from hearsay_engine.service.presence import Health, belongs_to_service, read_health
from hearsay_engine.store.records import Query
from hearsay_engine.store.store import Store
from hearsay_tui.dashboard.own_daemon import last_words

_POLL_S = 0.1
_FIRST_SCREEN = 200  # A new view is painted before the whole list is read.
_REST = 4  # Times as long as the last look took, so that a big store is mostly free for the daemon.
_LAUNCH_S = 5  # Our own daemon is started just before the screen.


@dataclass
class Listing(Message):
    query: Query
    ids: list[int]
    whole: bool


@dataclass
class Totals(Message):
    counts: Counter[str]
    new_flags: list[str]


@dataclass
class Pulse(Message):
    health: Health | None
    trouble: str
    service: bool = False  # The daemon that is down is not one that a dashboard may start.


class Feed(threading.Thread):
    def __init__(self, state_dir: Path, query: Query, post: Callable[[Message], object]) -> None:
        super().__init__(daemon=True)
        self._state_dir, self._query, self._post = state_dir, query, post
        self._wake = threading.Event()
        self._stopped = False
        self._shown: tuple[Query | None, int | None] = None, None
        self._newest: tuple[int, int] | None = None
        self._lock = threading.Lock()
        self._listing: Store | None = None

    def ask(self, query: Query) -> None:
        self._query = query
        self._wake.set()
        with self._lock:
            if self._listing:
                self._listing.interrupt()

    def stop(self) -> None:
        self._stopped = True
        self.ask(self._query)

    def run(self) -> None:
        last: tuple[Health | None, str, bool] | None = None
        opened, store, rested = time.time() - _LAUNCH_S, None, 0.0
        with ExitStack() as stack:
            while not self._stopped:
                self._wake.clear()
                started, health, trouble = time.monotonic(), None, ""
                try:
                    health = read_health(self._state_dir)
                    store = store or stack.enter_context(Store(self._state_dir))
                    if started >= rested or self._query != self._shown[0]:
                        self._look(store)
                        rested = time.monotonic() + _REST * (time.monotonic() - started)
                except (sqlite3.Error, HearsayError) as error:
                    trouble = f"Cannot read the store: {error}"
                own = " ".join(health.troubles) if health else last_words(self._state_dir, opened)
                pulse = health, trouble or own, not health and belongs_to_service(self._state_dir)
                if pulse != last:
                    last = pulse
                    self._post(Pulse(*pulse))
                self._wake.wait(_POLL_S)

    def _look(self, store: Store) -> None:
        if store.follow_file():
            self._shown, self._newest = (None, None), None
        query, version = self._query, store.version()
        if (query, version) == self._shown:
            return
        if version != self._shown[1]:
            counts = store.counts()
            counts["queued"] = store.jobs.count()
            self._newest, flags = store.flagged_since(self._newest)
            self._post(Totals(counts, flags))
        self._listing = store  # The next question interrupts this one.
        try:
            new = query != self._shown[0]
            self._shown = None, version
            ids = store.ids(query, _FIRST_SCREEN if new else None)
            if new and len(ids) == _FIRST_SCREEN:
                self._post(Listing(query, ids, whole=False))
                ids = store.ids(query)
            self._post(Listing(query, ids, whole=True))
            self._shown = query, version
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_INTERRUPT:
                raise
        finally:
            with self._lock:
                self._listing = None
