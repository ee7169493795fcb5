"""The durable queue. A job leaves it in the same transaction that records its result."""

import json
import os
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from hearsay_engine.report import Report
from hearsay_engine.store.database import AMONG, Database
from hearsay_engine.store.runs import Runs
from hearsay_engine.store.voices import Voices

OPERATOR, ARRIVAL, BULK = 1, 0, -1
_GRAVITY = ("failed", "unscored", "gated", "real", "uncertain", "synthetic")
_QUEUED = """SELECT jobs.id, sighting_id, recording_id, path, ifnull(holder, path), name, signature, watched,
                    sha256, reading, rerun, detectors, priority, refusal, long, attempts, cause, inode
             FROM jobs INDEXED BY jobs_order CROSS JOIN sightings s ON s.id = sighting_id
             CROSS JOIN recordings r ON r.id = recording_id"""


@dataclass(frozen=True)
class Queued:
    id: int
    sighting_id: int
    recording_id: int
    path: str
    file: str
    name: str
    signature: str | None
    watched: bool
    sha256: str | None
    reading: str
    rerun: bool
    detectors: str | None
    priority: int
    refusal: str
    long: bool
    attempts: int
    cause: str
    inode: int | None


@dataclass(frozen=True)
class Result:
    report: Report
    full: bool  # Every detector was asked.
    reading: str | None  # How the bytes were read; None if they were not.


