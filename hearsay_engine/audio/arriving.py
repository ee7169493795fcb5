"""Bytes that are still coming: a file that grows, or a stream. FFmpeg reads them once, in order."""

import io
import os
import struct
import time
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

import numpy as np

from hearsay_engine.audio.decode import planes_of, unit_floats
from hearsay_engine.errors import AudioError

_POLL_S = 0.1


class Arriving(io.RawIOBase):
    """`read` waits for at least a byte. FFmpeg calls it, so an error only ends it, and is kept."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._held = pieces, io.BytesIO()
        self.ended = self.has_header = False
        self.error: BaseException | None = None

    def peek(self, size: int) -> bytes:
        head = b""
        while len(head) < size and (more := self.read(size - len(head))):
            head += more
        self.unread(head)
        return head

    def unread(self, data: bytes) -> None:
        self._held = io.BytesIO(data + self._held.read())

    def read(self, size: int = -1) -> bytes:
        while not (data := self._held.read(size)) and not self.ended:
            try:
                self._held = io.BytesIO(next(self._pieces))
            except StopIteration:
                self.ended = True
            except BaseException as error:
                self.ended, self.error = True, error
        return data

    def drain(self) -> None:
        while self.read():
            pass
        if self.error:
            raise self.error

    def readable(self) -> bool:
        return True


def growth_of(file: IO[bytes], go_on: Callable[[bool], bool]) -> Iterator[bytes]:
    """All that is written to `file`, until it shrinks or `go_on`, told whether all is read, says no."""
    at, caught_up = 0, False
    while go_on(caught_up):
        piece = os.pread(file.fileno(), 2**15, at)
        at, caught_up = at + len(piece), not piece
        if piece:
            yield piece
        elif os.fstat(file.fileno()).st_size < at:
            return
        else:
            time.sleep(_POLL_S)


def as_bytes(chunks: Iterable[Any], rate_hz: int) -> Iterator[bytes]:
    """Bytes stay as they are. Arrays of samples become a WAV, so that they take the same path."""
    width = None
    for chunk in chunks:
        if isinstance(chunk, bytes | bytearray | memoryview):
            yield bytes(chunk)
        elif np.size(chunk):
            planes = planes_of(chunk, rate_hz, width)
            if width is None:
                width = len(planes)
                shape = 3, width, rate_hz, 4 * width * rate_hz, 4 * width, 32  # 3 is floats.
                yield struct.pack("<4si8sIHHIIHH4si", b"RIFF", -1, b"WAVEfmt ", 16, *shape, b"data", -1)
            if len(planes) != width:
                raise AudioError(f"A chunk has {len(planes)} channels, where the first had {width}.")
            yield unit_floats(planes).T.astype("<f4").tobytes()
