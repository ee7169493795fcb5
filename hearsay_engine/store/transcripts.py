"""Transcripts, and the queue of those that are wanted. Each goes when its recording does."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass

from hearsay_engine.grouping import grouped
from hearsay_engine.store.database import Database
from hearsay_engine.store.records import folded
from hearsay_engine.words.transcript import Transcript, Word, text_of

BY_RULE, BY_HAND = 1, 2  # Whoever is waiting for one goes first.
SPOKEN = """id IN (SELECT s.id FROM transcripts t CROSS JOIN sightings s USING (recording_id)
                   WHERE instr(t.folded, {0}))"""  # A test of sightings.


@dataclass(frozen=True)
class Words:
    """Where a recording's transcript stands."""

    transcript: Transcript | None = None
    wanted: bool = False
    cause: str = ""  # Why it is waiting, or why there is none.


class Transcripts:
    def __init__(self, db: Database) -> None:
        self._db = db

    def of(self, recording_id: int) -> Words:
        sql = "SELECT wanted, cause, model, words FROM transcripts WHERE recording_id = ?"
        if not (row := self._db.row(sql, recording_id)):
            return Words()
        words = [Word(*word) for word in json.loads(row["words"])]
        transcript = Transcript(row["model"], words) if row["model"] else None
        return Words(transcript, bool(row["wanted"]), row["cause"])

    def request(self, recording_ids: Iterable[int]) -> None:
        """A transcript that is there stays until the new one is made."""
        sql = f"""INSERT INTO transcripts (recording_id, wanted) SELECT id, {BY_HAND} FROM recordings
                  WHERE id = ? ON CONFLICT DO UPDATE SET wanted = {BY_HAND}, cause = ''"""
        with self._db.transaction():
            for recording_id in recording_ids:
                self._db.run(sql, recording_id)

    def request_by_rule(self, sighting_id: int) -> None:
        """Expects an open transaction."""
        sql = f"""INSERT INTO transcripts (recording_id, wanted) SELECT recording_id, {BY_RULE} FROM sightings
                  WHERE id = ? ON CONFLICT DO UPDATE SET wanted = max(wanted, {BY_RULE}) WHERE model = ''"""
        self._db.run(sql, sighting_id)

    def due(self, least: int = BY_RULE) -> tuple[int, int] | None:
        """The next recording, and how it was asked for."""
        sql = """SELECT recording_id, wanted FROM transcripts WHERE wanted > 0 AND wanted >= ?
                 ORDER BY wanted DESC, recording_id LIMIT 1"""
        return (row[0], row[1]) if (row := self._db.row(sql, least)) else None

    def keep(self, recording_id: int, transcript: Transcript) -> None:
        """Nothing is kept of a recording that has been forgotten meanwhile."""
        said = " ".join(map(text_of, grouped(transcript.words, lambda word: word.channel).values()))
        # Nobody can guess where Whisper put its commas, so the text is also searched without them.
        searched = folded(said + " " + re.sub(r"[^\w\s]", "", said))
        sql = """INSERT OR REPLACE INTO transcripts (recording_id, wanted, folded, model, words)
                 SELECT id, 0, ?, ?, ? FROM recordings WHERE id = ?"""
        with self._db.transaction():
            self._db.run(sql, searched, transcript.model, json.dumps(transcript.words), recording_id)

    def fail(self, recording_id: int, cause: str, *, retry: bool = False) -> None:
        sql = "UPDATE transcripts SET wanted = wanted * ?, cause = ? WHERE recording_id = ?"
        with self._db.transaction():
            self._db.run(sql, retry, cause, recording_id)
