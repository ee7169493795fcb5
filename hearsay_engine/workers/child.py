"""A process of our own that answers questions down a pipe, and whose crash or hang costs one answer."""

import os
import resource
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from multiprocessing.connection import Connection, Pipe
from typing import Any

from hearsay_engine.errors import HearsayError, WorkerLostError

_EARLY: dict[str, Child] = {}


class Child:
    """Runs `module`, which calls `answer_parent`. `work` names it in errors: 'scoring'."""

    def __init__(self, module: str, work: str, environment: Mapping[str, str]) -> None:
        self._module, self._work, self._environment = module, work, environment
        self._process: subprocess.Popen[bytes] | None = None
        self._pipe: Connection

    @property
    def alive(self) -> bool:
        return bool(self._process and self._process.poll() is None)

    @contextmanager
    def head_start(self) -> Iterator[None]:
        """Starts the process now, for the next child of the same module to take over."""
        self.spawn()
        _EARLY[self._module] = self
        try:
            yield
        finally:
            if _EARLY.pop(self._module, None):
                self.kill()
                self._pipe.close()

    def spawn(self) -> None:
        if early := _EARLY.pop(self._module, None):
            self._process, self._pipe = early._process, early._pipe
            return
        self._pipe, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", self._module, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env={**os.environ, **self._environment},
            )

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def ask(
        self, message: object, patience_s: float, on_progress: Callable[[float | None], None] | None = None
    ) -> object:
        """A share or None is progress, and an error is raised. Anything else is the answer."""
        assert self._process
        try:
            self._pipe.send(message)
            while self._pipe.poll(patience_s):
                answer = self._pipe.recv()
                if isinstance(answer, HearsayError):
                    raise answer
                if not isinstance(answer, float | None):
                    return answer
                if on_progress:
                    on_progress(answer)
        except EOFError, OSError:
            code = self._process.wait()
            how = signal.strsignal(-code) if code < 0 else f"exit code {code}"
            raise WorkerLostError(f"the {self._work} process crashed ({how}).") from None
        raise WorkerLostError(f"the {self._work} process hung for {patience_s:g} s (limits.stall_s).")


def answer_parent(serve: Callable[[Connection], None]) -> None:
    """The child's whole life. An error that ends it is its last answer."""
    for ignored in (signal.SIGINT, signal.SIGHUP):  # These are for the parent to act on.
        signal.signal(ignored, signal.SIG_IGN)
    threading.Thread(target=_exit_when_orphaned, args=[os.getppid()], daemon=True).start()
    try:
        parent = Connection(int(sys.argv[1]))
        try:
            serve(parent)
        except HearsayError as error:
            parent.send(error)
    except EOFError, ConnectionError:
        os._exit(0)


def answer_each(parent: Connection, work: str, answer: Callable[[Any], object]) -> None:
    while True:
        question = parent.recv()
        try:
            parent.send(answer(question))
        except HearsayError as error:
            parent.send(error)
        except Exception as error:
            parent.send(WorkerLostError(f"the {work} process failed with {error!r}."))


def allow_memory(gigabytes: float) -> None:
    """Every child decodes files that nobody trusts."""
    resource.setrlimit(resource.RLIMIT_DATA, (int(gigabytes * 2**30),) * 2)


def _exit_when_orphaned(parent_pid: int) -> None:
    while os.getppid() == parent_pid:
        time.sleep(1)
    os._exit(1)
