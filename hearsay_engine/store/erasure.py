"""Erases all that Hearsay holds on a recording. The user's own files are never touched."""

import json
import time
from collections.abc import Iterable, Mapping

from hearsay_engine.errors import ServiceError
from hearsay_engine.report import Verdict
from hearsay_engine.store import own_log, packing
from hearsay_engine.store.audit import Audit
from hearsay_engine.store.database import AMONG, Database
from hearsay_engine.store.kept import Kept
from hearsay_engine.store.listing import Listing
from hearsay_engine.store.passed import Passed
from hearsay_engine.store.records import Entry, File, user_name
from hearsay_engine.store.report_files import ReportFiles
from hearsay_engine.store.voices import Voices
from hearsay_engine.wording import plain

_DAY_S = 86_400
_BATCH = 200
_COUNTS_AS: dict[str, Verdict] = {"synthetic": "synthetic", "real": "real", "unsure": "uncertain"}


class Erasure:
    def __init__(self, db: Database) -> None:
        self._db = db

    def forget(self, recording_ids: Iterable[int], author: str = "") -> None:
        """Also rewrites the database file, which takes the store for a while if it is large."""
        chosen = set(recording_ids)
        with self._db.transaction():
            Voices(self._db).unwatch(chosen)
            erased = self._erase(chosen, author or user_name(), "forget")
            ReportFiles(self._db).sweep({entry.id for entry in erased})
            self._db.run("UPDATE store SET compaction_due = 1")
        if cause := self._db.compact():
            raise ServiceError(
                f"The recordings are erased, but scraps of them may be left in {self._db.file}, which could "
                f"not be rewritten: {cause}. The daemon tries again when it next starts."
            )

    def expire(self, days: Mapping[Verdict, float], after: int) -> tuple[int, int]:
        """Erase some recordings that are past the `days` given for their verdicts.

        A recording is as old as its newest sighting. One with a mark must be past the days for that too,
        and one with work still to do is left. Gives how many went, and the `after` from which to go on,
        which is 0 at the end.
        """
        before = {verdict: time.time() - count * _DAY_S for verdict, count in days.items()}
        marks = {"": 1e18} | {mark: before.get(verdict, 0) for mark, verdict in _COUNTS_AS.items()}
        upto = after + 100 * _BATCH
        sql = f"""SELECT recording_id FROM sightings s WHERE recording_id > ? AND recording_id <= ?
                  GROUP BY recording_id HAVING max(arrived) < min(
                      json_extract(?, '$.' || verdict), json_extract(?, '$."' || mark || '"')
                  ) AND NOT max(run_id IS NULL OR EXISTS (SELECT 1 FROM jobs WHERE sighting_id = s.id)
                      OR EXISTS (SELECT 1 FROM news WHERE sighting_id = s.id)
                      OR EXISTS (SELECT 1 FROM actions WHERE sighting_id = s.id AND +status = 'pending'))
                  LIMIT {_BATCH}"""
        with self._db.transaction():
            expired = self._db.column(sql, after, upto, json.dumps(before), json.dumps(marks))
            self._erase(set(expired), user_name(), "retention")
        if len(expired) == _BATCH:
            return _BATCH, expired[-1]
        return len(expired), upto if self._db.value("SELECT 1 FROM recordings WHERE id > ?", upto) else 0

    def _erase(self, recording_ids: set[int], author: str, reason: str) -> list[Entry]:
        """Files go before the rows are committed, so that after a kill there is still a row to forget."""
        if not recording_ids:
            return []
        among = json.dumps(list(recording_ids))
        hashes = set(self._db.column(f"SELECT sha256 FROM recordings WHERE id {AMONG}", among))
        former = " ".join(self._db.column(f"SELECT former FROM recordings WHERE id {AMONG}", among)).split()
        erased = [entry for each in sorted(recording_ids) for entry in self._erase_one(each, author, reason)]
        Kept(self._db).remove(hashes)
        names = {name for entry in erased for name in (entry.name, plain(entry.path))}
        own_log.blank_lines(self._db.folder, recording_ids | set(map(int, former)), names)
        return erased

    def _erase_one(self, recording_id: int, author: str, reason: str) -> list[Entry]:
        db, audit = self._db, Audit(self._db)
        if not (recording := db.row("SELECT sha256 FROM recordings WHERE id = ?", recording_id)):
            return []
        entries = Listing(db).of(recording_id)
        for entry in entries:
            inode = db.value("SELECT inode FROM sightings WHERE id = ?", entry.id)
            Passed(db).forget(File(entry.file, "", entry.signature, inode), entry.path, recording["sha256"])
            ReportFiles(db).remove(entry.id, entry.path)
        ids = json.dumps([entry.id for entry in entries])
        for table in ("jobs", "news"):
            db.run(f"DELETE FROM {table} WHERE sighting_id {AMONG}", ids)
        actions = db.column(f"DELETE FROM actions WHERE sighting_id {AMONG} RETURNING id", ids)
        blanked = audit.blank("action", actions)
        for run_id in db.column("SELECT id FROM runs WHERE recording_id = ?", recording_id):
            packing.erase(db, run_id)
        for kind in ("run", "review"):
            gone = db.column(f"DELETE FROM {kind}s WHERE recording_id = ? RETURNING id", recording_id)
            blanked += audit.blank(kind, gone)
        Voices(db).erase(recording_id)
        db.run("DELETE FROM sightings WHERE recording_id = ?", recording_id)
        db.run("DELETE FROM recordings WHERE id = ?", recording_id)
        erasure_id = db.insert("erasures", author=author, reason=reason, entries=json.dumps(sorted(blanked)))
        audit.append("erasure", erasure_id, time.time())
        return entries
