"""Marks, notes and undos. Each is an event that is never edited, so that operators cannot clash."""

import time
from collections.abc import Iterable, Sequence

from hearsay_engine.store.audit import Audit
from hearsay_engine.store.database import Database
from hearsay_engine.store.records import Entry, Mark, Review, user_name


def standing(events: Sequence[Review], kind: str) -> list[Review]:
    """The marks, or the notes, that have not been undone, oldest first."""
    undone = {event.undoes for event in events}
    return [event for event in events if event.kind == kind and event.id not in undone]


def current_mark(events: Sequence[Review]) -> Mark:
    return next((event.mark for event in reversed(standing(events, "mark")) if event.mark), "")


class Reviews:
    """`add` gives the ids of its events, which is what `undo` takes."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def of(self, recording_id: int) -> list[Review]:
        sql = (
            "SELECT id, kind, mark, note, undoes, author, at FROM reviews WHERE recording_id = ? ORDER BY id"
        )
        return [Review(*row) for row in self._db.rows(sql, recording_id)]

    def notes(self, entry: Entry) -> list[str]:
        return (
            [event.note or "" for event in standing(self.of(entry.recording_id), "note")]
            if entry.notes
            else []
        )

    def add(self, entries: Iterable[Entry], mark: Mark = "", note: str = "", author: str = "") -> list[int]:
        """A mark, a note or both, once for each recording among `entries`."""
        given = {"mark": mark, "note": note.encode(errors="replace").decode()}
        with self._db.transaction():
            return [
                event
                for recording_id in dict.fromkeys(entry.recording_id for entry in entries)
                for kind, value in given.items()
                if value and (event := self._append(recording_id, kind, author, **{kind: value}))
            ]

    def undo(self, event_ids: Iterable[int], author: str = "") -> None:
        with self._db.transaction():
            for event_id in event_ids:
                recording_id = self._db.value("SELECT recording_id FROM reviews WHERE id = ?", event_id)
                self._append(recording_id, "undo", author, undoes=event_id)

    def share(self, recording_id: int, sighting_id: int | None = None) -> None:
        """Give the recording's mark to all of its sightings, or to one."""
        if events := self.of(recording_id):
            self._db.run(
                "UPDATE sightings SET review_id = ?, mark = ?, notes = ? "
                f"WHERE {'id' if sighting_id else 'recording_id'} = ?",
                *(events[-1].id, current_mark(events), len(standing(events, "note"))),
                sighting_id or recording_id,
            )

    def _append(self, recording_id: int, kind: str, author: str, **value: object) -> int | None:
        recording = self._db.row("SELECT sha256 FROM recordings WHERE id = ?", recording_id)
        if not recording:  # Forgotten meanwhile.
            return None
        now = time.time()
        about = {"recording_id": recording_id, "sha256": recording["sha256"], "author": author or user_name()}
        event_id = self._db.insert("reviews", kind=kind, at=now, **about, **value)
        Audit(self._db).append("review", event_id, now)
        self.share(recording_id)
        return event_id
