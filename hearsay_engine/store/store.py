"""The store's front door. Each part is a set of methods on one connection."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

from hearsay_engine.errors import ServiceError
from hearsay_engine.report import JUDGED
from hearsay_engine.store.actions import Actions
from hearsay_engine.store.audit import Audit
from hearsay_engine.store.database import Database
from hearsay_engine.store.erasure import Erasure
from hearsay_engine.store.events import Events
from hearsay_engine.store.jobs import Jobs
from hearsay_engine.store.kept import FOLDER, Kept
from hearsay_engine.store.listing import Listing
from hearsay_engine.store.live import Live
from hearsay_engine.store.migrations import migrate
from hearsay_engine.store.passed import Passed
from hearsay_engine.store.records import Entry, Query, stamp
from hearsay_engine.store.report_files import ReportFiles
from hearsay_engine.store.reviews import Reviews
from hearsay_engine.store.runs import Runs
from hearsay_engine.store.sightings import Sightings
from hearsay_engine.store.summary import Summary, summarise
from hearsay_engine.store.transcripts import Transcripts
from hearsay_engine.store.voices import Voices


class Root(NamedTuple):
    """What tells a folder from the empty one that is left when its share is unmounted."""

    inode: int
    mount: str


class Store(Listing):
    def __init__(self, state_dir: Path, *, create: bool = False, patience_s: float = 5) -> None:
        self.state_dir, self._patience_s = state_dir, patience_s
        self._open(create)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.db.connection.close()

    def set_patience(self, patience_s: float) -> None:
        """How long to wait for a store that another process has locked."""
        self._patience_s = patience_s
        self.db.run(f"PRAGMA busy_timeout = {patience_s * 1000:.0f}")

    def follow_file(self) -> bool:
        """Open the file afresh if another has taken its place. True if one has."""
        if replaced := self.db.replaced():
            former = self.db
            self._open(create=False)
            former.connection.close()
        return replaced

    def version(self) -> int:
        """Changes whenever another connection commits."""
        return int(self.db.value("PRAGMA data_version"))

    def interrupt(self) -> None:
        """For any thread: make the query that is under way raise."""
        self.db.connection.interrupt()

    def progress(self) -> tuple[bytes, int]:
        """Which store this is, and how far it has got. A backup put back in place has got less far."""
        salt, commits = self.db.rows("SELECT salt, commits FROM store")[0]
        return salt, commits

    def damage(self, meanwhile: Callable[[], None] = lambda: None) -> str | None:
        """Reads the whole file, which can take minutes, and calls `meanwhile` as it goes."""
        self.db.connection.set_progress_handler(meanwhile, 100_000)
        try:
            finding = self.db.value("PRAGMA quick_check(1)")
        except sqlite3.OperationalError:  # Locked, which is no damage.
            raise
        except sqlite3.DatabaseError as error:
            finding = str(error)
        finally:
            self.db.connection.set_progress_handler(None, 0)
        return None if finding == "ok" else " ".join(finding.split())

    def summary(self, since: float | None = None) -> Summary:
        return summarise(self.db, since)

    def audio(self, entry: Entry, check_disk: bool = True) -> str:
        """Where the entry's recording can be read now: our copy, its own file, or another with its bytes."""
        if (copy := self.kept.path(entry.recording_id)) and copy.exists():
            return str(copy)

        def is_there(sighting: Entry) -> bool:
            return sighting.present and (not check_disk or _lies_unchanged(sighting))

        found = entry if is_there(entry) else next(filter(is_there, self.of(entry.recording_id)), entry)
        # What came as a stream never lay anywhere. Its path is only a name, chosen by its sender.
        return found.path if os.path.isabs(found.path) else str(self.state_dir / FOLDER / "gone")

    def confirmed(self) -> Iterator[Entry]:
        """One sighting of each judged recording that an operator confirmed as synthetic or real."""
        entries = self.each(self.ids(Query(JUDGED, marks=("synthetic", "real"))))
        yield from {entry.recording_id: entry for entry in entries if entry.run_id}.values()

    def roots(self) -> dict[str, Root]:
        rows = self.db.rows("SELECT path, inode, mount FROM roots")
        return {os.fsdecode(path): Root(inode, os.fsdecode(mount)) for path, inode, mount in rows}

    def set_root(self, path: str, root: Root | None) -> None:
        with self.db.transaction():
            self.db.run("DELETE FROM roots WHERE path = ?", os.fsencode(path))
            if root:
                self.db.insert(
                    "roots", path=os.fsencode(path), inode=root.inode, mount=os.fsencode(root.mount)
                )

    def _open(self, create: bool) -> None:
        db = None
        try:
            db = Database(self.state_dir, create=create, patience_s=self._patience_s)
            migrate(db, create=create)
        except BaseException as error:
            if db:
                db.connection.close()
            if isinstance(error, sqlite3.Error):
                raise ServiceError(f"Cannot open the store in {self.state_dir}: {error}.") from error
            raise
        self.db = self._db = db
        self.sightings, self.passed, self.jobs, self.runs = Sightings(db), Passed(db), Jobs(db), Runs(db)
        self.reviews, self.actions, self.audit = Reviews(db), Actions(db), Audit(db)
        self.erasure, self.kept, self.report_files = Erasure(db), Kept(db), ReportFiles(db)
        self.voices, self.transcripts, self.live = Voices(db), Transcripts(db), Live(db)
        self.events = Events(db)


def _lies_unchanged(entry: Entry) -> bool:
    try:
        status = os.lstat(entry.file)
    except OSError:
        return False
    return f"{status.st_size}:{status.st_mtime_ns}" == stamp(entry.signature)
