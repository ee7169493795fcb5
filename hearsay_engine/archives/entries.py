"""What every archive reader yields, and the limits that it works under."""

import io
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import IO

from hearsay_engine.errors import AudioError, LimitError

# Sound hardly packs, so an archive that swells this much, to over this size, is a bomb.
_MOST_SWELLING, _SWELLING_FROM_BYTES = 200, 10**9
_INDEX_BYTES_PER_MEMBER = 1000


@dataclass(frozen=True)
class Unpacking:
    """`Config.unpacking` gives the user's. The defaults are for playing what was already scored."""

    max_members: int = 100_000
    max_nesting: int = 10
    max_gigabytes: float = 8
    max_mail_megabytes: float = 500
    worker_gigabytes: float = 4
    stall_s: float = 120
    ignore: tuple[str, ...] = ()
    folder: str | None = None  # Where a large member is unpacked, to a file with no name. None: in memory.


@dataclass(frozen=True)
class Entry:
    name: str
    open: Callable[[], IO[bytes]]
    metadata: dict[str, str] = field(default_factory=dict)


class Budget:
    """What one file on disk may still unpack to, with all that is nested in it."""

    def __init__(self, limits: Unpacking, packed_bytes: int) -> None:
        self.limits = limits
        self._swollen_bytes = max(_SWELLING_FROM_BYTES, _MOST_SWELLING * packed_bytes)
        self._members = self._bytes = 0

    def spend(self, members: int = 0, size: int = 0) -> None:
        self._members += members
        self._bytes += max(0, size)
        if self._members > self.limits.max_members:
            raise self.too_many()
        if self._bytes > self.limits.max_gigabytes * 1e9:
            raise LimitError(
                f"The archive unpacks to more than {self.limits.max_gigabytes:g} GB (limits.max_gigabytes)."
            )
        if self._bytes > self._swollen_bytes:
            raise LimitError(
                f"The archive unpacks to more than {_MOST_SWELLING} times its size, as no recordings do."
            )

    def too_many(self) -> LimitError:
        return LimitError(
            f"The archive holds more than {self.limits.max_members:,} files (limits.max_members)."
        )

    def check_nesting(self, depth: int) -> None:
        if depth > self.limits.max_nesting:
            raise LimitError(
                f"Archives are nested more than {self.limits.max_nesting} deep (limits.max_nesting)."
            )

    def check_mail(self, file: IO[bytes]) -> None:
        """Mail is parsed in memory."""
        if file.seek(0, os.SEEK_END) > self.limits.max_mail_megabytes * 1e6:
            raise AudioError(
                f"The mail is larger than {self.limits.max_mail_megabytes:g} MB (limits.max_mail_megabytes)."
            )
        file.seek(0)


class ShortReads(io.BufferedIOBase):
    """zipfile and tarfile read an index or a header whole, however large it claims to be.

    They seek before each read of a member, so what is read with no seek between is one of those.
    """

    def __init__(self, file: IO[bytes] | io.BufferedIOBase, budget: Budget) -> None:
        self._file, self._budget, self._unbroken = file, budget, 0

    def read(self, size: int | None = -1) -> bytes:
        self._unbroken += size or 0
        if self._unbroken > 2**20 + self._budget.limits.max_members * _INDEX_BYTES_PER_MEMBER:
            raise self._budget.too_many()
        return self._file.read(-1 if size is None else size)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._unbroken = 0
        return self._file.seek(offset, whence)

    def seekable(self) -> bool:
        return True
