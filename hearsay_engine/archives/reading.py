"""Any archive's entries, under names that are safe and distinct, and a seekable copy of one."""

import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import IO

from hearsay_engine.archives.bundles import compressed_entries, tar_entries, zip_entries
from hearsay_engine.archives.entries import Budget, Entry, Unpacking
from hearsay_engine.archives.kinds import HEAD_BYTES, packing
from hearsay_engine.archives.mail import mail_entries
from hearsay_engine.archives.outlook import outlook_entries
from hearsay_engine.errors import AudioError

_IN_MEMORY_BYTES = 32 * 2**20
_READ_BYTES = HEAD_BYTES  # Small, because zipfile expands all of a read of LZMA at once.
_LONGEST_NAME = 500
_READERS = {"zip": zip_entries, "tar": tar_entries, "mail": mail_entries, "outlook": outlook_entries}


def entries(file: IO[bytes], name: str, budget: Budget) -> Iterator[Entry]:
    file.seek(0)
    how = packing(name, file.read(HEAD_BYTES))
    file.seek(0)
    if how is None:
        raise AudioError(f"{os.path.basename(name)} is not an archive or a mail.")
    taken: Counter[str] = Counter()
    with _as_damage("The mail" if how in ("mail", "outlook") else "The archive"):
        found = (
            _READERS[how](file, budget) if how in _READERS else compressed_entries(file, budget, how, name)
        )
        for entry in found:
            unique = safe = _safe(entry.name)
            stem, ending = os.path.splitext(safe)
            while taken[unique]:
                taken[safe] += 1
                unique = f"{stem} ({taken[safe]}){ending}"
            taken[unique] += 1
            yield replace(entry, name=unique)


def chunks(entry: Entry) -> Iterator[bytes]:
    with _as_damage("The packed file"), entry.open() as content:
        while chunk := content.read(_READ_BYTES):
            yield chunk


def unpacked(content: Iterator[bytes], limits: Unpacking) -> IO[bytes]:
    """Decoders seek, which compressed data cannot. The copy has no name, so no crash leaves it behind."""
    copy = tempfile.SpooledTemporaryFile(dir=limits.folder)  # noqa: SIM115
    folder = limits.folder
    try:
        for chunk in content:
            copy.write(chunk)
            if folder and copy.tell() > _IN_MEMORY_BYTES:
                with suppress(OSError):  # The state folder may be another user's.
                    os.makedirs(folder, 0o700, exist_ok=True)
                if os.access(folder, os.W_OK):
                    copy.rollover()
                folder = None
    except BaseException:
        copy.close()
        raise
    copy.seek(0)
    return copy


def _safe(name: str) -> str:
    """Only ever a label, but one that path functions leave alone and that cannot pass for nesting."""
    parts = re.split(r"[/\\]", re.sub("[\0\ud800-\udfff]", "\ufffd", name[-_LONGEST_NAME:]))
    return "/".join(part for part in parts if part not in ("", ".", "..")).replace("!/", "!_/") or "unnamed"


@contextmanager
def _as_damage(what: str) -> Iterator[None]:
    """The parsers raise nearly every built-in error on bad input."""
    try:
        yield
    except AudioError, MemoryError:
        raise
    except Exception as error:
        raise AudioError(
            f"{what} is cut short or damaged ({str(error)[:100] or type(error).__name__})."
        ) from error
