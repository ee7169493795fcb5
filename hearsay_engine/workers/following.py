"""The daemon's end of a process that follows live calls, and the messages between the two."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue

from hearsay_engine.report import Report
from hearsay_engine.workers.child import Child
from hearsay_engine.workers.jobs import Setup
from hearsay_engine.workers.pool import ENVIRONMENT, START_S


@dataclass(frozen=True)
class Follow:
    call: int
    path: str
    bytes_per_s: float
    measured: tuple[bytes, ...]


@dataclass(frozen=True)
class Stop:
    call: int


@dataclass(frozen=True)
class Update:
    call: int
    report: Report
    measured: bytes  # Since the last one.


@dataclass(frozen=True)
class Dropped:
    """It is a copy, cannot be decoded as it comes, or has ended."""

    call: int


@dataclass(frozen=True)
class Pulse:
    behind_s: dict[int, float]  # For each call, the time since all that was written had been heard.


class Follower(Child):
    """`on_news` is called from a thread of its own, and last with the cause of the process's end."""

    def __init__(self, setup: Setup, on_news: Callable[[Follower, Update | Dropped | str], None]) -> None:
        super().__init__("hearsay_engine.workers.follower", "live", ENVIRONMENT)
        self.setup, self._on_news = setup, on_news
        self.behind_s: dict[int, float] = {}
        self._outbox: SimpleQueue[Setup | Follow | Stop | None] = SimpleQueue()
        self._outbox.put(setup.for_workers())
        self.spawn()
        for work in (self._write, self._read):
            threading.Thread(target=work, daemon=True).start()

    def send(self, message: Follow | Stop) -> None:
        """Never waits, though the process may still be loading its models."""
        self._outbox.put(message)

    def _write(self) -> None:
        with suppress(OSError):
            while message := self._outbox.get():
                self._pipe.send(message)

    def _read(self) -> None:
        cause = "It hung."
        try:
            while self._pipe.poll(max(START_S, self.setup.config.limits.stall_s)):
                match news := self._pipe.recv():
                    case Pulse():
                        self.behind_s = news.behind_s
                    case Update() | Dropped():
                        self._on_news(self, news)
                    case _:
                        cause = str(news)
                        break
        except EOFError, OSError:
            cause = "It crashed."
        self.kill()
        self._outbox.put(None)
        self._on_news(self, cause)
