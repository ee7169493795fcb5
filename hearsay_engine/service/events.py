"""The kernel's events for one folder tree, kept coming whatever happens to the folder."""

import errno
import os
import time
from queue import SimpleQueue

from watchdog.events import FileSystemEvent, FileSystemEventHandler
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

_RETRY_S = 30


class Events(FileSystemEventHandler):
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self.queue: SimpleQueue[FileSystemEvent | None] = SimpleQueue()
        self.problem: str | None = None
        self.observer: BaseObserver | None = None
        self._identity: tuple[int, int] | None = None
        self._retry_at = 0.0

    def dispatch(self, event: FileSystemEvent) -> None:
        self.queue.put(event)

    def renew(self) -> bool:
        """Listen afresh if this is another folder than before, or the listening died. True if so."""
        try:
            status = os.stat(self._folder)
        except OSError:
            self._identity = None
            return False
        if observer := self.observer:
            dead = not all(thread.is_alive() for thread in (observer, *observer.emitters))
        else:
            dead = time.monotonic() >= self._retry_at
        if not dead and self._identity == (status.st_dev, status.st_ino):
            return False
        self._identity, self._retry_at = (status.st_dev, status.st_ino), time.monotonic() + _RETRY_S
        self.stop()
        observer = Observer()
        try:
            observer.schedule(self, self._folder, recursive=True)
            observer.start()
        except OSError as error:
            observer.stop()
            self.problem = self._explained(error)
        else:
            self.observer, self.problem = observer, None
        return True

    def stop(self) -> None:
        if self.observer:
            self.observer.stop()
            self.observer = None

    def _explained(self, error: OSError) -> str | None:
        limit = {errno.ENOSPC: "max_user_watches", errno.EMFILE: "max_user_instances"}.get(error.errno or 0)
        if not limit:  # The scan will meet the same fault, and name the folder that has it.
            return None
        return (
            f"No events come from {self._folder}, so only the scan finds its files, and later. "
            f"Raise the kernel's limit fs.inotify.{limit}."
        )
