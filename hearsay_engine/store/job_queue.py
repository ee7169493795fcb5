"""The durable queue. A job leaves it in the same transaction that records its result."""

import json
import os
import re
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from hearsay_engine.files import replacing
from hearsay_engine.report import Report
from hearsay_engine.store.database import PRIVATE, transaction
from hearsay_engine.store.store import Store
from hearsay_engine.wording import plain

OPERATOR, ARRIVAL, BULK = 1, 0, -1
REPORTS = "reports"


def signature(status: os.stat_result) -> str:
    """Changes with every write. ctime is there because copying tools set mtime back."""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


@dataclass(frozen=True)
class Arrival:
    path: str
    name: str
    signature: str


@dataclass(frozen=True)
class Queued:
    id: int
    file_id: int
    path: str
    name: str
    signature: str | None
    sha256: str | None  # Of the file's current report.
    verdict: str | None
    rerun: bool
    detectors: str | None
    long: bool
    attempts: int
    cause: str


class JobQueue(Store):
    """Methods that do not open a transaction expect the caller to have one."""

    def signatures(self) -> dict[str, str | None]:
        rows = self.db.execute("SELECT path, signature FROM files")
        return {os.fsdecode(path): seen for path, seen in rows}

    def arrive(self, arrival: Arrival) -> None:
        name = plain(arrival.name)
        file_id = self.value(
            """INSERT INTO files (path, name, folded, signature, arrived) VALUES (?, ?, ?, ?, ?)
               ON CONFLICT (path) DO UPDATE SET signature = excluded.signature RETURNING id""",
            *(os.fsencode(arrival.path), name, name.casefold(), arrival.signature, time.time()),
        )
        self.db.execute("DELETE FROM jobs WHERE file_id = ? AND NOT rerun", [file_id])
        self._add(file_id, False, None, ARRIVAL)

    def request(
        self, file_ids: Iterable[int], detectors: Sequence[str] | None, priority: int = OPERATOR
    ) -> list[int]:
        """Queue re-runs. A subset's result is kept beside the full verdict, never in its place."""
        with transaction(self.db):
            names = ",".join(detectors) if detectors else None
            return [self._add(file_id, True, names, priority) for file_id in file_ids]

    def stale(self, model: str) -> list[int]:
        sql = "SELECT files.id FROM files JOIN runs ON runs.id = run_id WHERE model != ?"
        return [row[0] for row in self.db.execute(sql, [model])]

    def due(self, count: int, running: Collection[int], *, long: bool, reruns_only: bool) -> list[Queued]:
        """The next jobs for files not in `running`; long recordings only if `long`."""
        rows = self.db.execute(
            """SELECT jobs.id, file_id, path, name, signature, sha256, verdict,
                      rerun, detectors, long, attempts, cause
               FROM jobs CROSS JOIN files ON files.id = file_id
               WHERE not_before <= ? AND long <= ? AND rerun >= ?
                 AND file_id NOT IN (SELECT value FROM json_each(?))
               ORDER BY priority DESC, jobs.id LIMIT ?""",
            [time.time(), long, reruns_only, json.dumps(list(running)), count],
        )
        return [Queued(row[0], row[1], os.fsdecode(row[2]), *row[3:]) for row in rows]

    def original(self, job: Queued, sha256: str, model: str, rules: str, detectors: str) -> int | None:
        """Another file with these bytes, already judged in the same way."""
        found: int | None = self.value(
            """SELECT files.id FROM files JOIN runs ON runs.id = run_id
               WHERE sha256 = ? AND files.id != ? AND verdict != 'failed' AND duplicate_of IS NULL
                 AND model = ? AND rules = ? AND detectors = ? LIMIT 1""",
            *(sha256, job.file_id, model, rules, detectors),
        )
        return found

    def postpone(self, job: Queued, delay_s: float, cause: str, *, long: bool, crashed: bool) -> None:
        self.db.execute(
            "UPDATE jobs SET not_before = ?, cause = ?, long = ?, attempts = attempts + ? WHERE id = ?",
            [time.time() + delay_s, cause, long, crashed, job.id],
        )

    def drop(self, job: Queued) -> bool:
        """False if the job was no longer queued, because its file has arrived again since."""
        return self.db.execute("DELETE FROM jobs WHERE id = ?", [job.id]).rowcount > 0

    def add_run(self, job: Queued, report: Report, rules: str, *, full: bool) -> int:
        names = ",".join(result.name for result in report.detectors) or job.detectors or ""
        run_id: int = self.value(
            "INSERT INTO runs (file_id, job_id, full, detectors, model, rules, finished, report) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
            *(job.file_id, job.id, full, names, report.model, rules, time.time(), report.to_json()),
        )
        return run_id

    def make_current(self, job: Queued, run_id: int, report: Report, original: int | None) -> None:
        if job.sha256 not in (None, report.sha256):
            # New bytes under an old name are a new arrival, and the old review was not of them.
            self.db.execute(
                "UPDATE files SET mark = '', note = '', arrived = ? WHERE id = ?", [time.time(), job.file_id]
            )
            self.db.execute("UPDATE files SET duplicate_of = NULL WHERE duplicate_of = ?", [job.file_id])
        self.db.execute(
            """UPDATE files SET run_id = ?, verdict = ?, score = ?, duration_s = ?, sha256 = ?,
                                duplicate_of = CASE WHEN ? THEN duplicate_of ELSE ? END WHERE id = ?""",
            (
                *(run_id, report.verdict, report.score, report.duration_s, report.sha256),
                *(job.rerun, original, job.file_id),
            ),
        )
        with replacing(self.explanation_path(job.file_id, job.path)) as draft:
            draft.touch(PRIVATE)
            draft.write_text(report.to_json(indent=1) + "\n")

    def forget_signature(self, job: Queued) -> None:
        """So that a missing file is scored if it comes back, as it does when a share is remounted."""
        self.db.execute("UPDATE files SET signature = NULL WHERE id = ?", [job.file_id])

    def queue_actions(self, run_id: int, names: Iterable[str]) -> None:
        sql = "INSERT INTO actions (run_id, name) VALUES (?, ?)"
        self.db.executemany(sql, [(run_id, name) for name in names])

    def explanation_path(self, file_id: int, path: str) -> Path:
        name = re.sub(r"[^A-Za-z0-9._-]+", "_", os.path.basename(path))[-100:]
        return self.state_dir / REPORTS / f"{file_id:06}-{name}.json"

    def _add(self, file_id: int, rerun: bool, detectors: str | None, priority: int) -> int:
        sql = "INSERT INTO jobs (file_id, rerun, detectors, priority) VALUES (?, ?, ?, ?) RETURNING id"
        return int(self.value(sql, file_id, rerun, detectors, priority))
