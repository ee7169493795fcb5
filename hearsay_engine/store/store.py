"""What the dashboard and the command line read from the store, and the operator's reviews."""

import json
import os
import pwd
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from hearsay_engine.errors import ServiceError
from hearsay_engine.report import Report, Verdict
from hearsay_engine.store.database import connect, transaction
from hearsay_engine.wording import listed, plain

Mark = Literal["", "synthetic", "real", "unsure"]
Order = Literal["arrived", "score", "name", "length"]

MARK_WORDS: dict[Mark, str] = {
    "": "not reviewed",
    "synthetic": "confirmed synthetic",
    "real": "confirmed real",
    "unsure": "unsure",
}
_ORDER_COLUMNS = {"arrived": "arrived", "score": "score", "name": "folded", "length": "duration_s"}
_PAGE = 500


@dataclass(frozen=True)
class Query:
    verdicts: Sequence[str] = ()
    name: str = ""
    min_score: float | None = None
    max_score: float | None = None
    since: float | None = None
    until: float | None = None
    unreviewed: bool = False
    order: Order = "arrived"
    descending: bool = False

    @property
    def sorting(self) -> tuple[Order, bool]:
        return self.order, self.descending


@dataclass(frozen=True)
class Entry:
    """One file. Until its first run ends, it has no verdict."""

    id: int
    path: str
    name: str
    arrived: float
    run_id: int | None
    verdict: Verdict | None
    score: float | None
    duration_s: float | None
    duplicate_of: str | None
    mark: Mark
    note: str
    waiting: str | None  # None with nothing queued; else why it waits, or '' if only for its turn.


@dataclass(frozen=True)
class Run:
    id: int
    full: bool
    detectors: str
    rules: str
    finished: float
    report: Report


