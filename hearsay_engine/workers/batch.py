"""Scores a list of files once, with no daemon and no store."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial

from hearsay_engine.errors import WorkerLostError
from hearsay_engine.fusion import defaults
from hearsay_engine.report import Report
from hearsay_engine.walk import Ignored, files_under
from hearsay_engine.workers.jobs import Job, Setup
from hearsay_engine.workers.scorers import open_scorer

_AHEAD = 2000  # Reports that may wait in memory behind a slow file.


def expand(paths: Iterable[str], ignored: Ignored) -> list[str]:
    """Each folder becomes the files under it. Anything else stays, to be scored or to fail."""
    files = []
    for path in paths:
        if os.path.isdir(path):
            files += sorted(entry.path for entry in files_under(path, ignored, links=True))
        else:
            files.append(path)
    return list(dict.fromkeys(files))


def score_files(
    setup: Setup, paths: Sequence[str], on_progress: Callable[[str, float | None], None]
) -> Iterator[Report]:
    """One report for each path, in order."""
    workers, attempts = setup.config.workers, setup.config.limits.attempts
    scorer = open_scorer(setup, min(workers, len(paths)))

    def score(index: int) -> Report:
        job = Job(paths[index], threads=max(1, workers // min(workers, len(paths) - index)))
        for _ in range(attempts):
            try:
                return scorer.score(job, partial(on_progress, job.path))
            except WorkerLostError as error:
                cause = error.final(attempts)
        return defaults.failure(job.path, cause, setup.model)

    if setup.config.cluster:
        scorer.start()
    # The scorer closes first, so that an interrupt does not wait for the files in hand.
    with ThreadPoolExecutor(scorer.capacity) as threads, closing(scorer):
        pending: deque[Future[Report]] = deque()
        for index in range(len(paths)):
            pending.append(threads.submit(score, index))
            if len(pending) > _AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
