"""Files that get no row: what is no recording, and what was forgotten. Only keyed hashes are kept."""

import hashlib
import os
from functools import cached_property
from typing import Literal

from hearsay_engine.store.database import Database
from hearsay_engine.store.records import File

Why = Literal["other", "forgotten"]


class Passed:
    def __init__(self, db: Database) -> None:
        self._db = db

    def why(self, file: File) -> Why | None:
        """Answers without the file being read, for as long as nothing at all has happened to it."""
        return self._why(self._key(file.path, file.signature))

    def remember(self, file: File, why: Why) -> None:
        self._add(self._key(file.path, file.signature), why)

    def drop(self, path: str, signature: str | None) -> None:
        """The file has gone. If it was forgotten, and comes back, its content will tell."""
        self._db.run("DELETE FROM passed WHERE key = ?", self._key(path, signature))

    def forgotten(self, file: File, path: str, sha256: str | None) -> bool:
        return any(map(self._why, self._content_keys(file, path, sha256)))

    def forget(self, file: File, path: str, sha256: str | None) -> None:
        """`path` is the file's own, or its member's."""
        for key in self._content_keys(file, path, sha256):
            self._add(key, "forgotten")
        if path == file.path:
            self.remember(file, "forgotten")

    def recall(self, file: File, path: str, sha256: str | None) -> None:
        """The user has asked for the file after all."""
        for key in (*self._content_keys(file, path, sha256), self._key(file.path, file.signature)):
            self._db.run("DELETE FROM passed WHERE key = ?", key)

    def _content_keys(self, file: File, path: str, sha256: str | None) -> list[bytes]:
        """The same bytes with the same time, at the same path or in the same inode: not a new copy."""
        mtime_ns = file.mtime_ns if path == file.path else None  # A member outlasts additions around it.
        return [self._key(sha256, mtime_ns, place) for place in (path, file.inode) if place]

    def _why(self, key: bytes) -> Why | None:
        why: Why | None = self._db.value("SELECT why FROM passed WHERE key = ?", key)
        return why

    def _add(self, key: bytes, why: Why) -> None:
        self._db.run("INSERT OR REPLACE INTO passed VALUES (?, ?)", key, why)

    def _key(self, *parts: object) -> bytes:
        text = os.fsencode("\0".join(map(str, parts)))
        return hashlib.blake2b(text, digest_size=16, key=self._salt).digest()

    @cached_property
    def _salt(self) -> bytes:
        return bytes(self._db.value("SELECT salt FROM store"))
