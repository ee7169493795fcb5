"""Progress bars on standard error, where they cannot mix with reports."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from hearsay_engine.wording import counted

if TYPE_CHECKING:
    from hearsay_engine.store.store import Store


def track[T](items: Iterable[T], description: str, total: int, /) -> Iterable[T]:
    from tqdm import tqdm

    if not total:
        return items
    return tqdm(items, description, total, mininterval=0.2 if sys.stderr.isatty() else 30)


def say_waiting(store: Store, consequence: str = "") -> None:
    if queued := store.jobs.count():
        print(f"{counted(queued, 'job')} waiting or running{consequence}.", file=sys.stderr)


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """A function that rewrites one line, on a terminal only. An empty text clears it."""

    def show(text: str) -> None:
        if sys.stderr.isatty():
            print(f"\r\x1b[K{text[:70]}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        show("")
