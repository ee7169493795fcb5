"""Reads single tensors from a published safetensors file, on disk or on Hugging Face, by byte range."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from hearsay_engine.errors import ModelError
from hearsay_engine.files import replacing
from hearsay_engine.models import hub

FILE = "model.safetensors"
_CONNECTIONS = 6
_LARGEST_HEADER = 10**8  # The format's own limit.
_WRAPPERS = ("model.", "wav2vec2_bert.")  # A model saved with a head keeps its encoder under these.
_TYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}


class Checkpoint:
    """`read` gives the bytes from a start to an end. With `parts`, what `fetch` gets is kept there."""

    def __init__(self, read: Callable[[int, int], bytes], parts: Path | None = None) -> None:
        self._read, self._parts = read, parts
        size = int.from_bytes(read(0, 8), "little")
        try:
            header = json.loads(read(8, 8 + min(size, _LARGEST_HEADER)))
        except ValueError as error:
            raise ModelError(f"Its {FILE} is not a safetensors file.") from error
        self._start = 8 + size
        self._entries = {_unwrapped(name): entry for name, entry in header.items()}

    @classmethod
    def in_folder(cls, folder: Path) -> Checkpoint:
        def read(start: int, end: int) -> bytes:
            with (folder / FILE).open("rb") as file:
                file.seek(start)
                return file.read(end - start)

        return cls(read)

    @classmethod
    def on_hub(cls, name: str, revision: str, parts: Path) -> Checkpoint:
        return cls(partial(hub.read_range, name, revision, FILE), parts)

    def named(self, *prefixes: str) -> list[str]:
        return sorted(name for name in self._entries if name.startswith(prefixes))

    def fetch(self, names: Iterable[str]) -> None:
        """Download what an earlier, interrupted try did not."""
        parts = {part: name for name in names if (part := self._part(name))}
        sizes = {part: end - start for part, name in parts.items() for start, end in [self._range(name)]}
        missing = [part for part in parts if not part.exists()]
        if not missing:
            return
        total, left = sum(sizes.values()), sum(sizes[part] for part in missing)
        pool = ThreadPoolExecutor(_CONNECTIONS)

        def save(part: Path) -> int:
            with replacing(part) as draft:
                return draft.write_bytes(self._read(*self._range(parts[part])))

        try:
            with tqdm(total=total, initial=total - left, unit="B", unit_scale=True, mininterval=0.5) as bar:
                for size in pool.map(save, missing):
                    bar.update(size)
        finally:
            pool.shutdown(cancel_futures=True)

    def discard(self) -> None:
        """Remove what was downloaded."""
        if self._parts:
            shutil.rmtree(self._parts, ignore_errors=True)

    def digest(self, names: Iterable[str]) -> str:
        """The SHA-256 of these tensors' names, types, shapes and bytes."""
        digest = hashlib.sha256()
        for name in names:
            digest.update(f"{name} {self._entries[name]['dtype']} {self._entries[name]['shape']}".encode())
            digest.update(self._bytes(name))
        return digest.hexdigest()

    def tensor(self, name: str) -> NDArray[np.float32]:
        entry = self._entries.get(name)
        if entry is None or entry["dtype"] not in _TYPES:
            raise ModelError(f"Its {FILE} has no floating-point tensor {name}.")
        values = np.frombuffer(self._bytes(name), _TYPES[entry["dtype"]]).reshape(entry["shape"])
        if entry["dtype"] == "BF16":  # The upper half of a float32.
            values = (values.astype("<u4") << 16).view("<f4")
        return values.astype(np.float32, copy=False)

    def _bytes(self, name: str) -> bytes:
        start, end = self._range(name)
        part = self._part(name)
        content = part.read_bytes() if part and part.exists() else self._read(start, end)
        if len(content) != end - start:
            raise ModelError(f"Its {FILE} is cut short.")
        return content

    def _range(self, name: str) -> tuple[int, int]:
        start, end = self._entries[name]["data_offsets"]
        return self._start + int(start), self._start + int(end)

    def _part(self, name: str) -> Path | None:
        return self._parts / "{}-{}".format(*self._range(name)) if self._parts else None


def _unwrapped(name: str) -> str:
    return next((name.removeprefix(prefix) for prefix in _WRAPPERS if name.startswith(prefix)), name)
