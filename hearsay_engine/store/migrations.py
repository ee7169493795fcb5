"""Brings a store of any released schema up to date, in one transaction, so that a kill undoes it."""

from importlib.resources import files

from hearsay_engine.errors import ServiceError
from hearsay_engine.store import schema_1
from hearsay_engine.store.database import Database

VERSION = 2


def migrate(db: Database, *, create: bool) -> None:
    version = db.value("PRAGMA user_version")
    if version > VERSION:
        raise ServiceError(f"{db.file} was written by a newer Hearsay (schema {version}). Upgrade.")
    if not version and (not create or db.value("SELECT count(*) FROM sqlite_master")):
        raise ServiceError(f"{db.file} is empty, or is not Hearsay's. Restore a backup, or remove it.")
    if version < VERSION:
        with db.transaction():
            if (version := db.value("PRAGMA user_version")) < VERSION:  # Another may have come first.
                _to_schema_2(db, from_1=version == 1)
                db.run(f"PRAGMA user_version = {VERSION}")
        db.compact()


def _to_schema_2(db: Database, *, from_1: bool) -> None:
    if from_1:
        schema_1.set_aside(db)
    db.script(files(__package__).joinpath("schema.sql").read_text())
    if from_1:
        schema_1.carry_over(db)
