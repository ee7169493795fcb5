"""Opens a recording by its path, whether it is a file or a member of one."""

import atexit
import os
import stat
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from io import BufferedReader
from typing import IO

from hearsay_engine.archives.entries import Budget, Entry, Unpacking
from hearsay_engine.archives.reading import chunks, entries, unpacked
from hearsay_engine.errors import AudioError

INSIDE = "!/"
_LINGER_S = 2.0


def open_regular(path: str | os.PathLike[str]) -> BufferedReader:
    """Open a file for reading, refusing pipes and devices, which could block for ever."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise AudioError("This is not a regular file.")
    return open(path, "rb")


def file_on_disk(path: str | os.PathLike[str]) -> str:
    """The archive that holds `path`, or else `path` itself. A folder's name may end in `!` too."""
    path = os.fspath(path)
    parts = path.split(INSIDE)
    if len(parts) == 1 or os.path.lexists(path):
        return path
    starts = (INSIDE.join(parts[:count]) for count in range(1, len(parts)))
    return next(filter(os.path.isfile, starts), path)


def open_recording(path: str | os.PathLike[str], limits: Unpacking | None = None) -> IO[bytes]:
    """A seekable file, for the caller to close. Raises `AudioError` or `OSError`."""
    path, outer = os.fspath(path), file_on_disk(path)
    if outer == path:
        return open_regular(path)
    return _recent.unpack(outer, path[len(outer + INSIDE) :].split(INSIDE), limits or Unpacking())


class _Index:
    """The entries of one archive, read no further than they are asked for."""

    def __init__(self, found: Iterator[Entry]) -> None:
        self._unread = found
        self._read: dict[str, Entry] = {}

    def find(self, name: str) -> Entry:
        while name not in self._read:
            if not (entry := next(self._unread, None)):
                raise AudioError(f"The archive holds no {name}.")
            self._read[entry.name] = entry
        return self._read[name]


class _Recent:
    """Keeps the last archive open for a moment, or each member would unpack all that lies before it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._files = ExitStack()
        self._indexes: list[_Index] = []
        self._key: object = None
        self._timer: threading.Timer | None = None

    def unpack(self, outer: str, names: list[str], limits: Unpacking) -> IO[bytes]:
        found = os.stat(outer)
        key = (outer, names[:-1], limits, found.st_ino, found.st_size, found.st_ctime_ns)
        with self._lock:
            if self._timer:
                self._timer.cancel()
            try:
                if key != self._key:
                    self.close()
                    self._open(outer, names[:-1], Budget(limits, found.st_size))
                    self._key = key
                copy = unpacked(chunks(self._indexes[-1].find(names[-1])), limits)
            except BaseException:
                self.close()
                raise
            self._timer = threading.Timer(_LINGER_S, self.close)
            self._timer.daemon = True
            self._timer.start()
            return copy

    def _open(self, outer: str, nested: list[str], budget: Budget) -> None:
        budget.check_nesting(1 + len(nested))
        file: IO[bytes] = self._files.enter_context(open_regular(outer))
        self._indexes = [_Index(entries(file, outer, budget))]
        for name in nested:
            file = self._files.enter_context(unpacked(chunks(self._indexes[-1].find(name)), budget.limits))
            self._indexes.append(_Index(entries(file, name, budget)))

    def close(self) -> None:
        with self._lock:
            self._key, self._indexes = None, []
            self._files.close()


_recent = _Recent()
atexit.register(_recent.close)
