"""One connection to the store's SQLite file."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hearsay_engine.errors import ServiceError

FILE_NAME = "hearsay.db"
PRIVATE = 0o660  # The service's user and its operators' group; nobody else.
AMONG = "IN (SELECT value FROM json_each(?))"  # Takes a JSON list, of any length.


def make_private(file: Path) -> None:
    """Create `file`, and its folder, closed to other users whatever the umask."""
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    try:
        descriptor = os.open(file, os.O_CREAT | os.O_EXCL | os.O_WRONLY, PRIVATE)
    except FileExistsError:
        return
    os.fchmod(descriptor, PRIVATE)
    os.close(descriptor)


class Database:
    """The rollback journal is kept on purpose: several processes write, perhaps over a network."""

    def __init__(self, state_dir: Path, *, create: bool, patience_s: float) -> None:
        self.folder, self.file = state_dir, state_dir / FILE_NAME
        try:
            if create:
                make_private(self.file)
            status = self.file.stat()
            if not os.access(self.file, os.R_OK):  # SQLite would only say that it cannot open it.
                raise PermissionError(0, "Permission denied. Operators must be in the service's group")
        except FileNotFoundError as error:
            raise ServiceError(
                f"There is no store in {state_dir}. Start `hearsay`, or name another with --state."
            ) from error
        except OSError as error:
            raise ServiceError(f"Cannot open {self.file}: {error.strerror}.") from error
        self._identity = status.st_dev, status.st_ino
        self.connection = sqlite3.connect(
            self.file, timeout=patience_s, isolation_level=None, check_same_thread=False
        )
        self.connection.row_factory = sqlite3.Row
        self.run("PRAGMA secure_delete = ON")

    def run(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        return self.connection.execute(sql, parameters)

    def rows(self, sql: str, *parameters: object) -> list[sqlite3.Row]:
        return self.run(sql, *parameters).fetchall()

    def row(self, sql: str, *parameters: object) -> sqlite3.Row | None:
        return next(iter(self.rows(sql, *parameters)), None)

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *parameters)]

    def value(self, sql: str, *parameters: object) -> Any:
        return next(iter(self.column(sql, *parameters)), None)

    def insert(self, table: str, **values: object) -> int:
        sql = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
        return self.run(sql, *values.values()).lastrowid or 0

    def update(self, table: str, row_id: int, **values: object) -> bool:
        """False if there is no such row."""
        sql = f"UPDATE {table} SET {', '.join(f'{name} = ?' for name in values)} WHERE id = ?"
        return self.run(sql, *values.values(), row_id).rowcount > 0

    def script(self, text: str) -> None:
        """Unlike `executescript`, this stays inside the open transaction."""
        statement = ""
        for line in text.splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                self.run(statement)
                statement = ""

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Joins the one that is open, if there is one."""
        if self.connection.in_transaction:
            yield
            return
        with self.connection:
            self.run("BEGIN IMMEDIATE")
            before = self.connection.total_changes
            yield
            if self.connection.total_changes != before:
                self.run("UPDATE store SET commits = commits + 1")

    def compact(self) -> str | None:
        """Rewrite the file if that is due, so that nothing deleted lingers between its rows.

        If it cannot be done now, it stays due, and this gives the cause.
        """
        try:
            if self.value("SELECT compaction_due FROM store"):
                self.run("VACUUM")
                self.run("UPDATE store SET compaction_due = 0")
        except sqlite3.OperationalError as error:
            return str(error)
        return None

    def replaced(self) -> bool:
        """Whether the file that is open is no longer the one in the state folder."""
        try:
            status = self.file.stat()
        except OSError:
            return True
        return (status.st_dev, status.st_ino) != self._identity or not status.st_size
