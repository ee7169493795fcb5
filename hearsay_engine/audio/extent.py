"""A range of a file's bytes, as a file of its own."""

import io
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import IO, Any

Signature = tuple[bytes, int, re.Pattern[bytes]]  # A literal, its offset in a match, and the whole pattern.

_LONGEST_SIGNATURE = 64
_FIRST_READ, _LARGEST_READ = 2**14, 2**20


def signature(literal: bytes, pattern: bytes = b"", offset: int = 0) -> Signature:
    return literal, offset, re.compile(pattern or re.escape(literal), re.DOTALL)


@dataclass(frozen=True)
class Extent:
    """Offsets count from `start`. Several extents can read one file in turn."""

    file: IO[bytes]
    start: int
    size: int

    def read(self, at: int, count: int) -> bytes:
        if not 0 <= at < self.size:
            return b""
        self.file.seek(self.start + at)
        return self.file.read(min(count, self.size - at))

    def number(self, at: int, count: int = 4, *, big: bool = False) -> int:
        return int.from_bytes(self.read(at, count), "big" if big else "little")

    def after(self, at: int) -> Extent:
        return replace(self, start=self.start + at, size=max(0, self.size - at))

    def before(self, at: int) -> Extent:
        return replace(self, size=min(at, self.size))

    def blocks(self) -> Iterator[tuple[int, bytes]]:
        """Each overlaps the next by a signature's length. They start small, since parts can be."""
        at, count = 0, _FIRST_READ
        while at < self.size:
            yield at, self.read(at, count + _LONGEST_SIGNATURE)
            at, count = at + count, min(2 * count, _LARGEST_READ)

    def find(self, signatures: Sequence[Signature], accept: Callable[[int], bool] = lambda _: True) -> int:
        """The first match, or the size. Literals are sought first, at a hundred times a pattern's speed."""
        for at, block in self.blocks() if signatures else ():
            found = []
            for literal, offset, pattern in signatures:
                hit = offset - 1
                while (hit := block.find(literal, hit + 1)) >= 0:
                    if pattern.match(block, hit - offset) and accept(at + hit - offset):
                        found.append(at + hit - offset)
                        break
            if found:
                return min(found)
        return self.size

    def open(self, prefix: bytes = b"") -> Reader:
        return Reader(self, prefix)


class Reader(io.RawIOBase):
    """It has no name, so that FFmpeg is not swayed by one, and a position of its own."""

    def __init__(self, extent: Extent, prefix: bytes) -> None:
        self._extent, self._prefix, self._at = extent, prefix, 0

    def read(self, size: int = -1) -> bytes:
        size = len(self._prefix) + self._extent.size if size < 0 else size
        data = self._prefix[self._at : self._at + size]
        data += self._extent.read(self._at + len(data) - len(self._prefix), size - len(data))
        self._at += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        memoryview(buffer).cast("B")[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        target = offset + (0, self._at, len(self._prefix) + self._extent.size)[whence]
        if target < 0:  # A damaged header can point before the start.
            return -1
        self._at = target
        return target

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True
