"""A scoring process. It receives a setup, then jobs, and answers each with progress and a report."""

import ctypes
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from multiprocessing.connection import Connection

from hearsay_engine.errors import TooLongError, WorkerLostError
from hearsay_engine.report import Report
from hearsay_engine.scoring.engine import Engine
from hearsay_engine.scoring.measured import Measured
from hearsay_engine.settings.config import Config
from hearsay_engine.workers.child import allow_memory, answer_each, answer_parent
from hearsay_engine.workers.jobs import Job, Setup


def serve(parent: Connection) -> None:
    setup: Setup = parent.recv()
    engine = Engine(setup.config, setup.rules)
    limit_memory(setup.config)
    # Linux keeps a priority for each thread, and threads inherit it. Once lowered, it cannot be raised.
    lowly = ThreadPoolExecutor(1, initializer=os.nice, initargs=(10,))

    def answer(job: Job) -> Report:
        score = partial(
            engine.score,
            job.path,
            detectors=job.detectors,
            progress=partial(_progress, parent, job),
            threads=job.threads,
            found_at=job.found_at,
            measured=Measured(job.measured) if job.measured else None,
        )
        try:
            return lowly.submit(score).result() if job.yielding else score()
        except MemoryError:
            gigabytes = setup.config.limits.worker_gigabytes
            raise WorkerLostError(f"it needs over {gigabytes:g} GB (limits.worker_gigabytes).") from None

    parent.send(engine.model)
    answer_each(parent, "scoring", answer)


def limit_memory(config: Config) -> None:
    """For a process that has just loaded its models."""
    ctypes.CDLL(None).malloc_trim(0)  # The graphs as they were read are now holes in the heap.
    if config.device == "cpu":  # CUDA reserves far more address space than it uses.
        allow_memory(config.limits.worker_gigabytes)


def _progress(parent: Connection, job: Job, done_s: float, total_s: float | None) -> None:
    if job.longest_s and max(done_s, total_s or 0) > job.longest_s:
        raise TooLongError
    parent.send(min(1.0, done_s / total_s) if total_s else None)


if __name__ == "__main__":
    answer_parent(serve)
