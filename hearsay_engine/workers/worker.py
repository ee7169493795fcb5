"""A scoring process. It receives a setup, then jobs, and answers each with progress and a report."""

import ctypes
import os
import resource
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from multiprocessing.connection import Connection

from hearsay_engine.errors import HearsayError, TooLongError, WorkerLostError
from hearsay_engine.scoring.engine import Engine
from hearsay_engine.scoring.measured import Measured
from hearsay_engine.settings.config import Config
from hearsay_engine.workers.child import answer_parent
from hearsay_engine.workers.jobs import Job, Setup


def serve(parent: Connection) -> None:
    setup: Setup = parent.recv()
    gigabytes = setup.config.limits.worker_gigabytes
    try:
        engine = Engine(setup.config, setup.rules)
    except HearsayError as error:
        parent.send(error)
        return
    limit_memory(setup.config)
    # Linux keeps a priority for each thread, and threads inherit it. Once lowered, it cannot be raised.
    lowly = ThreadPoolExecutor(1, initializer=os.nice, initargs=(10,))
    parent.send(engine.model)
    while True:
        job: Job = parent.recv()
        try:
            score = partial(
                engine.score,
                job.path,
                detectors=job.detectors,
                progress=partial(_progress, parent, job),
                threads=job.threads,
                found_at=job.found_at,
                measured=Measured(job.measured) if job.measured else None,
            )
            parent.send(lowly.submit(score).result() if job.yielding else score())
        except TooLongError as error:
            parent.send(error)
        except MemoryError:
            parent.send(WorkerLostError(f"it needs over {gigabytes:g} GB (limits.worker_gigabytes)."))
        except Exception as error:
            parent.send(WorkerLostError(f"the scoring process failed with {error!r}."))


def limit_memory(config: Config) -> None:
    """For a process that has just loaded its models."""
    ctypes.CDLL(None).malloc_trim(0)  # The graphs as they were read are now holes in the heap.
    if config.device == "cpu":  # CUDA reserves far more address space than it uses.
        resource.setrlimit(resource.RLIMIT_DATA, (int(config.limits.worker_gigabytes * 2**30),) * 2)


def _progress(parent: Connection, job: Job, done_s: float, total_s: float | None) -> None:
    if job.longest_s and max(done_s, total_s or 0) > job.longest_s:
        raise TooLongError
    parent.send(min(1.0, done_s / total_s) if total_s else None)


if __name__ == "__main__":
    answer_parent(serve)
