"""Local scoring processes, so that a crash or a hang costs one file."""

import os
import signal
import subprocess
import sys
from multiprocessing.connection import Connection, Pipe
from queue import LifoQueue

from hearsay_engine.errors import HearsayError, ModelError, ServiceError, WorkerLostError
from hearsay_engine.report import Report
from hearsay_engine.workers.jobs import Job, OnProgress, Setup

_START_S = 120
_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",  # The pool already has a process for each core.
    "OPENBLAS_NUM_THREADS": "1",
    # glibc would hand each clip's arrays back to the kernel, and fault them in again for the next.
    "MALLOC_TRIM_THRESHOLD_": str(64 * 2**20),
    "MALLOC_MMAP_THRESHOLD_": str(8 * 2**20),
}


class Worker:
    """Started on first use, and again after it dies."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._process: subprocess.Popen[bytes] | None = None
        self._pipe: Connection

    def start(self) -> None:
        if self._process and self._process.poll() is None:
            return
        self._pipe, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "hearsay_engine.workers.worker", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=os.environ | _ENVIRONMENT,
            )
        try:
            model = self._ask(self._setup, max(_START_S, self._setup.config.limits.stall_s))
        except HearsayError as error:
            self.kill()  # Not the fault of any file, so no file's attempts are used up.
            raise ModelError(f"Scoring cannot start: {error}") from error
        if model != self._setup.model:
            self.kill()
            raise ModelError(
                f"A worker has model {model} where {self._setup.model} was expected. "
                "Reload the daemon, or give every machine the same models."
            )

    def score(self, job: Job, on_progress: OnProgress | None) -> Report:
        self.start()
        try:
            report = self._ask(job, self._setup.config.limits.stall_s, on_progress)
        except WorkerLostError:
            self.kill()
            raise
        assert isinstance(report, Report)
        return report

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def _ask(self, message: object, patience_s: float, on_progress: OnProgress | None = None) -> object:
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
        except (EOFError, OSError):
            code = self._process.wait()
            how = signal.strsignal(-code) if code < 0 else f"exit code {code}"
            raise WorkerLostError(f"the scoring process crashed ({how}).") from None
        raise WorkerLostError(f"the scoring process hung for {patience_s:g} s (limits.stall_s).")


class Pool:
    problem = None  # Whatever stops a local process is raised.

    def __init__(self, setup: Setup, capacity: int) -> None:
        self.capacity = capacity
        self._closed = False
        self._workers = [Worker(setup) for _ in range(capacity)]
        self._idle: LifoQueue[Worker] = LifoQueue()  # Last in, so that a trickle needs one process.
        for worker in self._workers:
            self._idle.put(worker)

    def start(self) -> None:
        self._workers[-1].start()

    def score(self, job: Job, on_progress: OnProgress | None = None) -> Report:
        worker = self._idle.get()
        try:
            if self._closed:
                raise ServiceError("Scoring has been stopped.")
            return worker.score(job, on_progress)
        finally:
            self._idle.put(worker)

    def close(self) -> None:
        self._closed = True
        for worker in self._workers:
            worker.kill()
