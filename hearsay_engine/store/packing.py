"""Stores a report in a fifth of its size, and gives it back exactly.

Most of a report is the names of its features. Those are kept once, as a layout that all reports of one
shape share, and the rest is deflated. A layout holds nothing of any recording.
"""

import hashlib
import json
import zlib
from functools import lru_cache
from typing import Any

from hearsay_engine.store.database import Database

Document = dict[str, Any]  # A report as JSON has it.
_SHARED = ("name", "role", "status")


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def pack(db: Database, report: Document) -> tuple[int, bytes]:
    """The layout's id, and the rest."""
    results = report["detectors"]
    shapes = [{key: _shared(key, value) for key, value in result.items()} for result in results]
    layout = compact({"fields": list(report), "detectors": shapes})
    digest = hashlib.sha256(layout.encode()).digest()
    layout_id = db.value("SELECT id FROM layouts WHERE digest = ?", digest)
    own = [[value for key, value in r.items() if key not in (*_SHARED, "features")] for r in results]
    numbers = [number for result in results for number in result["features"].values()]
    # Apart, so that digits and words each get a code of their own.
    deflater = zlib.compressobj(9)
    packed = deflater.compress(f"{compact(list((report | {'detectors': own}).values()))}\n".encode())
    packed += deflater.flush(zlib.Z_BLOCK) + deflater.compress(compact(numbers).encode()) + deflater.flush()
    return layout_id or db.insert("layouts", digest=digest, layout=layout), packed


def unpack(layout: str, packed: bytes) -> Document:
    shape = json.loads(layout)
    values, numbers = map(json.loads, zlib.decompress(packed).splitlines())
    report, numbers = dict(zip(shape["fields"], values, strict=True)), iter(numbers)
    for result, own in zip(shape["detectors"], report["detectors"], strict=True):
        result.update(zip([key for key in result if key not in (*_SHARED, "features")], own, strict=True))
        result["features"] = dict(zip(result["features"], numbers, strict=False))
    return report | {"detectors": shape["detectors"]}


def unpack_field(layout: str, packed: bytes, name: str) -> Any:
    """Any but `detectors`."""
    return json.loads(zlib.decompress(packed).partition(b"\n")[0])[_fields(layout).index(name)]


@lru_cache
def _fields(layout: str) -> list[str]:
    return list(json.loads(layout)["fields"])


def _shared(key: str, value: Any) -> object:
    if key == "features":
        return list(value)
    return value if key in _SHARED else None
