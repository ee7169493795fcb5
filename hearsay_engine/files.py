"""Hashing, and writing files so that a crash leaves the old content or the new."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import IO, cast

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return digest_of(file)


def digest_of(file: IO[bytes]) -> str:
    """The SHA-256 of all of an open file."""
    file.seek(0)
    return hashlib.file_digest(cast(BufferedReader, file), "sha256").hexdigest()


def text_of(data: bytes) -> str:
    """In any of the encodings that editors and spreadsheets write."""
    import charset_normalizer

    return str(charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1).best() or "")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path` to write to; it takes the place of `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield draft
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
