"""Local scoring processes, so that a crash or a hang costs one file."""

from contextlib import AbstractContextManager
from queue import LifoQueue
from typing import TYPE_CHECKING

from hearsay_engine.errors import HearsayError, ModelError, ServiceError, WorkerLostError
from hearsay_engine.report import Report
from hearsay_engine.workers.child import Child

if TYPE_CHECKING:  # The settings take long to import, and `head_start` comes before them.
    from hearsay_engine.workers.jobs import Job, OnProgress, Setup

START_S = 120
ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",  # The pool already has a process for each core.
    "OPENBLAS_NUM_THREADS": "1",
    # glibc would hand each clip's arrays back to the kernel, and fault them in again for the next.
    "MALLOC_TRIM_THRESHOLD_": str(64 * 2**20),
    "MALLOC_MMAP_THRESHOLD_": str(8 * 2**20),
    "MALLOC_ARENA_MAX": "1",  # What one thread has freed, another can use.
    "PYDANTIC_DISABLE_PLUGINS": "1",  # It would read every installed package's metadata at start.
}
_KIND = "hearsay_engine.workers.worker", "scoring", ENVIRONMENT


def head_start() -> AbstractContextManager[None]:
    """Lets the first worker import its libraries while this process imports its own."""
    return Child(*_KIND).head_start()


class Worker(Child):
    """Started on first use, and again after it dies."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(*_KIND)
        self._setup = setup

    def start(self) -> None:
        if self.alive:
            return
        self.spawn()
        try:
            model = self.ask(self._setup, max(START_S, self._setup.config.limits.stall_s))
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
        # A job that gives way to live calls may get only a tenth of a core.
        patience_s = self._setup.config.limits.stall_s * (10 if job.yielding else 1)
        try:
            report = self.ask(job, patience_s, on_progress)
        except WorkerLostError:
            self.kill()
            raise
        assert isinstance(report, Report)
        return report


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
