"""Long jobs: spread over processes, and showing progress without knowing about terminals."""

import multiprocessing
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Protocol


class Track(Protocol):
    def __call__[T](self, items: Iterable[T], description: str, total: int, /) -> Iterable[T]: ...


def in_processes[T](
    work: Callable[[T], None],
    jobs: Sequence[T],
    workers: int,
    track: Track,
    description: str,
    start: Callable[[], None] | None = None,
) -> None:
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), start)
    try:
        for _ in track(pool.map(work, jobs, chunksize=4), description, len(jobs)):
            pass
    finally:
        pool.shutdown(cancel_futures=True)
