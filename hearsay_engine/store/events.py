"""The latest changes to sightings, in order, for whoever follows the store. Triggers write them."""

from typing import NamedTuple

from hearsay_engine.store.database import Database

_PAGE = 200


class Event(NamedTuple):
    number: int
    at: float
    kind: str
    sighting_id: int


class Events:
    def __init__(self, db: Database) -> None:
        self._db = db

    def newest(self) -> int:
        return int(self._db.value("SELECT ifnull(max(id), 0) FROM events"))

    def after(self, number: int) -> list[Event]:
        sql = "SELECT id, at, kind, sighting_id FROM events WHERE id > ? ORDER BY id LIMIT ?"
        return [Event(*row) for row in self._db.rows(sql, number, _PAGE)]
