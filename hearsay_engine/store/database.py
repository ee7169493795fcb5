"""Opens the store's SQLite file and brings its schema up to date."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hearsay_engine.errors import ServiceError

FILE_NAME = "hearsay.db"
PRIVATE = 0o660  # The service's user and its operators' group; nobody else.

# One entry for each schema version. Released entries are never edited: append a new one.
MIGRATIONS = [
    """
    CREATE TABLE files (
        id INTEGER PRIMARY KEY,
        path BLOB NOT NULL UNIQUE,      -- Bytes, since names need not be UTF-8.
        name TEXT NOT NULL,             -- Printable, from the inbox down.
        folded TEXT NOT NULL,           -- The name, for searching and sorting.
        signature TEXT,                 -- Size and times when last seen; NULL once found missing.
        arrived REAL NOT NULL,
        run_id INTEGER,                 -- The current full run, summarised by the next four.
        verdict TEXT, score REAL, duration_s REAL, sha256 TEXT,
        duplicate_of INTEGER REFERENCES files,
        mark TEXT NOT NULL DEFAULT '',
        note TEXT NOT NULL DEFAULT ''
    );
    CREATE INDEX files_arrived ON files (arrived, id, verdict, mark, folded);
    CREATE INDEX files_verdict ON files (verdict, mark);
    CREATE INDEX files_score ON files (score, id, verdict, mark);
    CREATE INDEX files_length ON files (duration_s, id, verdict, mark);
    CREATE INDEX files_name ON files (folded, id, verdict, mark);
    CREATE INDEX files_sha256 ON files (sha256);
    CREATE TABLE jobs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        file_id INTEGER NOT NULL REFERENCES files,
        rerun INTEGER NOT NULL,
        detectors TEXT,                 -- Comma-separated; NULL for a full run.
        priority INTEGER NOT NULL,
        long INTEGER NOT NULL DEFAULT 0,
        attempts INTEGER NOT NULL DEFAULT 0,
        not_before REAL NOT NULL DEFAULT 0,
        cause TEXT NOT NULL DEFAULT ''  -- Why it is waiting.
    );
    CREATE INDEX jobs_order ON jobs (priority DESC, id);
    CREATE INDEX jobs_file ON jobs (file_id);
    CREATE TABLE runs (
        id INTEGER PRIMARY KEY,
        file_id INTEGER NOT NULL REFERENCES files,
        job_id INTEGER NOT NULL UNIQUE,
        full INTEGER NOT NULL,
        detectors TEXT NOT NULL,
        model TEXT NOT NULL,
        rules TEXT NOT NULL,
        finished REAL NOT NULL,
        report TEXT NOT NULL
    );
    CREATE INDEX runs_file ON runs (file_id);
    CREATE TABLE reviews (
        id INTEGER PRIMARY KEY,
        file_id INTEGER NOT NULL REFERENCES files,
        sha256 TEXT, mark TEXT NOT NULL, note TEXT NOT NULL, author TEXT NOT NULL, at REAL NOT NULL
    );
    CREATE INDEX reviews_file ON reviews (file_id);
    CREATE TABLE actions (
        id INTEGER PRIMARY KEY,
        run_id INTEGER NOT NULL REFERENCES runs,
        name TEXT NOT NULL,             -- What it does is read from the rules, never from here.
        status TEXT NOT NULL DEFAULT 'pending',
        attempts INTEGER NOT NULL DEFAULT 0,
        not_before REAL NOT NULL DEFAULT 0,
        cause TEXT NOT NULL DEFAULT ''
    );
    CREATE INDEX actions_due ON actions (status, not_before);
    CREATE INDEX actions_run ON actions (run_id)
    """
]


def make_private(file: Path) -> None:
    """Create `file`, and its folder, closed to other users whatever the umask."""
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    try:
        descriptor = os.open(file, os.O_CREAT | os.O_EXCL | os.O_WRONLY, PRIVATE)
    except FileExistsError:
        return
    os.fchmod(descriptor, PRIVATE)
    os.close(descriptor)


def connect(state_dir: Path, *, create: bool) -> sqlite3.Connection:
    """The rollback journal is kept on purpose: several processes write, perhaps over a network."""
    file = state_dir / FILE_NAME
    try:
        if create:
            make_private(file)
        file.stat()
        if not os.access(file, os.R_OK):  # SQLite would only say that it cannot open it.
            raise PermissionError(0, "Permission denied. Operators must be in the service's group")
        connection = sqlite3.connect(file, timeout=5, isolation_level=None, check_same_thread=False)
        connection.row_factory = sqlite3.Row
        _migrate(connection, file)
    except FileNotFoundError as error:
        raise ServiceError(
            f"There is no store in {state_dir}. Start `hearsay`, or name another with --state."
        ) from error
    except OSError as error:
        raise ServiceError(f"Cannot open {file}: {error.strerror}.") from error
    except sqlite3.Error as error:
        raise ServiceError(f"Cannot open {file}: {error}.") from error
    return connection


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


def _migrate(connection: sqlite3.Connection, file: Path) -> None:
    def version() -> int:
        return int(connection.execute("PRAGMA user_version").fetchone()[0])

    if version() > len(MIGRATIONS):
        raise ServiceError(f"{file} was written by a newer Hearsay (schema {version()}). Upgrade.")
    if version() < len(MIGRATIONS):
        with transaction(connection):
            for script in MIGRATIONS[version() :]:
                for statement in script.split(";\n"):
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
