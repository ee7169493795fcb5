"""Where each recording lies: arrivals, moves, overwrites and departures."""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Mapping

from hearsay_engine.store.database import Database
from hearsay_engine.store.jobs import Jobs
from hearsay_engine.store.live import Live
from hearsay_engine.store.records import Fields, File, Found, Maker, folded, size_of, stamp
from hearsay_engine.store.reviews import Reviews
from hearsay_engine.store.runs import Runs
from hearsay_engine.wording import plain

# Whether the file with a signature has left a path, which only the disk can tell.
HasLeft = Callable[[str, str | None], bool]

_WITH_HASH = "SELECT s.*, sha256 FROM sightings s JOIN recordings r ON r.id = recording_id"
_IN_FILE = "gone IS NULL AND (path = ?1 OR holder = ?1)"
_CLOCK_STEPS_NS = (2 * 10**9, 10**9, 10**6, 1000, 100, 1)  # Of FAT, ext3, cloud drives, UFS, NTFS, ext4.
_MOST_CANDIDATES = 20


def flattened(metadata: Mapping[str, Fields]) -> dict[str, str]:
    """A sender's or a sidecar's fields win over an archive's or a mail's, and those over the name's."""
    sources = ("name", "member", "sidecar", "sent")
    return {field: value for source in sources for field, value in metadata.get(source, {}).items()}