class Store:
    def __init__(self, state_dir: Path, *, create: bool = False) -> None:
        self.state_dir = state_dir
        self.db = connect(state_dir, create=create)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    def value(self, sql: str, *parameters: object) -> Any:
        rows = self.db.execute(sql, parameters).fetchall()
        return rows[0][0] if rows else None

    def version(self) -> int:
        """Changes whenever another connection commits."""
        return int(self.value("PRAGMA data_version"))

    def ids(self, query: Query, limit: int | None = None) -> list[int]:
        tests = {
            "verdict IN (SELECT value FROM json_each(?))": query.verdicts and json.dumps(query.verdicts),
            "instr(folded, ?)": plain(query.name).casefold(),
            "score >= ?": query.min_score,
            "score <= ?": query.max_score,
            "arrived >= ?": query.since,
            "arrived < ?": query.until,
            "verdict IS NOT NULL AND (mark = '') = ?": query.unreviewed or None,
        }
        used = {test: value for test, value in tests.items() if value or value == 0}
        way = "DESC" if query.descending else "ASC"
        rows = (
            f"SELECT id FROM files WHERE {' AND '.join(used) or 1} "
            f"ORDER BY {_ORDER_COLUMNS[query.order]} {way}, id {way} LIMIT {limit or -1:d}"
        )
        # One JSON value crosses into Python far faster than 100,000 rows do.
        return list(json.loads(self.value(f"SELECT json_group_array(id) FROM ({rows})", *used.values())))

    def entries(self, ids: Sequence[int]) -> list[Entry]:
        rows = self.db.execute(
            """SELECT f.id, f.path, f.name, f.arrived, f.run_id, f.verdict, f.score, f.duration_s,
                      (SELECT name FROM files WHERE id = f.duplicate_of), f.mark, f.note,
                      (SELECT max(cause) FROM jobs WHERE file_id = f.id)
               FROM json_each(?) AS wanted JOIN files AS f ON f.id = wanted.value
               ORDER BY wanted.key""",
            [json.dumps(ids)],
        )
        return [Entry(row[0], os.fsdecode(row[1]), *row[2:]) for row in rows]

    def each(self, ids: Sequence[int]) -> Iterator[Entry]:
        """Page by page, so that a slow reader, such as a pager, never holds the store locked."""
        for start in range(0, len(ids), _PAGE):
            yield from self.entries(ids[start : start + _PAGE])

    def find(self, wanted: str) -> Entry:
        """A file by its path, by its name in the inbox, by its last name, or by its hash."""
        for test, value in (
            ("path = ?1", os.fsencode(os.path.abspath(wanted))),
            ("name = ?1", plain(wanted)),
            ("substr(name, -length(?1)) = ?1", "/" + plain(wanted)),
            ("length(?1) >= 8 AND instr(sha256, ?1) = 1", plain(wanted)),
        ):
            ids = [row[0] for row in self.db.execute(f"SELECT id FROM files WHERE {test}", [value])]
            if len(ids) == 1:
                return self.entries(ids)[0]
            if ids:
                paths = listed((plain(entry.path) for entry in self.each(ids)), most=5)
                raise ServiceError(f"Several files match {plain(wanted)}: {paths}. Give a full path.")
        raise ServiceError(f"The store has no file {plain(wanted)}. `hearsay list` shows what it has.")

    def report_json(self, entry: Entry) -> str:
        if entry.run_id is None:
            raise ServiceError(f"{entry.name} has not been scored yet. {entry.waiting}".strip())
        return str(self.value("SELECT report FROM runs WHERE id = ?", entry.run_id))

    def report(self, entry: Entry) -> Report:
        return Report.from_json(self.report_json(entry))

    def runs(self, file_id: int) -> list[Run]:
        """Newest first."""
        rows = self.db.execute(
            "SELECT id, full, detectors, rules, finished, report FROM runs "
            "WHERE file_id = ? ORDER BY id DESC",
            [file_id],
        )
        return [Run(*row[:-1], Report.from_json(row[-1])) for row in rows]  # type: ignore[call-arg]

    def actions(self, entry: Entry) -> list[str]:
        rows = self.db.execute(
            "SELECT * FROM actions WHERE run_id IN (SELECT id FROM runs WHERE file_id = ?)", [entry.id]
        )
        return [
            f"Action {row['name']}: {row['status']} (tries: {row['attempts']}). {row['cause']}".strip()
            for row in rows
        ]

    def queued(self) -> int:
        return int(self.value("SELECT count(*) FROM jobs"))

    def counts(self) -> Counter[str]:
        """By verdict, and for `all`, `unreviewed` and `queued`."""
        counts = Counter({"queued": self.queued()})
        for verdict, mark, count in self.db.execute(
            "SELECT verdict, mark, count(*) FROM files GROUP BY verdict, mark"
        ):
            counts["all"] += count
            if verdict:
                counts[verdict] += count
                counts["unreviewed"] += 0 if mark else count
        return counts

    def flagged_since(self, run_id: int | None) -> tuple[int, list[str]]:
        """The newest run, and the names of the files that runs after `run_id` flagged."""
        newest = self.value("SELECT max(id) FROM runs") or 0
        rows = self.db.execute(
            """SELECT name FROM runs CROSS JOIN files ON files.id = file_id AND run_id = runs.id
               WHERE runs.id > ? AND runs.id <= ? AND verdict = 'synthetic'""",
            [run_id, newest],
        )
        return newest, [row[0] for row in rows]

    def review(self, changes: Iterable[tuple[int, Mark, str]]) -> None:
        """Set files' marks and notes. Every change is also kept, with who made it and when."""
        author = str(os.getuid())
        with suppress(KeyError):
            author = pwd.getpwuid(os.getuid()).pw_name
        with transaction(self.db):
            for file_id, mark, note in changes:
                self.db.execute("UPDATE files SET mark = ?, note = ? WHERE id = ?", [mark, note, file_id])
                self.db.execute(
                    "INSERT INTO reviews (file_id, sha256, mark, note, author, at) "
                    "SELECT id, sha256, mark, note, ?, ? FROM files WHERE id = ?",
                    [author, time.time(), file_id],
                )

    def reviewer(self, entry: Entry) -> tuple[str, float] | None:
        """Who last changed the file's review, and when."""
        sql = "SELECT author, at FROM reviews WHERE file_id = ? ORDER BY id DESC LIMIT 1"
        rows = self.db.execute(sql, [entry.id]).fetchall()
        return (rows[0][0], rows[0][1]) if rows and (entry.mark or entry.note) else None
