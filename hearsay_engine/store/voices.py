"""What the store knows of voices: voiceprints, if it is to keep them, and who resembles a watched voice."""

import json
import time
from collections.abc import Iterable, Iterator

from hearsay_engine.report import Report
from hearsay_engine.settings.paths import voice_files
from hearsay_engine.store.database import AMONG, Database

Printed = tuple[int, int, bytes]  # The recording, the speaker and the voiceprint.

_MADE_BY = "substr(voiceprint, 1, length(?1)) = ?1"
_PAGE = 20_000


class Voices:
    def __init__(self, db: Database) -> None:
        self._db = db

    @property
    def keeping(self) -> bool:
        return bool(self._db.value("SELECT keeps_voiceprints FROM store"))

    def keep(self, wanted: bool | None) -> None:
        """Start keeping voiceprints, or stop and erase them all. None changes nothing."""
        if wanted is not None and wanted != self.keeping:
            with self._db.transaction():
                self._db.run("DELETE FROM voiceprints")
                self._db.run(
                    "UPDATE store SET keeps_voiceprints = ?1, compaction_due = compaction_due OR NOT ?1",
                    wanted,
                )

    def record(self, recording_id: int, report: Report) -> None:
        """Of the run that now gives the recording's verdict."""
        self.erase(recording_id)
        for name in report.watched:
            self._db.insert("resemblances", recording_id=recording_id, name=name)
        flagged = {speaker.speaker for speaker in report.speakers if speaker.verdict == "synthetic"}
        for speaker, packed in report.voiceprints.items() if self.keeping else ():
            self._db.run(
                "INSERT INTO voiceprints VALUES (?, ?, ?, ?)",
                recording_id,
                speaker,
                speaker in flagged,
                packed,
            )

    def erase(self, recording_id: int) -> None:
        for table in ("voiceprints", "resemblances"):
            self._db.run(f"DELETE FROM {table} WHERE recording_id = ?", recording_id)

    def unwatch(self, recording_ids: Iterable[int]) -> None:
        """Take out of the watchlist whatever it learned from these recordings."""
        sql = f"SELECT sha256 FROM recordings WHERE sha256 NOT NULL AND id {AMONG}"
        hashes = set(self._db.column(sql, json.dumps(list(recording_ids))))
        for file in voice_files(self._db.folder, "watched"):
            if file.name.split("-")[1] in hashes:
                file.unlink(missing_ok=True)

    def names_changed(self) -> None:
        """From now on, a copy of a recording that was scored before is scored afresh."""
        with self._db.transaction():
            self._db.run("UPDATE store SET voices_changed = ?", time.time())

    def changed_since(self, when: float) -> bool:
        return bool(self._db.value("SELECT voices_changed > ? FROM store", when))

    def watched_in(self, sighting_id: int) -> list[str]:
        sql = "SELECT r.name FROM sightings JOIN resemblances r USING (recording_id) WHERE id = ?"
        return self._db.column(sql, sighting_id)

    def unmark(self, name: str) -> None:
        """For a voice that has left the watchlist."""
        with self._db.transaction():
            self._db.run("DELETE FROM resemblances WHERE name = ?", name)

    def of(self, recording_id: int) -> dict[int, bytes]:
        """Its voiceprints, by speaker."""
        sql = "SELECT speaker, voiceprint FROM voiceprints WHERE recording_id = ?"
        return {row[0]: row[1] for row in self._db.rows(sql, recording_id)}

    def recording_with(self, sha256: str | None) -> int | None:
        found: int | None = self._db.value("SELECT id FROM recordings WHERE sha256 = ?", sha256)
        return found

    def pages(self, maker: bytes) -> Iterator[list[Printed]]:
        """All that one embedder made, in pages, so that no reading holds the store for long."""
        sql = f"""SELECT recording_id, speaker, voiceprint FROM voiceprints
                  WHERE (recording_id, speaker) > (?2, ?3) AND {_MADE_BY} LIMIT {_PAGE}"""
        after = 0, 0
        while page := self._tuples(sql, maker, *after):
            yield page
            after = page[-1][:2]

    def flagged(self, maker: bytes, since: float, limit: int) -> list[Printed]:
        """Of the newest flagged speakers, but for recordings that were confirmed real."""
        sql = f"""SELECT recording_id, speaker, voiceprint FROM voiceprints v WHERE flagged AND {_MADE_BY}
                  AND EXISTS (SELECT 1 FROM sightings
                              WHERE recording_id = v.recording_id AND arrived >= ?2 AND mark != 'real')
                  ORDER BY recording_id DESC LIMIT ?3"""
        return self._tuples(sql, maker, since, limit)

    def unprinted(self, maker: bytes) -> list[int]:
        """A sighting of each judged recording that has no voiceprint and can still be heard."""
        lacking = f"NOT EXISTS (SELECT 1 FROM voiceprints WHERE recording_id = r.id AND {_MADE_BY})"
        return self._audible(f"verdict IN ('synthetic', 'uncertain', 'real') AND {lacking}", maker)

    def suspects(self) -> list[int]:
        """The same, of each that is flagged or uncertain."""
        return self._audible("verdict IN ('synthetic', 'uncertain')")

    def _audible(self, where: str, *parameters: object) -> list[int]:
        """The newest first, and none that is waiting to be scored anyway."""
        sql = f"""SELECT min(s.id) FROM sightings s JOIN recordings r ON r.id = recording_id
                  WHERE (gone IS NULL OR kept NOT NULL) AND {where} GROUP BY r.id
                  HAVING NOT max(EXISTS (SELECT 1 FROM jobs WHERE sighting_id = s.id AND detectors IS NULL))
                  ORDER BY r.id DESC"""
        return self._db.column(sql, *parameters)

    def _tuples(self, sql: str, *parameters: object) -> list[Printed]:
        cursor = self._db.run(sql, *parameters)
        cursor.row_factory = None  # Named rows would take most of a search's time.
        return cursor.fetchall()
