"""Carries over a store of release 0.1.0, which had one row for each path."""

import json
import logging
import os
import re
import sqlite3
from functools import cache

from hearsay_engine.store.audit import Audit
from hearsay_engine.store.database import Database
from hearsay_engine.store.records import File, folded, stamp
from hearsay_engine.store.reviews import Reviews
from hearsay_engine.store.runs import Runs

_TABLES = ("files", "jobs", "runs", "reviews", "actions")
_QUICK_RUNS = 1000
_DUPLICATE = re.compile(r"A duplicate of .*: the same bytes, so not scored again\.")  # Now added on reading.
_PASSWORD = re.compile(r"'.*@")  # As in: nonnumeric port: 'password@host'.


def set_aside(db: Database) -> None:
    if (count := db.value("SELECT count(*) FROM runs")) > _QUICK_RUNS:
        logging.getLogger("hearsay").warning(
            "Upgrading the store's %s runs. This happens once.", f"{count:,}"
        )
    for index in db.column("SELECT name FROM sqlite_master WHERE type = 'index' AND sql NOT NULL"):
        db.run(f'DROP INDEX "{index}"')
    for table in _TABLES:
        db.run(f"ALTER TABLE {table} RENAME TO old_{table}")
    db.run("CREATE INDEX old_runs_file ON old_runs (file_id)")


def carry_over(db: Database) -> None:
    """Files, runs, jobs and actions keep their ids, which name report files and idempotency keys."""
    db.script(
        """CREATE TEMP TABLE placed (file_id, sha256, sighting_id, PRIMARY KEY (file_id, sha256));
           CREATE TEMP TABLE placed_runs (run_id INTEGER PRIMARY KEY, sighting_id);
           INSERT INTO sqlite_sequence SELECT 'sightings', ifnull(max(id), 0) FROM old_files;
           INSERT INTO sqlite_sequence SELECT 'jobs', seq FROM sqlite_sequence WHERE name = 'old_jobs';
        """
    )
    files = _Files(db)
    for file in db.run("SELECT * FROM old_files ORDER BY id"):
        files.carry_over(file)
    for recording_id, run_id in db.run(
        """SELECT recording_id, ifnull(max(id) FILTER (WHERE verdict != 'failed'), max(id))
           FROM runs WHERE full GROUP BY recording_id"""
    ):
        Runs(db).make_current(recording_id, run_id)
    _reviews(db)
    _jobs_and_actions(db)
    for kind, subject, at in db.run(
        """SELECT 'run', id, finished FROM runs UNION ALL SELECT 'review', id, at FROM reviews
           UNION ALL SELECT 'action', id, ended FROM actions WHERE ended ORDER BY 3, 1 DESC, 2"""
    ):
        Audit(db).append(kind, subject, at)
    for table in ("placed", "placed_runs", *(f"old_{table}" for table in _TABLES)):
        db.run(f"DROP TABLE {table}")
    db.run("UPDATE store SET compaction_due = 1")


