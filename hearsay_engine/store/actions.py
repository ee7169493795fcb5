"""The record of actions: which are owed, and how each ended."""

import json
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from hearsay_engine.store.audit import Audit
from hearsay_engine.store.database import AMONG, Database
from hearsay_engine.store.transcripts import Transcripts

_BATCH = 500


@dataclass(frozen=True)
class ActionRecord:
    id: int
    sighting_id: int
    run_id: int
    name: str
    status: str  # pending, done, failed or dropped.
    attempts: int
    cause: str


_RECORD = "SELECT id, sighting_id, run_id, name, status, attempts, cause FROM actions"
_FIRED_EARLY = """SELECT name FROM actions JOIN runs ON runs.id = run_id
                  WHERE sighting_id = ? AND job_id IS NULL AND +status IN ('pending', 'done')"""


class Actions:
    def __init__(self, db: Database) -> None:
        self._db = db

    def queue(
        self,
        names_for: Callable[[int, str], Iterable[str]],
        sidecar_wait_s: float,
        words_for: Collection[str] = (),
    ) -> list[int]:
        """Queue the actions for each verdict that is new to its sighting. Gives those sightings."""
        sql = f"""SELECT id, run_id, verdict, acted FROM news CROSS JOIN sightings ON id = sighting_id
                  WHERE ?1 = 0 OR arrived + ?1 < ?2 OR NOT watched
                     OR json_extract(metadata, '$.sidecar') NOT NULL LIMIT {_BATCH}"""
        if not self._db.rows(sql, sidecar_wait_s, time.time()):
            return []
        announced = []
        with self._db.transaction():
            for sighting_id, run_id, verdict, acted in self._db.rows(sql, sidecar_wait_s, time.time()):
                self._db.run("DELETE FROM news WHERE sighting_id = ?", sighting_id)
                if verdict and verdict != acted:
                    self._db.update("sightings", sighting_id, acted=verdict)
                    announced.append(sighting_id)
                    if verdict in words_for:
                        Transcripts(self._db).request_by_rule(sighting_id)
                    fired = [] if acted else self._db.column(_FIRED_EARLY, sighting_id)
                    for name in names_for(sighting_id, verdict):
                        if name not in fired:
                            self._db.insert("actions", sighting_id=sighting_id, run_id=run_id, name=name)
        return announced

    def due(self, name: str, count: int, running: Collection[int]) -> list[ActionRecord]:
        return self._read(
            f"status = 'pending' AND name = ? AND not_before <= ? AND id NOT {AMONG} "
            "ORDER BY not_before, id LIMIT ?",
            *(name, time.time(), json.dumps(list(running)), count),
        )

    def of(self, sighting_id: int) -> list[ActionRecord]:
        return self._read("sighting_id = ? ORDER BY id", sighting_id)

    def failing(self) -> list[tuple[str, int, str]]:
        """Name, count and a cause of the actions that are being retried."""
        sql = """SELECT name, count(*), max(cause) FROM actions
                 WHERE status = 'pending' AND attempts GROUP BY name"""
        return [tuple(row) for row in self._db.rows(sql)]

    def count(self, status: str, ended_since: float = 0) -> int:
        sql = "SELECT count(*) FROM actions WHERE status = ? AND ifnull(ended, 0) >= ?"
        return int(self._db.value(sql, status, ended_since))

    def retry(self, action: ActionRecord, cause: str, wait_s: float) -> bool:
        """False if its recording has been forgotten meanwhile."""
        tried = {"attempts": action.attempts + 1, "cause": cause, "not_before": time.time() + wait_s}
        return self._db.update("actions", action.id, **tried)

    def end(self, action: ActionRecord, status: str, cause: str) -> bool:
        """False as for `retry`."""
        now, tries = time.time(), action.attempts + (status != "dropped")
        path = self._db.value("SELECT path FROM sightings WHERE id = ?", action.sighting_id)
        ended = {"status": status, "attempts": tries, "cause": cause, "path": path, "ended": now}
        if found := self._db.update("actions", action.id, **ended):
            Audit(self._db).append("action", action.id, now)
        return found

    def drop_all_but(self, names: Collection[str], running: Collection[int]) -> None:
        with self._db.transaction():
            where = f"status = 'pending' AND name NOT {AMONG} AND id NOT {AMONG}"
            for action in self._read(where, json.dumps(list(names)), json.dumps(list(running))):
                self.end(action, "dropped", "It is no longer in the rules.")

    def _read(self, where: str, *parameters: object) -> list[ActionRecord]:
        return [ActionRecord(*row) for row in self._db.rows(f"{_RECORD} WHERE {where}", *parameters)]
