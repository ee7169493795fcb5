"""Sends the same jobs to a Dask cluster whose workers see the files at the same paths."""

import logging
import os
import threading
import time
from concurrent.futures import CancelledError
from dataclasses import replace
from typing import Any

from hearsay_engine.errors import ServiceError, WorkerLostError
from hearsay_engine.report import Report
from hearsay_engine.settings.config import load_config
from hearsay_engine.workers.jobs import Job, OnProgress, Setup
from hearsay_engine.workers.pool import Pool

_RECOUNT_S = 10
_pools: dict[str, Pool] = {}
_pools_lock = threading.Lock()


class Cluster:
    def __init__(self, setup: Setup) -> None:
        try:
            import distributed
        except ImportError as error:
            raise ServiceError("A cluster needs Dask: install Hearsay's `cluster` extra.") from error
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        self._dask: Any = distributed
        self._setup = setup
        self._lock = threading.Lock()
        self._client: Any = None
        self._threads, self._counted = 0, 0.0

    @property
    def capacity(self) -> int:
        """Two jobs for each thread, so that none idles while a report travels."""
        if self._client and time.monotonic() - self._counted > _RECOUNT_S:
            self._counted = time.monotonic()
            if self._client.status == "running":
                self._threads = self._client.scheduler_info().get("total_threads", 0)
        return max(2, 2 * self._threads)

    def start(self) -> None:
        address = self._setup.config.cluster
        with self._lock:
            if self._client is None or self._client.status == "closed":
                try:
                    self._client = self._dask.Client(address, timeout=10, set_as_default=False)
                except (OSError, ValueError) as error:
                    raise ServiceError(f"Cannot reach the cluster at {address}: {error}") from error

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
        if self._client:
            self._client.close()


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
