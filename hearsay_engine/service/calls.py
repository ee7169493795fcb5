"""Follows the files that grow in the inboxes, and keeps their provisional reports in the store.

Nothing here gives a verdict. A call's file is scored like any other once it is complete, so whatever
goes wrong here loses only the early warning.
"""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count

from hearsay_engine.archives import kind_of
from hearsay_engine.report import Report
from hearsay_engine.service import looking
from hearsay_engine.service.inboxes import Inboxes
from hearsay_engine.service.intake import take
from hearsay_engine.service.recorder import Recorder
from hearsay_engine.store.own_log import tagged
from hearsay_engine.store.records import File
from hearsay_engine.store.store import Store
from hearsay_engine.workers.following import Dropped, Follow, Follower, Stop, Update
from hearsay_engine.workers.jobs import Setup

log = logging.getLogger("hearsay")

BEHIND_S = 3.0
CALLS_A_WORKER = 10
_FASTEST_BYTES_PER_S = 4e6  # No recorder writes more, so a copy is known without being opened.
_CALLS_BEFORE_ANOTHER = 3  # A process costs memory, so each takes this many before the next is started.
_LASTING_S = 5.0  # For how long calls must be behind, or turned away, before that is a problem.
_KEEP_S = 900.0  # An idle process, and the measurements of a call whose file never came to be scored.


@dataclass
class _Call:
    """A file that grows. It is being followed while it has a `follower`."""

    file: File
    bytes_per_s: float
    grew_at: float
    number: int = 0
    follower: Follower | None = None
    sighting_id: int | None = None
    tries: int = 0
    not_before: float = 0.0


@dataclass
class _Heard:
    setup: Setup
    batches: list[bytes] = field(default_factory=list)
    at: float = 0.0