class Jobs:
    """Methods that write expect an open transaction, but for `request`."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def request(
        self, sighting_ids: Iterable[int], detectors: Sequence[str] | None, priority: int = OPERATOR
    ) -> list[int]:
        """Queue re-runs, but of no live call. A subset's result goes beside the full verdict."""
        sql = """INSERT INTO jobs (sighting_id, rerun, detectors, priority)
                 SELECT id, 1, ?, ? FROM sightings
                 WHERE id = ? AND id NOT IN (SELECT sighting_id FROM live) RETURNING id"""
        names = ",".join(detectors) if detectors else None
        with self._db.transaction():
            return [job for each in sighting_ids for job in self._db.column(sql, names, priority, each)]

    def stale(self, model: str) -> list[int]:
        """One sighting of each recording that another model scored, and whose audio is still there."""
        sql = """SELECT min(s.id) FROM sightings s JOIN runs ON runs.id = s.run_id
                 JOIN recordings r ON r.id = s.recording_id
                 WHERE model != ? AND (gone IS NULL OR kept NOT NULL) GROUP BY r.id"""
        return self._db.column(sql, model)

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM jobs"))

    def stuck(self, among: Sequence[int] | None = None) -> dict[str, int]:
        """How many jobs wait on each cause that will not pass by itself."""
        sql = f"SELECT cause, count(*) FROM jobs WHERE stuck AND (? OR sighting_id {AMONG}) GROUP BY cause"
        return {row[0]: row[1] for row in self._db.rows(sql, among is None, json.dumps(among))}

    def count_of(self, sighting_ids: Sequence[int]) -> int:
        sql = f"SELECT count(*) FROM jobs WHERE sighting_id {AMONG}"
        return int(self._db.value(sql, json.dumps(sighting_ids)))

    def due(self, count: int, running: Collection[int], *, long: bool, among: str | None) -> list[Queued]:
        """The next jobs of recordings not in `running`. `among` is a JSON list of sightings."""
        return self._read(
            f"""parked = 0 AND not_before <= ? AND long <= ? AND recording_id NOT {AMONG}
                AND (? OR sighting_id {AMONG}) ORDER BY priority DESC, jobs.id LIMIT ?""",
            *(time.time(), long, json.dumps(list(running)), among is None, among, count),
        )

    def lost(self, before: float, among: str | None) -> list[Queued]:
        """Jobs whose files went before that time, and have not turned up since, even as copies."""
        return self._read(
            f"""parked = 1 AND gone < ? AND (? OR sighting_id {AMONG}) AND NOT EXISTS (
                    SELECT 1 FROM sightings copy JOIN jobs other ON other.sighting_id = copy.id
                    WHERE copy.recording_id = r.id AND NOT other.parked AND NOT other.rerun) LIMIT 200""",
            *(before, among is None, among),
        )

    def last_parked(self) -> float | None:
        """When the latest of the files that are being looked for went."""
        sql = "SELECT max(gone) FROM jobs CROSS JOIN sightings s ON s.id = sighting_id WHERE parked = 1"
        when: float | None = self._db.value(sql)
        return when

    def add_arrival(self, sighting_id: int, refusal: str) -> None:
        if not self.wake(sighting_id):
            self._db.insert("jobs", sighting_id=sighting_id, rerun=False, priority=ARRIVAL)
        self._db.run("UPDATE jobs SET refusal = ? WHERE sighting_id = ? AND NOT rerun", refusal, sighting_id)

    def cancel_arrival(self, sighting_id: int) -> None:
        self._db.run("DELETE FROM jobs WHERE sighting_id = ? AND NOT rerun", sighting_id)

    def wake(self, sighting_id: int) -> bool:
        """Let a sighting's first run go ahead. False if none is queued."""
        sql = "UPDATE jobs SET parked = 0, not_before = 0 WHERE sighting_id = ? AND NOT rerun"
        return self._db.run(sql, sighting_id).rowcount > 0

    def retry_now(self, sighting_ids: Sequence[int]) -> None:
        sql = f"UPDATE jobs SET stuck = 0, not_before = 0 WHERE stuck AND sighting_id {AMONG}"
        self._db.run(sql, json.dumps(sighting_ids))

    def wake_stuck(self) -> None:
        self._db.run("UPDATE jobs SET not_before = 0 WHERE stuck")

    def park(self, sighting_id: int, *, even_if_kept: bool = False) -> None:
        """Hold back the first run of a file that has gone, unless we have a copy to score."""
        self._db.run(
            """UPDATE jobs SET parked = 1, stuck = 0, cause = 'The file has gone; looking for it.'
               WHERE sighting_id = ?1 AND NOT rerun AND (?2 OR (
                   SELECT kept FROM recordings r JOIN sightings s ON r.id = recording_id WHERE s.id = ?1
               ) IS NULL)""",
            *(sighting_id, even_if_kept),
        )

    def postpone(
        self, job: Queued, delay_s: float, cause: str, long: bool, crashed: bool, stuck: bool
    ) -> bool:
        """False if the job has been finished, parked or erased meanwhile."""
        sql = """UPDATE jobs SET not_before = ?, cause = ?, long = ?, attempts = attempts + ?, stuck = ?
                 WHERE id = ? AND NOT parked"""
        return self._db.run(sql, time.time() + delay_s, cause, long, crashed, stuck, job.id).rowcount > 0

    def drop(self, job: Queued) -> bool:
        """False if it is no longer queued for that recording, so that its result is of no use."""
        sql = """DELETE FROM jobs WHERE id = ?
                 AND (SELECT recording_id FROM sightings WHERE id = sighting_id) = ?"""
        return self._db.run(sql, job.id, job.recording_id).rowcount > 0

    def finish(self, job: Queued, result: Result, rules: str) -> bool:
        """Record a job's run. False as for `drop`."""
        if not self.drop(job):
            return False
        runs, report = Runs(self._db), result.report
        names = ",".join(detector.name for detector in report.detectors) or job.detectors or ""
        current = result.full and self._outweighs(job, result)
        about = {"full": current, "reading": result.reading, "detectors": names, "rules": rules}
        run_id = runs.record(job.recording_id, job.id, report, **about)
        if current:
            runs.make_current(job.recording_id, run_id)
            Voices(self._db).record(job.recording_id, report)
        if current or not job.rerun:
            self._serve_copies(job, result)
        return True

    def announce(self, sighting_id: int) -> None:
        """Have the daemon hold the sighting's verdict against its rules."""
        self._db.run("INSERT OR IGNORE INTO news VALUES (?)", sighting_id)

    def _outweighs(self, job: Queued, result: Result) -> bool:
        sql = "SELECT verdict, reading FROM runs WHERE id = (SELECT run_id FROM recordings WHERE id = ?)"
        old, verdict = self._db.row(sql, job.recording_id), result.report.verdict
        if not old or (old["verdict"] == "failed" and result.reading is not None):
            return True
        if job.rerun or old["reading"] in (None, result.reading):
            return verdict != "failed"
        # The same bytes under another extension. One name is wrong, and must not hide what the other shows.
        return _GRAVITY.index(verdict) > _GRAVITY.index(old["verdict"])

    def _serve_copies(self, job: Queued, result: Result) -> None:
        """One run answers for every copy that was waiting, and is news for every copy that is present."""
        served = self._db.column(
            """DELETE FROM jobs WHERE NOT rerun AND sighting_id IN (
                   SELECT id FROM sightings WHERE recording_id = ? AND reading = ?) RETURNING sighting_id""",
            *(job.recording_id, result.reading),
        )
        present = self._db.column(
            """SELECT id FROM sightings s WHERE recording_id = ? AND gone IS NULL AND acted IS NOT verdict
               AND NOT EXISTS (SELECT 1 FROM jobs WHERE sighting_id = s.id AND NOT rerun)""",
            job.recording_id,
        )
        for sighting_id in {job.sighting_id, *served, *present}:
            self.announce(sighting_id)

    def _read(self, where: str, *parameters: object) -> list[Queued]:
        rows = self._db.rows(f"{_QUEUED} WHERE {where}", *parameters)
        return [Queued(*row[:3], *map(os.fsdecode, row[3:5]), *row[5:]) for row in rows]