class Sightings:
    """Methods that write expect an open transaction."""

    def __init__(self, db: Database) -> None:
        self._db, self._jobs, self._runs = db, Jobs(db), Runs(db)

    def watched_in(self, inbox: str) -> dict[str, str]:
        """The signature of each file that was last known to lie in it."""
        start = os.fsencode(os.path.join(inbox, ""))
        return self._signatures("path > ? AND path < ? AND watched", start, start[:-1] + b"0")

    def named(self, stem: str) -> dict[str, str]:
        """The same for the files at `stem`, and at `stem` with any extensions."""
        start = os.fsencode(stem)
        return self._signatures("(path = ? OR path > ? AND path < ?)", start, start + b".", start + b"/")

    def hash_of(self, file: File) -> str | None:
        """Known without reading for a file that is untouched, though its folder may have moved."""
        sql = f"{_WITH_HASH} WHERE (inode = ? OR path = ?) AND signature = ? AND holder IS NULL LIMIT 1"
        row = self._db.row(sql, file.inode, os.fsencode(file.path), file.signature)
        return row["sha256"] if row else None

    def take(self, file: File, recordings: list[Found], maker: Maker, has_left: HasLeft) -> list[int]:
        """Record that `file` now holds just these. Gives their sightings."""
        rows = self._db.rows(f"{_WITH_HASH} WHERE {_IN_FILE}", os.fsencode(file.path))
        unreadable = [(found.sha256, found.problem) for found in recordings] == [(None, "")]
        same = all(stamp(row["signature"]) == stamp(file.signature) and not _is_live(row) for row in rows)
        if unreadable and rows and same:
            return [row["id"] for row in rows]  # There is no sign that it changed.
        held = {os.fsdecode(row["path"]): row for row in rows}
        ids = [self._place(file, found, held.pop(found.path, None), maker, has_left) for found in recordings]
        for row in held.values():
            if row["id"] not in ids:
                self._displace(row, file)
        return ids

    def depart(self, path: str) -> None:
        for sighting_id in self._db.column(f"SELECT id FROM sightings WHERE {_IN_FILE}", os.fsencode(path)):
            self._leave(sighting_id)

    def describe(self, path: str, metadata: Mapping[str, Fields]) -> None:
        for row in self._db.rows(f"SELECT id, metadata FROM sightings WHERE {_IN_FILE}", os.fsencode(path)):
            self._db.update("sightings", row["id"], **_described(row["metadata"], metadata))

    def _signatures(self, where: str, *paths: bytes) -> dict[str, str]:
        # A call has none, so that its end is noticed even if it was not written to again.
        sql = f"""SELECT ifnull(holder, path), iif(verdict NOT NULL AND run_id IS NULL, '', signature)
                  FROM sightings WHERE {where} AND gone IS NULL"""
        return {os.fsdecode(path): seen for path, seen in self._db.run(sql, *paths)}

    def _place(
        self, file: File, found: Found, here: sqlite3.Row | None, maker: Maker, has_left: HasLeft
    ) -> int:
        call_id = Live(self._db).continued_by(file) if found.path == file.path else None
        call = self._db.row(f"{_WITH_HASH} WHERE s.id = ?", call_id) if call_id else None
        if call and not (found.sha256 and call["sha256"] == found.sha256):
            if here and here["id"] != call_id:
                self._displace(here, file)
            return self._add(file, found, maker, instead_of=call, over=None)
        same = here and here["sha256"] == found.sha256
        if here and same and stamp(here["signature"]) == stamp(file.signature):
            return self._move(here, file, found)
        origin = self._origin(file, found, has_left)
        if here and same and found.sha256 and not origin:  # Only its times changed.
            return self._move(here, file, found)
        draft = here if here and _is_draft(here, file) else None
        if here and (origin or not draft):
            self._displace(here, file)
        if origin and origin["sha256"] == found.sha256:
            return self._move(origin, file, found)
        return self._add(file, found, maker, instead_of=origin or draft, over=None if draft else here)

    def _origin(self, file: File, found: Found, has_left: HasLeft) -> sqlite3.Row | None:
        """The sighting that was moved here: the same bytes and time, and no longer where it was."""
        if (mtime_ns := file.mtime_ns) is None:
            return None
        # Another file system may have rounded the time down, there or here.
        rounded = [mtime_ns - mtime_ns % step for step in _CLOCK_STEPS_NS]
        places = ", ".join(f"?{number}" for number, _ in enumerate(rounded, 7))
        step = next(step for step in _CLOCK_STEPS_NS if not mtime_ns % step)
        rows = self._db.rows(
            f"""SELECT * FROM (
                    {_WITH_HASH} WHERE sha256 = ?1 AND mtime_ns IN ({places})
                    UNION ALL {_WITH_HASH} WHERE sha256 = ?1 AND mtime_ns > ?2 AND mtime_ns < ?2 + {step}
                    UNION ALL {_WITH_HASH} WHERE stamp = ?3
                    UNION ALL {_WITH_HASH} WHERE path = ?4 AND mtime_ns IS NULL AND ifnull(sha256, ?1) = ?1)
                WHERE gone OR ifnull(holder, path) != ?6
                ORDER BY sha256 IS NULL, inode IS NOT ?5, gone IS NULL, id LIMIT {_MOST_CANDIDATES}""",
            *(found.sha256, mtime_ns, _stand_in(file, found), os.fsencode(found.path), file.inode),
            os.fsencode(file.path),
            *rounded,
        )
        for row in rows:
            if row["gone"] or has_left(os.fsdecode(row["holder"] or row["path"]), row["signature"]):
                return row
        return None

    def _move(self, row: sqlite3.Row, file: File, found: Found) -> int:
        sighting_id, place = int(row["id"]), _place_of(file, found)
        if row["watched"] and not file.watched and row["path"] == place["path"]:
            place |= {name: row[name] for name in ("name", "folded", "watched")}
        self._db.update("sightings", sighting_id, **place, **_described(row["metadata"], found.metadata))
        if not row["run_id"] or (found.sha256 and not self._runs.heard(row["recording_id"], found.reading)):
            self._jobs.add_arrival(sighting_id, found.problem)
        elif not self._jobs.wake(sighting_id) and row["acted"] == "failed":
            self._jobs.announce(sighting_id)  # It was given up for lost, and a copy was scored since.
        return sighting_id

    def _add(
        self, file: File, found: Found, maker: Maker, instead_of: sqlite3.Row | None, over: sqlite3.Row | None
    ) -> int:
        """`instead_of` is a row for this very file, made before it was whole or could be read."""
        db, runs = self._db, self._runs
        recording_id = db.value("SELECT id FROM recordings WHERE sha256 = ?", found.sha256) or db.insert(
            "recordings", sha256=found.sha256, stamp=None if found.sha256 else _stand_in(file, found)
        )
        fields = _described(instead_of["metadata"] if instead_of else "{}", found.metadata)
        columns = {"recording_id": recording_id, **_place_of(file, found), **fields}
        if instead_of:
            db.update("sightings", sighting_id := instead_of["id"], acted=None, **columns)
            self._jobs.cancel_arrival(sighting_id)
            self._release(instead_of["recording_id"], heir=recording_id)
        else:
            replaced = over["id"] if over else None
            sighting_id = db.insert("sightings", arrived=time.time(), replaced=replaced, **columns)
        db.run("UPDATE recordings SET first_id = ifnull(first_id, ?) WHERE id = ?", sighting_id, recording_id)
        runs.share(recording_id, sighting_id)
        Reviews(db).share(recording_id, None if instead_of else sighting_id)
        if runs.heard(recording_id, found.reading) and runs.up_to_date(recording_id, maker):
            self._jobs.announce(sighting_id)
        else:
            self._jobs.add_arrival(sighting_id, found.problem)
        return int(sighting_id)

    def _displace(self, row: sqlite3.Row, file: File) -> None:
        """Something else now lies at the row's path."""
        used = self._db.value("SELECT 1 FROM runs WHERE recording_id = ?", row["recording_id"])
        if used or not _is_draft(row, file):
            self._leave(row["id"])
            return
        self._db.run("DELETE FROM jobs WHERE sighting_id = ?", row["id"])
        self._db.run("DELETE FROM sightings WHERE id = ?", row["id"])
        self._release(row["recording_id"], heir=None)

    def _leave(self, sighting_id: int) -> None:
        self._db.update("sightings", sighting_id, gone=time.time())
        if self._db.value("SELECT 1 FROM live WHERE sighting_id = ?", sighting_id):
            self._jobs.add_arrival(sighting_id, "")  # So that it is looked for, and given up, like any other.
        self._jobs.park(sighting_id)

    def _release(self, recording_id: int, heir: int | None) -> None:
        """A recording goes with its last sighting. Whatever history it had passes to `heir`."""
        first_id = self._db.value("SELECT min(id) FROM sightings WHERE recording_id = ?", recording_id)
        if first_id:
            self._db.update("recordings", recording_id, first_id=first_id)
            return
        for table in ("runs", "reviews"):
            self._db.run(f"UPDATE {table} SET recording_id = ? WHERE recording_id = ?", heir, recording_id)
        former = self._db.value(
            "DELETE FROM recordings WHERE id = ? RETURNING former || ' ' || id", recording_id
        )
        self._db.run("UPDATE recordings SET former = former || ? WHERE id = ?", former, heir)


