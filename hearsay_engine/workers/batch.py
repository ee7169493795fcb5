"""Scores a list of files once, with no daemon and no store."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from functools import partial

from hearsay_engine.errors import HearsayError
from hearsay_engine.fusion import defaults
from hearsay_engine.report import Report
from hearsay_engine.walk import Ignored, files_under
from hearsay_engine.workers.jobs import Job, Setup
from hearsay_engine.workers.retry import GiveUp, after_error
from hearsay_engine.workers.scorers import open_scorer

_AHEAD = 2000  # Reports that may wait in memory behind a slow file.


def expand(paths: Iterable[str], ignored: Ignored) -> list[str]:
    """Each folder becomes the files under it. Anything else stays, to be scored or to fail.

    So does a folder that cannot be listed, at any depth.
    """
    files = []
    for path in paths:
        if os.path.isdir(path):
            errors: list[OSError] = []
            found = [entry.path for entry in files_under(path, ignored, links=True, on_error=errors.append)]
            files += sorted([*found, *(error.filename for error in errors)])
        else:
            files.append(path)
    return list(dict.fromkeys(files))


def score_files(
    setup: Setup,
    paths: Sequence[str],
    on_progress: Callable[[str, float | None], None],
    on_problem: Callable[[str], None],
) -> Iterator[Report]:
    """One report for each path, in order. `on_problem` is told, once, why the work is held up."""
    workers = setup.config.workers
    scorer = open_scorer(setup, min(workers, len(paths)))

    def score(index: int) -> Report:
        job = Job(paths[index], threads=max(1, workers // min(workers, len(paths) - index)))
        if cause := _closed_folder(job.path):
            return defaults.failure(job.path, cause, setup.model)
        crashes = 0
        while True:
            try:
                return scorer.score(job, partial(on_progress, job.path))
            except HearsayError as error:
                outcome = after_error(error, crashes, setup.config)
                if isinstance(outcome, GiveUp):
                    return defaults.failure(job.path, outcome.cause, setup.model)
                if outcome.trouble:  # A daemon waits for it to pass; here someone is at the keyboard.
                    raise
                crashes += outcome.crashed

    def result(future: Future[Report]) -> Report:
        told = None
        while wait([future], timeout=1).not_done:
            problem = scorer.problem
            if problem and problem != told:
                on_problem(problem)
            told = problem
        return future.result()

    if setup.config.cluster:
        scorer.start()
    # The scorer closes first, so that an interrupt does not wait for the files in hand.
    with ThreadPoolExecutor(scorer.capacity) as threads, closing(scorer):
        pending: deque[Future[Report]] = deque()
        for index in range(len(paths)):
            pending.append(threads.submit(score, index))
            if len(pending) > _AHEAD:
                yield result(pending.popleft())
        while pending:
            yield result(pending.popleft())


def _closed_folder(path: str) -> str | None:
    try:
        if os.path.isdir(path):
            os.scandir(path).close()
    except OSError as error:
        return f"The folder cannot be read: {error.strerror}."
    return None
