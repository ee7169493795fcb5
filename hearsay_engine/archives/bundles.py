"""Zip and tar archives, and single compressed files."""

import bz2
import copy
import gzip
import io
import lzma
import os
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import IO, cast

from hearsay_engine.archives.entries import Budget, Entry, ShortReads
from hearsay_engine.archives.kinds import HEAD_BYTES, Packing, packing
from hearsay_engine.errors import AudioError

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_DECOMPRESSORS: dict[Packing, Callable[[IO[bytes]], io.BufferedIOBase]] = {
    "gzip": lambda file: gzip.GzipFile(fileobj=file, mode="rb"),
    "bzip2": bz2.BZ2File,
    "xz": lzma.LZMAFile,
    # Only on use: a Python that was built without libzstd must still score everything else.
    "zstd": lambda file: import_module("compression.zstd").ZstdFile(file),
}
# zipfile expands all of a read of these at once, and 50 bytes of bzip2 can hold 45 MB.
_READ_APART: dict[int, Packing] = {zipfile.ZIP_BZIP2: "bzip2", zipfile.ZIP_ZSTANDARD: "zstd"}


def zip_entries(file: IO[bytes], budget: Budget) -> Iterator[Entry]:
    archive = zipfile.ZipFile(ShortReads(file, budget))
    budget.spend(len(archive.filelist), sum(info.file_size for info in archive.filelist))
    for info in archive.filelist:
        if info.filename.endswith("/") or stat.S_ISLNK(info.external_attr >> 16):
            continue
        name = info.filename
        if not info.flag_bits & _UTF8_NAME:
            with suppress(UnicodeError):  # macOS writes UTF-8 and does not say so.
                name = name.encode("cp437").decode()
        yield Entry(name, partial(_open_zipped, archive, info))


def _open_zipped(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    if info.flag_bits & _ENCRYPTED:
        raise AudioError("The archive is locked with a password. Unpack it, and add the recordings.")
    if how := _READ_APART.get(info.compress_type):
        packed = copy.copy(info)
        packed.compress_type, packed.file_size = zipfile.ZIP_STORED, info.compress_size
        del packed.CRC
        return cast(IO[bytes], _Sized(_DECOMPRESSORS[how](archive.open(packed)), info.file_size))
    try:
        return archive.open(info)
    except NotImplementedError:
        method = getattr(zipfile, "compressor_names", {}).get(info.compress_type, "an unknown method")
        raise AudioError(f"It is packed with {method}. Unpack the archive, and add the recordings.") from None


class _Sized(io.BufferedIOBase):
    """No more than the index promised, which is what the budget was charged."""

    def __init__(self, file: io.BufferedIOBase, size: int) -> None:
        self._file, self._size = file, size

    def read(self, size: int | None = -1) -> bytes:
        data = self._file.read(size)
        if self._file.tell() > self._size:
            raise zipfile.BadZipFile("it is larger than the index says")
        return data


def tar_entries(file: IO[bytes] | io.BufferedIOBase, budget: Budget) -> Iterator[Entry]:
    archive = tarfile.TarFile(fileobj=ShortReads(file, budget))
    while info := archive.next():
        budget.spend(1, max(info.size, archive.offset - info.offset))
        if info.isfile():
            yield Entry(info.name, partial(tarfile.ExFileObject, archive, info))
    # tarfile takes a damaged or missing header for the end, which is a block of zeros.
    file.seek(archive.offset)
    if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise tarfile.ReadError("its end is missing")


def compressed_entries(file: IO[bytes], budget: Budget, how: Packing, name: str) -> Iterator[Entry]:
    """A compressed tar archive, or one compressed file such as `call.wav.gz`."""

    def from_the_start() -> io.BufferedIOBase:
        file.seek(0)
        return _DECOMPRESSORS[how](file)

    if packing("", from_the_start().read(HEAD_BYTES)) == "tar":
        yield from tar_entries(from_the_start(), budget)
        return
    with from_the_start() as content:
        while chunk := content.read(2**20):
            budget.spend(size=len(chunk))
    budget.spend(1)
    yield Entry(os.path.splitext(os.path.basename(name))[0], lambda: cast(IO[bytes], from_the_start()))