def _is_live(row: sqlite3.Row) -> bool:
    return bool(row["verdict"] and not row["run_id"])


def _is_draft(row: sqlite3.Row, file: File) -> bool:
    """Whether the row has no verdict yet, and stood for `file` before it was whole or could be read."""
    size = size_of(row["signature"])
    grew = not row["holder"] and row["inode"] == file.inode and size < size_of(file.signature)
    return not row["verdict"] and (not row["sha256"] or not size or grew)


def _stand_in(file: File, found: Found) -> str:
    """What a recording that could not be read is known by, in place of its hash."""
    return f"{stamp(file.signature)}{plain(found.path.removeprefix(file.path))}"


def _place_of(file: File, found: Found) -> dict[str, object]:
    name = plain(found.name)
    return {
        "path": os.fsencode(found.path),
        "holder": None if found.path == file.path else os.fsencode(file.path),
        "name": name,
        "folded": folded(name),
        "reading": found.reading,
        "signature": file.signature,
        "mtime_ns": file.mtime_ns,
        "inode": file.inode,
        "watched": file.watched,
        "gone": None if file.signature else time.time(),
    }


def _described(stored: str, given: Mapping[str, Fields]) -> dict[str, str]:
    """A source that now gives nothing, such as a sidecar left behind by a move, keeps what it gave."""
    metadata = json.loads(stored) | {
        source: {plain(key): value for key, value in fields.items()}
        for source, fields in given.items()
        if fields
    }
    terms = "\n".join(folded(value) for value in flattened(metadata).values())
    return {"metadata": json.dumps(metadata), "terms": terms}
