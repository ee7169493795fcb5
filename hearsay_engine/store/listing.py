"""Finds and lists sightings, and gives their reports."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hearsay_engine.errors import ServiceError
from hearsay_engine.report import Report
from hearsay_engine.store.database import AMONG, Database
from hearsay_engine.store.live import Live
from hearsay_engine.store.packing import Document
from hearsay_engine.store.records import TO_REVIEW, Entry, Query, Run, folded, iso
from hearsay_engine.store.reviews import Reviews
from hearsay_engine.store.runs import Runs
from hearsay_engine.store.sightings import flattened
from hearsay_engine.store.transcripts import SPOKEN
from hearsay_engine.wording import listed, plain

_ORDER_COLUMNS = {"arrived": "arrived", "score": "score", "name": "folded", "length": "duration_s"}
_PAGE = 500
_MOST_FIELDS = 200


class Listing:
    def __init__(self, db: Database) -> None:
        self._db = db

    def ids(self, query: Query, limit: int | None = None) -> list[int]:
        tests = {
            "verdict IN (SELECT value FROM json_each({}))": query.verdicts and json.dumps(query.verdicts),
            "verdict NOT NULL AND mark IN (SELECT value FROM json_each({}))": (
                query.marks and json.dumps(query.marks)
            ),
            "instr(folded, {})": folded(query.name),
            f"(instr(folded, {{0}}) OR instr(terms, {{0}}) OR {SPOKEN})": folded(query.search),
            "score >= {}": query.min_score,
            "score <= {}": query.max_score,
            "arrived >= {}": query.since,
            "arrived < {}": query.until,
            "id < {}": query.before,
        }
        used = {test: value for test, value in tests.items() if value or value == 0}
        where = " AND ".join(test.format(f"?{number}") for number, test in enumerate(used, 1))
        way = "DESC" if query.descending else "ASC"
        # Only the index of arrivals holds the text that is searched.
        index = "arrived" if query.search or query.name else query.order
        rows = (
            f"SELECT id FROM sightings INDEXED BY sightings_by_{index} WHERE {where or 1} "
            f"ORDER BY {_ORDER_COLUMNS[query.order]} {way}, id {way} LIMIT {limit or -1:d}"
        )
        # One JSON value crosses into Python far faster than a million rows do.
        return list(json.loads(self._db.value(f"SELECT json_group_array(id) FROM ({rows})", *used.values())))

    def entries(self, ids: Sequence[int]) -> list[Entry]:
        rows = self._db.rows(
            """SELECT s.id, s.recording_id, s.path, s.holder, s.name, s.metadata, s.signature, s.watched,
                      s.arrived, s.gone IS NULL, s.run_id, s.verdict, s.score, s.duration_s,
                      (SELECT name FROM sightings WHERE id = first_id AND id != s.id), s.mark, s.notes,
                      (SELECT max(cause) FROM jobs WHERE sighting_id = s.id),
                      (SELECT group_concat(name, ', ') FROM resemblances WHERE recording_id = r.id)
               FROM json_each(?) AS wanted CROSS JOIN sightings s ON s.id = wanted.value
               CROSS JOIN recordings r ON r.id = recording_id""",
            json.dumps(ids),
        )
        entries = []
        for sighting_id, recording_id, raw, holder, name, sources, *rest in rows:
            path = os.fsdecode(raw)
            file = os.fsdecode(holder) if holder else path
            metadata = {} if sources == "{}" else flattened(json.loads(sources))
            entries.append(Entry(sighting_id, recording_id, path, file, name, metadata, *rest))
        return entries

    def each(self, ids: Sequence[int]) -> Iterator[Entry]:
        """Page by page, so that a slow reader, such as a pager, never holds the store locked."""
        for start in range(0, len(ids), _PAGE):
            yield from self.entries(ids[start : start + _PAGE])

    def outermost_paths(self, ids: Sequence[int]) -> list[str]:
        """The first and the last in order, which share a folder only if all of them do."""
        sql = f"SELECT min(path), max(path) FROM sightings WHERE id {AMONG}"
        return [os.fsdecode(path) for path in self._db.rows(sql, json.dumps(ids))[0] if path]

    def metadata_fields(self, ids: Sequence[int]) -> list[str]:
        """The commonest among those sightings."""
        sql = f"""SELECT field.key FROM sightings s, json_each(metadata) source, json_each(source.value) field
                  WHERE s.id {AMONG} GROUP BY field.key
                  ORDER BY count(*) DESC, field.key LIMIT {_MOST_FIELDS}"""
        return sorted(self._db.column(sql, json.dumps(ids)))

    def of(self, recording_id: int, limit: int = -1) -> list[Entry]:
        sql = "SELECT id FROM sightings WHERE recording_id = ? ORDER BY id LIMIT ?"
        return self.entries(self._db.column(sql, recording_id, limit))

    def matching(self, wanted: str) -> list[Entry]:
        """By path, by name in the inbox, by hash or by last name. Present first, then newest."""
        folder, name = os.path.split(os.path.abspath(wanted))
        path, text = os.fsencode(os.path.join(os.path.realpath(folder), name)), plain(wanted)
        digits = text.lower()
        for test, value in (
            ("path IN (?1, ?2) OR holder IN (?1, ?2)", (path, os.fsencode(os.path.realpath(wanted)))),
            ("folded = ? AND name = ?", (folded(text), text)),
            ("folded > ?1 || '!/' AND folded < ?1 || '!0'", (folded(text),)),  # The members of an archive.
            (
                """recording_id IN (
                       SELECT id FROM recordings WHERE length(?1) >= 8 AND sha256 BETWEEN ?1 AND ?2)""",
                (digits, f"{digits}g"),
            ),
            ("substr(name, -length(?1)) = ?1 OR instr(name, ?1 || '!/')", (f"/{text}",)),
        ):
            sql = f"SELECT id FROM sightings WHERE {test} ORDER BY gone NOT NULL, gone DESC, id DESC"
            if ids := self._db.column(sql, *value):
                return list(self.each(ids))
        return []

    def find(self, wanted: str, *, any_member: bool = False) -> Entry:
        """What lies there now comes before what lay there once. Copies of one recording are no dilemma."""
        if not (entries := self.matching(wanted)):
            raise ServiceError(f"The store has no file {plain(wanted)}. `hearsay list` shows what it has.")
        rivals = [entry for entry in entries if entry.present] or entries
        places = {entry.file if any_member else entry.path for entry in rivals}
        if len({entry.recording_id for entry in rivals}) > 1 and len(places) > 1:
            paths = listed(sorted({plain(entry.path) for entry in rivals}), most=5)
            raise ServiceError(f"Several files match {plain(wanted)}: {paths}. Give a full path.")
        return min((e for e in rivals if e.recording_id == rivals[0].recording_id), key=lambda e: e.id)

    def history(self, entry: Entry) -> list[Run]:
        """The runs of its recording, and of those that it overwrote. Newest first."""
        recordings = self._db.column(
            """WITH RECURSIVE chain (id) AS (
                   VALUES (?) UNION SELECT replaced FROM sightings JOIN chain USING (id))
               SELECT recording_id FROM sightings JOIN chain USING (id)""",
            entry.id,
        )
        return Runs(self._db).of(recordings)

    def report(self, entry: Entry, run_id: int | None = None, *, features: bool = True) -> Report:
        """The recording's current report, or the one from `run_id`, as of this sighting."""
        if entry.provisional and not run_id:
            if report := Live(self._db).report(entry.id):
                return replace(report, path=entry.path, metadata=dict(entry.metadata))
            run_id = self._db.value("SELECT run_id FROM sightings WHERE id = ?", entry.id)  # Scored since.
        if not (run := Runs(self._db).get(run_id or entry.run_id or 0, features=features)):
            why = "has been forgotten" if entry.verdict else "has not been scored yet"
            raise ServiceError(f"{entry.name} {why}. {entry.waiting or ''}".strip())
        log = run.report.routing_log
        if entry.duplicate_of:
            log = [f"A duplicate of {entry.duplicate_of}: the same bytes, so not scored again.", *log]
        return replace(run.report, path=entry.path, routing_log=log, metadata=dict(entry.metadata))

    def summary_of(self, entry: Entry) -> str:
        """The last line of its report, for a tenth of the cost of `report`."""
        live = Live(self._db).report(entry.id) if entry.provisional else None
        return live.summary if live else Runs(self._db).summary(entry.run_id or 0)

    def document(self, entry: Entry, report: Report | None = None) -> Document:
        """A report, with all that the store adds to it."""
        events = Reviews(self._db).of(entry.recording_id)
        return {
            **(report or self.report(entry)).to_fields(),
            "arrived": iso(entry.arrived),
            "present": bool(entry.present),
            "metadata": entry.metadata,
            "review": entry.mark or None,
            "reviews": [vars(event) | {"at": iso(event.at)} for event in events],
        }

    def counts(self) -> Counter[str]:
        """By verdict, and for `all` and `to_review`."""
        counts: Counter[str] = Counter()
        for verdict, mark, count in self._db.rows("SELECT verdict, mark, count FROM tallies"):
            counts["all"] += count
            if verdict:
                counts[verdict] += count
                counts["to_review"] += count if verdict in TO_REVIEW and not mark else 0
        return counts

    def flagged_since(self, seen: tuple[int, int] | None) -> tuple[tuple[int, int], list[str]]:
        """The newest run and sighting, and the names flagged since those were `seen`."""
        run_id, sighting_id = self._db.rows(
            "SELECT (SELECT ifnull(max(id), 0) FROM runs), (SELECT ifnull(max(id), 0) FROM sightings)"
        )[0]
        names = self._db.column(
            """SELECT name FROM runs CROSS JOIN sightings s ON s.recording_id = runs.recording_id
               WHERE runs.id > ?1 AND runs.id <= ?3 AND s.verdict = 'synthetic'
               AND (run_id = runs.id OR job_id IS NULL)
               UNION SELECT name FROM sightings WHERE id > ?2 AND id <= ?4 AND verdict = 'synthetic'""",
            *(seen or (run_id, sighting_id)),
            *(run_id, sighting_id),
        )
        return (run_id, sighting_id), names
