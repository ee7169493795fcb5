"""Every run of every recording, and which of them gives its verdict."""

import json
import os
import time
from collections.abc import Sequence

from hearsay_engine.report import Report
from hearsay_engine.store import packing
from hearsay_engine.store.audit import Audit
from hearsay_engine.store.database import AMONG, Database
from hearsay_engine.store.packing import Document
from hearsay_engine.store.records import Maker, Run


class Runs:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, run_id: int, *, features: bool = True) -> Run | None:
        return next(iter(self._read("runs.id = ?", run_id, features)), None)

    def of(self, recording_ids: Sequence[int]) -> list[Run]:
        """Newest first."""
        return self._read(f"recording_id {AMONG} ORDER BY runs.id DESC", json.dumps(recording_ids))

    def summary(self, run_id: int) -> str:
        log = packing.load_field(self._db, run_id, "routing_log")
        return str(log[-1]) if log else ""

    def of_job(self, job_id: int) -> Run | None:
        return next(iter(self._read("job_id = ?", job_id)), None)

    def add(self, recording_id: int, job_id: int | None, report: Document, **columns: object) -> int:
        run_id = self._db.insert(
            "runs",
            recording_id=recording_id,
            job_id=job_id,
            path=os.fsencode(report["path"]),
            **{name: report[name] for name in ("model", "verdict", "score", "duration_s")},
            layout_id=packing.layout_of(self._db, report),
            **columns,
        )
        packing.save(self._db, run_id, report | {"path": None})
        return run_id

    def record(self, recording_id: int, job_id: int | None, report: Report, **columns: object) -> int:
        now = time.time()
        run_id = self.add(recording_id, job_id, report.to_fields(), finished=now, **columns)
        Audit(self._db).append("run", run_id, now)
        return run_id

    def make_current(self, recording_id: int, run_id: int) -> None:
        self._db.update("recordings", recording_id, run_id=run_id)
        self.share(recording_id)

    def share(self, recording_id: int, sighting_id: int | None = None) -> None:
        """Give the recording's verdict to all of its sightings, or to one."""
        self._db.run(
            f"""UPDATE sightings SET (run_id, verdict, score, duration_s) = (
                    SELECT runs.id, verdict, score, duration_s FROM recordings JOIN runs ON runs.id = run_id
                    WHERE recordings.id = ?1)
                WHERE {"id" if sighting_id else "recording_id"} = ?2
                AND (SELECT run_id FROM recordings WHERE id = ?1)""",
            *(recording_id, sighting_id or recording_id),
        )

    def heard(self, recording_id: int, reading: str) -> bool:
        """Whether the recording has a verdict from its bytes, and they were once read in this way."""
        sql = """SELECT 1 FROM runs JOIN recordings ON recordings.id = recording_id
                 WHERE recording_id = ? AND reading = ? AND run_id"""
        return bool(self._db.value(sql, recording_id, reading))

    def up_to_date(self, recording_id: int, maker: Maker) -> bool:
        """Whether scoring the recording again could only give the verdict that it has."""
        sql = """SELECT 1 FROM recordings JOIN runs ON runs.id = run_id WHERE recordings.id = ?
                 AND verdict != 'failed' AND (model, rules, detectors) = (?, ?, ?)
                 AND finished > (SELECT voices_changed FROM store)"""
        return bool(self._db.value(sql, recording_id, *maker))

    def _read(self, where: str, value: object, features: bool = True) -> list[Run]:
        runs = []
        for row in self._db.rows(f"SELECT * FROM runs WHERE {where}", value):
            if not (fields := packing.load(self._db, row["id"], features)):
                continue  # Forgotten just now.
            fields["path"] = os.fsdecode(row["path"])
            about = row["recording_id"], bool(row["full"]), row["detectors"], row["rules"], row["finished"]
            runs.append(Run(row["id"], *about, Report.from_fields(fields)))
        return runs
