"""What the store knows of voices: voiceprints, if it is to keep them, and who resembles a watched voice."""

import json
import time
from collections.abc import Iterable

from hearsay_engine.report import Report
from hearsay_engine.settings.paths import voice_files
from hearsay_engine.store.database import AMONG, Database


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

    def watched_in(self, sighting_id: int) -> list[str]:
        sql = "SELECT r.name FROM sightings JOIN resemblances r USING (recording_id) WHERE id = ?"
        return self._db.column(sql, sighting_id)