class _Files:
    """A file becomes one sighting for each content that it ever had, of which only the last is present."""

    def __init__(self, db: Database) -> None:
        self._db, self._real = db, cache(os.path.realpath)

    def carry_over(self, file: sqlite3.Row) -> None:
        db = self._db
        runs = db.rows("SELECT * FROM old_runs WHERE file_id = ? ORDER BY id", file["id"])
        reports = [json.loads(run["report"]) for run in runs]
        # A run that found the file missing has no hash. It says nothing against the content before it.
        contents = {
            r["sha256"]: run for run, r in zip(runs, reports, strict=True) if run["full"] and r["sha256"]
        }
        last = file["sha256"]
        if not last and not file["signature"] and contents:
            last = max(contents, key=lambda sha256: contents[sha256]["id"])
        places, replaced = {}, None
        for sha256 in (*(each for each in contents if each != last), last):
            earlier = None if sha256 == last else contents[sha256]["finished"]
            places[sha256] = replaced = self._sighting(file, sha256, earlier, replaced)
            db.run("INSERT INTO placed VALUES (?, ?, ?)", file["id"], sha256 or "", replaced)
        sighting_id = next(iter(places.values()))
        for run, report in zip(runs, reports, strict=True):
            if run["id"] == file["run_id"] or (run["full"] and report["sha256"]):
                sighting_id = places[last if run["id"] == file["run_id"] else report["sha256"]]
            report["routing_log"] = [line for line in report["routing_log"] if not _DUPLICATE.fullmatch(line)]
            Runs(db).add(
                *(_recording_of(db, sighting_id), run["job_id"], report),
                reading="" if report["sha256"] else None,
                **{name: run[name] for name in ("id", "full", "detectors", "rules", "finished")},
            )
            db.run("INSERT INTO placed_runs VALUES (?, ?)", run["id"], sighting_id)
        db.run("INSERT OR IGNORE INTO unwritten VALUES (?, ?)", file["id"], file["path"])

    def _sighting(
        self, file: sqlite3.Row, sha256: str | None, earlier: float | None, replaced: int | None
    ) -> int:
        db, folder, name = self._db, *os.path.split(file["path"])
        path = os.path.join(self._real(folder), name)
        signature = None if earlier else file["signature"]
        recording_id = db.value("SELECT id FROM recordings WHERE sha256 = ?", sha256)
        sql = "SELECT id FROM sightings WHERE path = ? AND recording_id = ?"
        sighting_id = db.value(sql, path, recording_id)  # The same file, under another spelling of the inbox.
        seen = {"signature": signature, "mtime_ns": File("", "", signature).mtime_ns}
        if not sighting_id:
            recording_id = recording_id or db.insert(
                "recordings", sha256=sha256, stamp=None if sha256 else stamp(signature)
            )
            sighting_id = db.insert(
                "sightings",
                id=None if earlier else file["id"],
                recording_id=recording_id,
                path=path,
                name=file["name"],
                folded=folded(file["name"]),
                watched=True,
                replaced=replaced,
                arrived=earlier or file["arrived"],
                gone=file["arrived"],
            )
            db.run(
                "UPDATE recordings SET first_id = ifnull(first_id, ?) WHERE id = ?", sighting_id, recording_id
            )
        if signature:
            db.run("UPDATE sightings SET gone = ? WHERE path = ? AND gone IS NULL", file["arrived"], path)
            db.update("sightings", sighting_id, gone=None, **seen)
        return int(sighting_id)


def _recording_of(db: Database, sighting_id: int) -> int:
    return int(db.value("SELECT recording_id FROM sightings WHERE id = ?", sighting_id))


def _sighting_of(db: Database, file_id: int, sha256: str | None = None) -> int:
    """That of the file's content `sha256`, or else of its last."""
    sql = "SELECT sighting_id FROM placed WHERE file_id = ? ORDER BY sha256 IS NOT ?, rowid DESC"
    return int(db.value(sql, file_id, sha256))


def _reviews(db: Database) -> None:
    """Each old row gave the mark and the note as they then stood. The events are the differences."""
    values: dict[tuple[int, str | None, str], str] = {}
    standing: dict[tuple[int, str | None, str], list[int]] = {}
    for row in db.run("SELECT * FROM old_reviews ORDER BY id"):
        recording_id = _recording_of(db, _sighting_of(db, row["file_id"], row["sha256"]))
        about = {"recording_id": recording_id, **{name: row[name] for name in ("sha256", "author", "at")}}
        keys = {kind: (row["file_id"], row["sha256"], kind) for kind in ("mark", "note")}
        changed = [kind for kind, key in keys.items() if row[kind] != values.get(key, "")]
        for kind in changed or ["mark"]:
            values[keys[kind]] = row[kind]
            if row[kind]:
                event_id = db.insert("reviews", kind=kind, **{kind: row[kind]}, **about)
                standing.setdefault(keys[kind], []).append(event_id)
            else:
                for event_id in standing.pop(keys[kind], []):
                    db.insert("reviews", kind="undo", undoes=event_id, **about)
        Reviews(db).share(recording_id)


def _jobs_and_actions(db: Database) -> None:
    for job in map(dict, db.run("SELECT * FROM old_jobs")):
        db.insert("jobs", sighting_id=_sighting_of(db, job.pop("file_id")), **job)
    for action in map(dict, db.run("SELECT * FROM old_actions")):
        sighting_id = db.value("SELECT sighting_id FROM placed_runs WHERE run_id = ?", action["run_id"])
        if _PASSWORD.search(action["cause"]):
            action |= {"cause": _PASSWORD.sub("'", action["cause"]), "not_before": 0}
        if action["status"] != "pending":
            run = db.rows("SELECT path, finished FROM runs WHERE id = ?", action["run_id"])[0]
            action |= {"path": run["path"], "ended": run["finished"]}
        db.insert("actions", sighting_id=sighting_id, **action)
    db.run("UPDATE sightings SET acted = verdict")
