"""A process that follows growing files, each on a thread, and hears their windows in turn."""

import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import IO

from hearsay_engine.audio.arriving import Arriving, growth_of
from hearsay_engine.audio.decode import open_stream
from hearsay_engine.errors import AudioError, ModelError
from hearsay_engine.scoring.engine import Engine
from hearsay_engine.scoring.measured import Measured
from hearsay_engine.workers.child import answer_parent
from hearsay_engine.workers.following import Dropped, Follow, Pulse, Stop, Update
from hearsay_engine.workers.jobs import Setup
from hearsay_engine.workers.worker import limit_memory

_PULSE_S = 0.25


class _Turns:
    """First come, first served, so that a call that is catching up cannot starve the others."""

    def __init__(self) -> None:
        self._line: deque[object] = deque()
        self._moved = threading.Condition()
        self.taken_at: float | None = None

    @contextmanager
    def take(self) -> Iterator[None]:
        with self._moved:
            self._line.append(place := object())
            self._moved.wait_for(lambda: self._line[0] is place)
            self.taken_at = time.monotonic()
        try:
            yield
        finally:
            with self._moved:
                self._line.popleft()
                self.taken_at = None
                self._moved.notify_all()


class _Calls:
    def __init__(self, engine: Engine, parent: Connection) -> None:
        self._engine, self._parent = engine, parent
        self._sending = threading.Lock()
        self._turns = _Turns()
        self._caught_up_at: dict[int, float] = {}
        self._wanted: set[int] = set()

    def take(self, message: Follow | Stop) -> None:
        if isinstance(message, Stop):
            self._wanted.discard(message.call)
        else:
            self._wanted.add(message.call)
            threading.Thread(target=self._follow, args=[message], daemon=True).start()

    def pulse(self) -> None:
        now = time.monotonic()
        if now - (self._turns.taken_at or now) > self._engine.config.limits.stall_s:
            raise ModelError("It hung (limits.stall_s).")
        self._send(Pulse({call: now - at for call, at in self._caught_up_at.copy().items()}))

    def _follow(self, order: Follow) -> None:
        def go_on(caught_up: bool) -> bool:
            if caught_up:
                self._caught_up_at[order.call] = time.monotonic()
            return order.call in self._wanted

        flags, measured = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, Measured(order.measured)
        try:
            with suppress(AudioError, OSError), open(os.open(order.path, flags), "rb") as file:
                if _pace(file, order) <= self._engine.config.live.fastest:
                    go_on(True)
                    run, growing = (
                        self._engine.run(order.path, None, measured),
                        Arriving(growth_of(file, go_on)),
                    )
                    for report in run.follow(growing, order.path, self._turns.take):
                        self._send(Update(order.call, report, measured.take_new()))
        finally:
            self._wanted.discard(order.call)
            self._caught_up_at.pop(order.call, None)
            with suppress(OSError):
                self._send(Dropped(order.call))

    def _send(self, news: object) -> None:
        with self._sending:
            self._parent.send(news)


def _pace(file: IO[bytes], order: Follow) -> float:
    """Seconds of sound written in a second. A call's is 1, and a copy's far more."""
    with open_stream(file, order.path) as stream:
        return order.bytes_per_s * (stream.source.length_s or 0) / stream.source.size


def serve(parent: Connection) -> None:
    setup: Setup = parent.recv()
    calls = _Calls(engine := Engine(setup.config, setup.rules), parent)
    if engine.model != setup.model:
        raise ModelError("The models have changed. Reload the daemon.")
    limit_memory(setup.config)
    while True:
        while parent.poll(0):
            calls.take(parent.recv())
        calls.pulse()
        parent.poll(_PULSE_S)


if __name__ == "__main__":
    answer_parent(serve)
