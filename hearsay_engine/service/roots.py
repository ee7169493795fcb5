"""Tells an inbox whose files were removed from one whose share is away."""

import os
from collections.abc import Callable, Mapping
from itertools import islice

from hearsay_engine.store.store import Root

_SAMPLE = 50


class Roots:
    """An inbox, and the file systems mounted inside it. `known` holds the files that should be there."""

    def __init__(
        self,
        inbox: str,
        stored: Mapping[str, Root],
        known: Mapping[str, str],
        save: Callable[[str, Root | None], None],
    ) -> None:
        self._inbox, self._known, self._save = inbox, known, save
        self._seen = {path: root for path, root in stored.items() if _under(path, inbox)}
        self._devices: set[int] = set()
        self.away: dict[str, str] = {}  # Each with its reason.

    def reason(self, path: str) -> str | None:
        """Why nothing can be known of `path` just now."""
        return next((reason for root, reason in self.away.items() if _under(path, root)), None)

    def check(self, *, lenient: bool = False) -> None:
        """`lenient` takes any folder with files in it as the right one."""
        reasons = {path: self._absence(path, lenient) for path in {self._inbox, *self._seen}}
        self.away = {path: reason for path, reason in reasons.items() if reason}

    def notice(self, path: str, device: int) -> None:
        """Take note of the file system that a file is on."""
        if device not in self._devices:
            self._devices.add(device)
            if _under(mount := _mount_of(os.path.dirname(path)), self._inbox):
                self._absence(mount, lenient=False)

    def _absence(self, path: str, lenient: bool) -> str | None:
        was = self._seen.get(path)
        try:
            now = Root(os.stat(path).st_ino % 2**63, _mount_of(path))
            with os.scandir(path) as entries:
                empty = next(entries, None) is None
        except OSError as error:
            if path == self._inbox or not isinstance(error, FileNotFoundError):
                return f"Cannot watch {path}: {error.strerror}. Waiting for it."
            if not os.path.isdir(self._inbox) or self._inbox in self.away:
                return None
            self._seen.pop(path, None)  # The mount point itself was removed.
            self._save(path, None)
            return None
        if was and was != now:
            files = list(islice((file for file in list(self._known) if _under(file, path)), _SAMPLE))
            taken_over = not empty and (lenient or not files or any(map(os.path.lexists, files)))
            if not os.path.ismount(was.mount) and not taken_over:
                return (
                    f"{was.mount} is not mounted, so {path} cannot be watched. Waiting for it. "
                    "If it is gone for good, put a file there and reload."
                )
            if empty and files:
                return (
                    f"{path} has been replaced by an empty folder. Waiting for its files, or for a new one."
                )
        if was != now:
            self._seen[path] = now
            self._save(path, now)
        return None


def _under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(os.path.join(folder, ""))


def _mount_of(folder: str) -> str:
    while not os.path.ismount(folder):
        folder = os.path.dirname(folder)
    return folder
