"""Sends the same jobs to a Dask cluster whose workers see the files at the same paths."""

import logging
import os
import threading
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hearsay_engine.errors import ServiceError, WorkerLostError
from hearsay_engine.extras import needing
from hearsay_engine.report import Report
from hearsay_engine.settings.config import load_config
from hearsay_engine.workers.jobs import Job, OnProgress, Setup
from hearsay_engine.workers.pool import Pool

_RECOUNT_S = 2
_pools: dict[str, Pool] = {}
_pools_lock = threading.Lock()


class Cluster:
    def __init__(self, setup: Setup) -> None:
        with needing("cluster", "A cluster"):
            import distributed
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        self._dask: Any = distributed
        self._setup = setup
        self._lock = threading.Lock()
        self._client: Any = None
        self._threads = 0
        self._closed = threading.Event()

    @property
    def capacity(self) -> int:
        """Two jobs for each thread, so that none idles while a report travels."""
        return max(2, 2 * self._threads)

    @property
    def problem(self) -> str | None:
        address = self._setup.config.cluster
        if self._client is None:
            return None
        if self._client.status != "running":
            return f"Lost the cluster at {address}."
        if not self._threads:
            return f"The cluster at {address} has no workers. Files wait until one joins."
        return None

    def start(self) -> None:
        address = self._setup.config.cluster
        with self._lock:
            if self._client is None or self._client.status == "closed":
                try:
                    client = self._dask.Client(address, timeout=10, set_as_default=False)
                except (OSError, ValueError) as error:
                    raise ServiceError(f"Cannot reach the cluster at {address}: {error}") from error
                self._count(client)
                self._client = client
                threading.Thread(target=self._keep_counting, args=[client], daemon=True).start()

    def score(self, job: Job, on_progress: OnProgress | None = None) -> Report:
        self.start()
        sent = replace(job, path=os.path.abspath(job.path), threads=1)
        try:
            report: Report = self._client.submit(_score, self._setup, sent, pure=False).result()
        except self._dask.KilledWorker as error:
            raise WorkerLostError("the cluster's workers died while scoring it.") from error
        except (CancelledError, OSError, self._dask.client.ClosedClientError) as error:
            raise ServiceError(f"Lost the cluster at {self._setup.config.cluster}.") from error
        return replace(report, path=job.path)

    def close(self) -> None:
        self._closed.set()
        if self._client:
            self._client.close()

    def _count(self, client: Any) -> None:
        self._threads = client.scheduler_info().get("total_threads", 0)

    def _keep_counting(self, client: Any) -> None:
        """On a thread of its own, since a scheduler that hangs must not hold up the daemon."""
        while not self._closed.wait(_RECOUNT_S) and client.status != "closed":
            with suppress(OSError, RuntimeError, CancelledError):  # It closed in mid-question.
                self._count(client)


def _score(setup: Setup, job: Job) -> Report:
    """Runs on a Dask worker, in a pool of its own, under the same limits as at home."""
    from distributed import get_worker

    key = f"{setup.model} {setup.rules.digest} {setup.config.model_dump_json()}"
    with _pools_lock:
        if key not in _pools:
            _pools.clear()  # An unused pool's processes end when their pipes are collected.
            own = load_config().model_dump(include={"weights_dir", "device"})
            here = replace(setup, config=setup.config.model_copy(update=own))
            _pools[key] = Pool(here, get_worker().state.nthreads)
        pool = _pools[key]
    return pool.score(job)
