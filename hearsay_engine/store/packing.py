"""Stores a report in about a sixth of its size, and gives it back exactly.

Most of a report is the names of its features. Those are kept once, as a layout that all reports of one
shape share, and the rest is deflated. A layout holds nothing of any recording.
"""

import hashlib
import json
import struct
import zlib
from contextlib import suppress
from functools import lru_cache
from typing import Any

from hearsay_engine.store.database import Database

Document = dict[str, Any]  # A report as JSON has it.
_SHARED = ("name", "role", "status")
_FLOATS = b"f"
_PART_BYTES = 490  # Eight fill one of SQLite's pages, where one whole report would leave a third empty.
_MOST_PARTS = 2**20


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def save(db: Database, run_id: int, report: Document) -> None:
    results = report["detectors"]
    own = [[value for key, value in r.items() if key not in (*_SHARED, "features")] for r in results]
    numbers = [number for result in results for number in result["features"].values()]
    words = f"{compact(list((report | {'detectors': own}).values()))}\n".encode()
    deflater = zlib.compressobj(9)
    # Flushed apart, so that each gets a code of its own.
    blocks = [deflater.compress(each) + deflater.flush(zlib.Z_BLOCK) for each in (words, *_encoded(numbers))]
    packed = b"".join(blocks) + deflater.flush()
    parts = (packed[start : start + _PART_BYTES] for start in range(0, len(packed), _PART_BYTES))
    for part_id, part in enumerate(parts, _part_ids(run_id)[0]):
        db.run("INSERT INTO report_parts VALUES (?, ?)", part_id, part)


def layout_of(db: Database, report: Document) -> int:
    shapes = [{key: _shared(key, value) for key, value in result.items()} for result in report["detectors"]]
    layout = compact({"fields": list(report), "detectors": shapes})
    digest = hashlib.sha256(layout.encode()).digest()
    known = db.value("SELECT id FROM layouts WHERE digest = ?", digest)
    return known or db.insert("layouts", digest=digest, layout=layout)


def load(db: Database, run_id: int, features: bool = True) -> Document | None:
    """None if the run has been erased. The features are most of the cost."""
    if not (found := _inflated(db, run_id)):
        return None
    layout, words, rest = found
    shape = json.loads(layout)
    report = dict(zip(shape["fields"], json.loads(words), strict=True))
    numbers = iter(_decoded(rest) if features else ())
    for result, own in zip(shape["detectors"], report["detectors"], strict=True):
        result.update(zip([key for key in result if key not in (*_SHARED, "features")], own, strict=True))
        result["features"] = dict(zip(result["features"], numbers, strict=False))
    return report | {"detectors": shape["detectors"]}


def load_field(db: Database, run_id: int, name: str) -> Any:
    """Any but `detectors`, for a fraction of the cost."""
    found = _inflated(db, run_id)
    return found and json.loads(found[1])[_fields(found[0]).index(name)]


def erase(db: Database, run_id: int) -> None:
    db.run("DELETE FROM report_parts WHERE id BETWEEN ? AND ?", *_part_ids(run_id))


def _part_ids(run_id: int) -> tuple[int, int]:
    return run_id * _MOST_PARTS, (run_id + 1) * _MOST_PARTS - 1


def _inflated(db: Database, run_id: int) -> tuple[str, bytes, bytes] | None:
    parts = db.column(
        "SELECT part FROM report_parts WHERE id BETWEEN ? AND ? ORDER BY id", *_part_ids(run_id)
    )
    layout = db.value(
        "SELECT layout FROM runs JOIN layouts ON layouts.id = layout_id WHERE runs.id = ?", run_id
    )
    if not (parts and layout):
        return None
    words, _, numbers = zlib.decompress(b"".join(parts)).partition(b"\n")
    return layout, words, numbers


@lru_cache
def _fields(layout: str) -> list[str]:
    return list(json.loads(layout)["fields"])


def _encoded(numbers: list[float]) -> list[bytes]:
    """As 32-bit floats, byte by byte, where that keeps every digit; and otherwise as text."""
    with suppress(OverflowError):
        floats = struct.pack(f"<{len(numbers)}f", *numbers)
        planes = [_FLOATS + floats[0::4] + floats[1::4] + floats[2::4], floats[3::4]]
        if set(map(type, numbers)) <= {float} and _decoded(b"".join(planes)) == numbers:
            return planes
    return [compact(numbers).encode()]


def _decoded(data: bytes) -> list[float]:
    if not data.startswith(_FLOATS):
        return list(json.loads(data))
    count, floats = len(data) // 4, bytearray(len(data) - 1)
    for plane in range(4):
        floats[plane::4] = data[1 + plane * count :][:count]
    return [float(f"{number:.7g}") for number in struct.unpack(f"<{count}f", floats)]


def _shared(key: str, value: Any) -> object:
    if key == "features":
        return list(value)
    return value if key in _SHARED else None