class Calls:
    """`growing`, `ended` and `measured` are for any thread."""

    def __init__(self, store: Store, recorder: Recorder, inboxes: Inboxes) -> None:
        self._store, self._recorder, self._inboxes = store, recorder, inboxes
        self.setup: Setup
        self._lock = threading.RLock()
        self._calls: dict[str, _Call] = {}
        self._heard: dict[int | None, _Heard] = {}  # By inode, which outlasts a move.
        self._followers: dict[Follower, float] = {}  # Each with when it last had a call.
        self._numbers = count(1)
        self._coping_at = time.monotonic()
        self._failure: tuple[str, float] = "", 0.0
        self.followed, self.behind_s = 0, 0.0

    @property
    def problems(self) -> list[str]:
        now = time.monotonic()
        overload = (
            f"Live calls are past capacity: some are over {BEHIND_S:g} s behind, or beyond live.max_calls. "
            "Each still gets its verdict when it ends."
        )
        found = {overload: now > self._coping_at + _LASTING_S, self._failure[0]: now < self._failure[1]}
        return [problem for problem, holds in found.items() if holds]

    def growing(self, file: File, bytes_per_s: float) -> None:
        config = self.setup.config
        if not config.live.enabled or config.cluster or bytes_per_s > _FASTEST_BYTES_PER_S:
            return
        with suppress(OSError):
            if file.path in self._calls or kind_of(file.path) == "recording":
                with self._lock:
                    if (known := self._calls.get(file.path)) and known.file.inode != file.inode:
                        self.ended(file.path)
                    if not (call := self._calls.get(file.path)):
                        call = self._calls[file.path] = _Call(file, 0, 0)
                        self._recorder.post(partial(self._take_up, call))
                    call.bytes_per_s, call.grew_at = bytes_per_s, time.monotonic()

    def ended(self, path: str) -> None:
        with self._lock:
            if (call := self._calls.pop(path, None)) and call.follower:
                call.follower.send(Stop(call.number))

    def measured(self, inode: int | None, setup: Setup) -> tuple[bytes, ...]:
        """What need not be heard again of that file."""
        heard = self._heard.get(inode)
        return tuple(heard.batches) if heard and heard.setup is setup else ()

    def scored(self, inode: int | None) -> None:
        self._heard.pop(inode, None)

    def step(self) -> None:
        now, config = time.monotonic(), self.setup.config
        with self._lock:
            for call in list(self._calls.values()):
                if now > call.grew_at + config.watch.held_s + config.watch.quiet_s or not config.live.enabled:
                    self.ended(call.file.path)
            waiting = [call for call in self._calls.values() if not call.follower and now >= call.not_before]
            room = (config.live.max_calls or CALLS_A_WORKER * config.workers) - len(self._followed())
            for call in waiting[: max(0, room)]:
                self._start(call)
            followed = self._followed()
            self.followed = len(followed)
            lags = [call.follower.behind_s.get(call.number, 0) for call in followed if call.follower]
            self.behind_s = max(lags, default=0)
            if self.behind_s <= BEHIND_S and len(waiting) <= max(0, room):
                self._coping_at = now
            self._followers |= {call.follower: now for call in followed if call.follower}
            for follower, busy_at in list(self._followers.items()):
                if now > busy_at + (_KEEP_S if follower.setup is self.setup else 0):
                    del self._followers[follower]
                    follower.kill()
            for inode in [inode for inode, heard in self._heard.copy().items() if now > heard.at + _KEEP_S]:
                self.scored(inode)

    def close(self) -> None:
        with self._lock:
            followers, self._followers = self._followers, {}
        for follower in followers:
            follower.kill()

    def _followed(self, by: Follower | None = None) -> list[_Call]:
        return [call for call in self._calls.values() if call.follower and by in (None, call.follower)]

    def _start(self, call: _Call) -> None:
        loads = {each: len(self._followed(each)) for each in self._followers if each.setup is self.setup}
        follower = min(loads, key=loads.__getitem__, default=None)
        if not follower or (
            loads[follower] >= _CALLS_BEFORE_ANOTHER and len(loads) < self.setup.config.workers
        ):
            follower = Follower(self.setup, self._news)
            self._followers[follower] = time.monotonic()
        call.follower, call.number = follower, next(self._numbers)
        measured = self.measured(call.file.inode, self.setup)
        follower.send(Follow(call.number, call.file.path, call.bytes_per_s, measured))

    def _news(self, follower: Follower, news: Update | Dropped | str) -> None:
        """On the follower's thread."""
        with self._lock:
            calls = [c for c in self._followed(follower) if isinstance(news, str) or c.number == news.call]
            if isinstance(news, str) and follower in self._followers:
                del self._followers[follower]
                self._failure = f"A process that follows live calls has ended. {news}", time.monotonic() + 30
            for call in calls:
                if isinstance(news, Update):
                    self._keep(call, follower.setup, news.measured)
                    self._recorder.post(partial(self._write, call, follower.setup, news.report))
                else:  # Each wait is longer, since a copy stays a copy, and a crash may be this file's doing.
                    call.follower, call.sighting_id, call.tries = None, None, call.tries + 1
                    call.not_before = time.monotonic() + 2 ** min(call.tries, 12)

    def _keep(self, call: _Call, setup: Setup, batch: bytes) -> None:
        heard = self._heard.get(call.file.inode)
        if not heard or heard.setup is not setup:
            heard = self._heard[call.file.inode] = _Heard(setup, at=time.monotonic())
        heard.batches.append(batch)
        heard.at = time.monotonic()

    def _take_up(self, call: _Call) -> Callable[[], None] | None:
        """A call that was renamed keeps its row, even while it waits to be followed."""
        if (file := self._file_of(call)) and self._store.live.continued_by(file):
            self._place(file)
            return partial(self._inboxes.keep_track, file.path)
        return None

    def _file_of(self, call: _Call) -> File | None:
        """As it is now, unless it has ended or left."""
        with suppress(OSError):
            file = File.of(call.file.path, call.file.name, os.lstat(call.file.path), watched=True)
            if self._calls.get(file.path) is call and file.inode == call.file.inode:
                return file
        return None

    def _place(self, file: File) -> int:
        (sighting_id,) = take(self._store, self.setup, file, [looking.whole(file, None)])
        self._store.jobs.cancel_arrival(sighting_id)
        return sighting_id

    def _write(self, call: _Call, setup: Setup, report: Report) -> Callable[[], None] | None:
        store, path = self._store, call.file.path
        if not (file := self._file_of(call)):
            return partial(self.ended, path) if self._calls.get(path) is call else None
        if not call.sighting_id:
            sighting_id = self._place(file)
        elif store.live.continued_by(file) != (sighting_id := call.sighting_id):
            return partial(self._let_go, call)
        else:  # A sidecar may have come since.
            (found,) = looking.described(file, [looking.whole(file, None)], setup.config)
            store.sightings.describe(path, found.metadata)
        (entry,), alarm = store.entries([sighting_id]), False
        # A call that is taken up again is heard from its start, and its row must not go back.
        if (report.duration_s or 0) >= (entry.duration_s or 0):
            store.live.show(entry, file, replace(report, path=None))
            early = {name: rule for name, rule in self.setup.rules.triage.actions.items() if rule.provisional}
            names = [name for name, rule in early.items() if rule.is_for("synthetic", report.watched)]
            alarm = report.flagged and store.live.raise_alarm(entry, report, setup.rules.digest, names)

        def committed() -> None:
            call.sighting_id = sighting_id if call.follower else None
            self._inboxes.keep_track(path)
            if alarm:
                log.info("%s", tagged(f"flagged {entry.name}: {report.summary}", entry.recording_id))

        return committed

    def _let_go(self, call: _Call) -> None:
        """Its row was forgotten, and is not made again; or another call has been written over it."""
        with self._lock:
            if call.follower:
                call.follower.send(Stop(call.number))
            self.scored(call.file.inode)
            forgotten = not self._store.entries([call.sighting_id or 0])
            call.follower, call.sighting_id, call.not_before = None, None, float("inf") if forgotten else 0
