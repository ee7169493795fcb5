"""Scores a list of files once, with no daemon and no store."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from functools import cache, partial

from hearsay_engine.archives import INSIDE, Member, file_on_disk, kind_of, list_members
from hearsay_engine.archives.listing import NO_RECORDINGS
from hearsay_engine.errors import HearsayError
from hearsay_engine.fusion import defaults
from hearsay_engine.report import Report
from hearsay_engine.settings.config import Config
from hearsay_engine.walk import Ignored, files_under
from hearsay_engine.workers.jobs import Job, Setup
from hearsay_engine.workers.retry import GiveUp, after_error
from hearsay_engine.workers.scorers import open_scorer

_AHEAD = 2000  # Reports that may wait in memory behind a slow file.


def expand(paths: Iterable[str], config: Config) -> list[Member]:
    """Folders, archives and mail become the recordings in them. Anything else stays, to be scored or to fail.

    So does a folder that cannot be listed, at any depth.
    """
    found: list[Member] = []
    members = cache(partial(list_members, limits=config.unpacking))
    for path in paths:
        if os.path.isdir(path):
            errors: list[OSError] = []
            files = files_under(path, Ignored(config.watch.ignore), links=True, on_error=errors.append)
            for file in sorted([*(entry.path for entry in files), *(error.filename for error in errors)]):
                found += _recordings(file, members, named=False)
        else:
            found += _recordings(path, members, named=True)
    return list({member.path: member for member in found}.values())


def _recordings(path: str, members: Callable[[str], list[Member]], *, named: bool) -> list[Member]:
    """What holds no recording is passed over, unless it was asked for by name."""
    if cause := _closed_folder(path):
        return [Member(path, problem=cause)]
    try:
        if (outer := file_on_disk(path)) != path:
            inside = members(outer)
            return [m for m in inside if (m.path + INSIDE).startswith(path + INSIDE)] or [Member(path)]
        kind = kind_of(path)
        if kind == "archive":
            return members(path) or ([Member(path, problem=NO_RECORDINGS)] if named else [])
    except OSError:
        return [Member(path)]  # Scoring meets the same error, and words it.
    return [Member(path)] if named or kind == "recording" else []


def score_files(
    setup: Setup,
    files: Sequence[Member],
    on_progress: Callable[[str, float | None], None],
    on_problem: Callable[[str], None],
) -> Iterator[Report]:
    """One report for each file, in order. `on_problem` is told, once, why the work is held up."""
    workers = setup.config.workers
    scorer = open_scorer(setup, min(workers, len(files)))

    def score(index: int) -> Report:
        return replace(attempt(index), metadata=files[index].metadata)

    def attempt(index: int) -> Report:
        job = Job(files[index].path, threads=max(1, workers // min(workers, len(files) - index)))
        if cause := files[index].problem:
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
        for index in range(len(files)):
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
