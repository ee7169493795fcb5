"""audio/: Hearsay's own copies of recordings, kept for playback or lent for scoring."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

from hearsay_engine.errors import AudioError
from hearsay_engine.files import replacing, sha256_of
from hearsay_engine.store.database import Database, make_private

FOLDER = "audio"
UPLOADING = "uploading-"  # Only the daemon writes files that start so.
_CLAIMED_WITHIN_S = 3600  # Another process may be about to record a copy that is younger than this.


def audio_folder(state_dir: Path) -> Path:
    """The daemon makes it, so that it is open to the operators' group."""
    (state_dir / FOLDER).mkdir(0o770, exist_ok=True)
    return state_dir / FOLDER


def write_copy(state_dir: Path, source: IO[bytes], reading: str, sha256: str) -> Path:
    """Copy `source` into the state folder, under its hash. It stays only if `Kept.claim` follows."""
    source.seek(0)
    with replacing(copy := audio_folder(state_dir) / f"{sha256}{reading}") as draft:
        make_private(draft)
        with draft.open("wb") as target:
            shutil.copyfileobj(source, target)
            target.flush()
            os.fsync(target.fileno())
        if sha256 != sha256_of(draft):
            raise AudioError("The file changed while it was being copied.")
    sync_folder(copy.parent)  # It may be the only copy there is.
    return copy


def sync_folder(folder: Path) -> None:
    """Have the names in it outlast a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Kept:
    def __init__(self, db: Database) -> None:
        self._db, self._folder = db, db.folder / FOLDER

    def path(self, recording_id: int) -> Path | None:
        name = self._db.value("SELECT kept FROM recordings WHERE id = ?", recording_id)
        return self._folder / name if name else None

    def claim(self, recording_id: int, copy: Path, *, lent: bool) -> None:
        """A copy that is `lent` goes once the recording has been scored."""
        if (held := self.path(recording_id)) and held != copy:
            held.unlink(missing_ok=True)
        sql = "UPDATE recordings SET lent = ? AND (lent OR kept IS NULL), kept = ? WHERE id = ?"
        if not self._db.run(sql, lent, copy.name, recording_id).rowcount:
            copy.unlink(missing_ok=True)  # It was forgotten meanwhile.

    def give_back(self, recording_id: int) -> Path | None:
        """Let go of a lent copy that no job needs. The caller removes it, once that is committed."""
        copy = self.path(recording_id)
        sql = """UPDATE recordings SET kept = NULL, lent = 0 WHERE id = ?1 AND lent AND NOT EXISTS (
                     SELECT 1 FROM sightings s JOIN jobs ON sighting_id = s.id WHERE recording_id = ?1)"""
        return copy if self._db.run(sql, recording_id).rowcount else None

    def give_back_spent(self) -> None:
        """The same for the copies that were held for actions and transcripts, once those are done."""
        sql = """SELECT id FROM recordings r WHERE lent AND NOT EXISTS (
                     SELECT 1 FROM sightings s WHERE recording_id = r.id AND (
                         EXISTS (SELECT 1 FROM jobs WHERE sighting_id = s.id)
                         OR EXISTS (SELECT 1 FROM news WHERE sighting_id = s.id)
                         OR EXISTS (SELECT 1 FROM actions WHERE sighting_id = s.id AND +status = 'pending'))
                 ) AND NOT EXISTS (SELECT 1 FROM transcripts WHERE recording_id = r.id AND wanted)"""
        if self._db.rows(sql):
            with self._db.transaction():  # Or the same bytes could be sent again in between.
                for copy in filter(None, map(self.give_back, self._db.column(sql))):
                    copy.unlink(missing_ok=True)

    def remove(self, sha256s: set[str]) -> None:
        for copy in self._folder.glob("*"):
            if copy.name[:64] in sha256s:
                copy.unlink(missing_ok=True)

    def sweep(self) -> None:
        """Remove copies that a kill left unclaimed."""
        born = self._db.value("SELECT made FROM store")  # Older ones are a lost store's, which may come back.
        for copy in audio_folder(self._db.folder).iterdir():
            sql = "SELECT 1 FROM recordings WHERE sha256 = ? AND kept = ?"
            with suppress(FileNotFoundError):
                ours = born < copy.stat().st_mtime < time.time() - _CLAIMED_WITHIN_S
                if ours and not self._db.value(sql, copy.name[:64], copy.name):
                    copy.unlink()
