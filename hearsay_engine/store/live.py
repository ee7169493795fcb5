"""Calls that are still being written. Each is a sighting that shows its latest provisional report."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress

from hearsay_engine.report import Report
from hearsay_engine.store.database import Database
from hearsay_engine.store.records import Entry, File, size_of
from hearsay_engine.store.runs import Runs

_TAIL_BYTES = 1024


class Live:
    """Methods that write expect an open transaction. A call's row here goes with its first verdict."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def report(self, sighting_id: int) -> Report | None:
        text = self._db.value("SELECT report FROM live WHERE sighting_id = ?", sighting_id)
        return Report.from_json(text) if text else None

    def continued_by(self, file: File) -> int | None:
        """The call that `file` is, under any name. An inode alone could have passed to another file."""
        sql = """SELECT id, path, size, tail FROM sightings INDEXED BY sightings_inode
                 JOIN live ON sighting_id = id WHERE inode = ?"""
        for sighting_id, path, size, tail in self._db.rows(sql, file.inode):
            linked = os.fsdecode(path) != file.path and _inode_at(path) == file.inode
            if not linked and tail == _tail(file.path, size):
                return int(sighting_id)
        return None

    def show(self, entry: Entry, file: File, report: Report) -> None:
        size, shown = size_of(file.signature), ("verdict", "score", "duration_s")
        self._db.run(
            """INSERT INTO live (sighting_id, size, tail, report) VALUES (?1, ?2, ?3, ?4)
               ON CONFLICT DO UPDATE SET size = ?2, tail = ?3, report = ?4""",
            *(entry.id, size, _tail(file.path, size), report.to_json()),
        )
        self._db.update("sightings", entry.id, **{name: getattr(report, name) for name in shown})

    def raise_alarm(self, entry: Entry, report: Report, rules: str, actions: Iterable[str]) -> bool:
        """Record a call's first flag as a run, and queue its actions. False if it has had one."""
        sql = "UPDATE live SET alarmed = 1 WHERE sighting_id = ? AND NOT alarmed"
        if not self._db.run(sql, entry.id).rowcount:
            return False
        names = ",".join(detector.name for detector in report.detectors)
        about = {"full": False, "reading": None, "detectors": names, "rules": rules}
        run_id = Runs(self._db).record(entry.recording_id, None, report, **about)
        for name in actions:
            self._db.insert("actions", sighting_id=entry.id, run_id=run_id, name=name)
        return True


def _inode_at(path: bytes) -> int | None:
    with suppress(OSError):
        return os.lstat(path).st_ino % 2**63
    return None


def _tail(path: str, size: int) -> bytes:
    """A digest of bytes a little before `size`, which stay as they are even if the writer keeps a trailer."""
    with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        return hashlib.sha256(os.pread(file.fileno(), _TAIL_BYTES, max(0, size - 2 * _TAIL_BYTES))).digest()
    return b""
