"""Finds the files under a folder, leaving out what is never a recording."""

import fnmatch
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache


class Ignored:
    """Matches file and folder names against shell patterns, in any case."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._pattern = _any_of(tuple(patterns))

    def __call__(self, name: str) -> bool:
        return self._pattern.match(name) is not None


@cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)", re.IGNORECASE)


def files_under(
    root: str | os.PathLike[str],
    ignored: Ignored,
    *,
    links: bool = False,
    on_error: Callable[[OSError], None] | None = None,
) -> Iterator[os.DirEntry[str]]:
    """Regular files at any depth. Links to folders are never followed; links to files, if `links`.

    A folder that cannot be listed raises, unless `on_error` takes the error.
    """
    folders = [os.fspath(root)]
    while folders:
        try:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    if ignored(entry.name):
                        continue
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                    elif entry.is_file(follow_symlinks=False) or (links and _leads_to_file(entry)):
                        yield entry
        except OSError as error:
            if on_error is None:
                raise
            on_error(error)


def _leads_to_file(link: os.DirEntry[str]) -> bool:
    try:
        return link.is_file()
    except OSError:  # A loop, or a closed target. Its reader will say so; its neighbours must not be lost.
        return True
