"""reports/: each sighting's current report, as a file. It follows the database, a moment behind."""

import os
import re
import time
from collections.abc import Collection
from pathlib import Path

from hearsay_engine.files import replacing
from hearsay_engine.registry import GENERATOR, PROVENANCE, REPLACED_WORDS
from hearsay_engine.report import NEUTRAL
from hearsay_engine.store.database import PRIVATE, Database
from hearsay_engine.store.listing import Listing
from hearsay_engine.store.packing import Document, compact

FOLDER = "reports"
_BATCH = 100
_ONLY_IF_FOUND = (GENERATOR, PROVENANCE, REPLACED_WORDS)  # Readers of the first release expect the others.
_NAME = re.compile(r"(\d{6,})-.*\.json$")


def without_workings(report: Document) -> Document:
    """What is left mostly fits one block of the disk. `list` and `show` give the rest."""
    results: list[Document] = [
        {key: value for key, value in result.items() if value is not None} | {"features": {}}
        for result in report["detectors"]
        if result["name"] not in _ONLY_IF_FOUND or result["score"] > NEUTRAL or result["status"] == "error"
    ]
    kept = {field: value for field, value in report.items() if field != "turns"}
    return kept | {"detectors": results, "routing_log": report["routing_log"][-1:]}


class ReportFiles:
    def __init__(self, db: Database) -> None:
        self._db, self._folder = db, db.folder / FOLDER

    def write_some(self) -> bool:
        """Newest first. False if none was out of date."""
        sql = f"SELECT sighting_id, path FROM unwritten ORDER BY sighting_id DESC LIMIT {_BATCH}"
        if not self._db.rows(sql):
            return False
        listing = Listing(self._db)
        with self._db.transaction():  # Or a file could be written just after it was forgotten.
            for sighting_id, former_path in self._db.rows(sql):
                former, current = self._file(sighting_id, os.fsdecode(former_path)), None
                for entry in listing.entries([sighting_id]):
                    if entry.run_id:
                        document = listing.document(entry, listing.report(entry, features=False))
                        with replacing(current := self._file(entry.id, entry.path)) as draft:
                            draft.touch(PRIVATE)
                            draft.write_text(compact(without_workings(document)) + "\n")
                if former != current:
                    former.unlink(missing_ok=True)
                self._db.run("DELETE FROM unwritten WHERE sighting_id = ?", sighting_id)
        return True

    def remove(self, sighting_id: int, path: str) -> None:
        former = self._db.column("DELETE FROM unwritten WHERE sighting_id = ? RETURNING path", sighting_id)
        for each in (path, *map(os.fsdecode, former)):
            self._file(sighting_id, each).unlink(missing_ok=True)

    def sweep(self, erased: Collection[int] = ()) -> None:
        """Remove what a kill left half done, and any file of `erased` under a former name."""
        self._folder.mkdir(0o770, exist_ok=True)
        with self._db.transaction():
            for name in os.listdir(self._folder):
                number = _NAME.match(name)
                if (number and int(number[1]) in erased) or (name.startswith(".") and name.endswith(".tmp")):
                    (self._folder / name).unlink(missing_ok=True)

    def ahead(self) -> bool:
        """Whether there are files of sightings that this store has never had."""
        last = self._db.value("SELECT seq FROM sqlite_sequence WHERE name = 'sightings'") or 0
        return any(int(number[1]) > last for number in map(_NAME.match, os.listdir(self._folder)) if number)

    def set_aside_if_orphaned(self) -> Path | None:
        """A new store must not write over the reports of a lost one. They may be all that is left of it."""
        if self._db.value("SELECT 1 FROM sqlite_sequence WHERE name = 'sightings'") or not self.ahead():
            return None
        aside = self._folder.rename(
            self._folder.with_name(f"{FOLDER}-until-{time.strftime('%Y%m%d-%H%M%S')}")
        )
        self._folder.mkdir(0o770)
        return aside

    def rewrite_all(self) -> None:
        """After a backup is put back, the files tell of a later time than the database does."""
        with self._db.transaction():
            for name in os.listdir(self._folder):
                if _NAME.match(name):
                    (self._folder / name).unlink(missing_ok=True)
            self._db.run("INSERT OR IGNORE INTO unwritten SELECT id, path FROM sightings")

    def _file(self, sighting_id: int, path: str) -> Path:
        name = re.sub(r"[^A-Za-z0-9._-]+", "_", os.path.basename(path))[-100:]
        return self._folder / f"{sighting_id:06}-{name}.json"
