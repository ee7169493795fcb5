"""The audit trail: every run, review, finished action and erasure, chained by hash.

An entry holds only a salted digest of its details, which stay in their own table. So an edit there
shows as well, and an erasure can take the details away and leave the chain whole.
"""

import hashlib
import json
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from hearsay_engine.store.database import AMONG, Database
from hearsay_engine.store.packing import compact, load
from hearsay_engine.store.records import iso

START = "0" * 64
_PAGE = 500
_DETAILS = {
    "run": """SELECT path, full, verdict, score, duration_s, detectors, model, rules, finished
              FROM runs WHERE id = ?""",
    "review": "SELECT sha256, kind, mark, note, undoes, author, at FROM reviews WHERE id = ?",
    "action": "SELECT path, name, run_id AS run, status, attempts, cause FROM actions WHERE id = ?",
    "erasure": "SELECT author, reason, entries FROM erasures WHERE id = ?",
}
_UNCHAINED = """id NOT IN (SELECT subject FROM audit WHERE kind = '{}' AND subject NOT NULL)"""
# What the chain does not hold, but must agree with what it does. Each gives the ids that do not.
_AGREEMENTS = {
    "Run {} is not in the trail.": f"SELECT id FROM runs WHERE {_UNCHAINED.format('run')}",
    "Review {} is not in the trail.": f"SELECT id FROM reviews WHERE {_UNCHAINED.format('review')}",
    "Action {} is not in the trail.": f"""
        SELECT id FROM actions WHERE status != 'pending' AND {_UNCHAINED.format("action")}""",
    "Review {} was given to another recording.": """
        SELECT v.id FROM reviews v LEFT JOIN recordings r ON r.id = recording_id
        WHERE v.sha256 NOT NULL AND v.sha256 IS NOT r.sha256""",
    "Sighting {} shows another verdict than its recording's latest.": """
        SELECT s.id FROM sightings s LEFT JOIN recordings r ON r.id = s.recording_id
        LEFT JOIN runs ON runs.id = r.run_id AND runs.recording_id = r.id
        WHERE (s.run_id, s.verdict, s.score) IS NOT (runs.id, runs.verdict, runs.score)
            AND NOT (r.run_id IS NULL AND s.id IN (SELECT sighting_id FROM live)) OR EXISTS (
            SELECT 1 FROM runs later WHERE later.recording_id = r.id AND later.full
            AND later.verdict != 'failed' AND later.id > ifnull(r.run_id, 0))""",
    "Sighting {} shows another mark than its reviews give.": """
        SELECT id FROM sightings s WHERE mark != ifnull((
            SELECT mark FROM reviews v WHERE recording_id = s.recording_id AND kind = 'mark' AND NOT EXISTS (
                SELECT 1 FROM reviews WHERE recording_id = s.recording_id AND undoes = v.id)
            ORDER BY id DESC), '')""",
}


@dataclass(frozen=True)
class Link:
    """One entry. `salt` and `details` are None once erased."""

    number: int
    at: str
    kind: str
    details: dict[str, Any] | None
    salt: str | None
    digest: str
    hash: str


def digest_of(salt: str, details: object) -> str:
    return _sha256(salt + json.dumps(details, separators=(",", ":"), sort_keys=True))


def hash_of(previous: str, number: int, at: str, kind: str, digest: str) -> str:
    return _sha256(f"{previous} {number} {at} {kind} {digest}")


def breaks(links: Iterable[Link]) -> Iterator[str]:
    """A sentence for each place at which the chain was altered."""
    previous, blank = START, set()
    for link in links:
        if link.hash != hash_of(previous, link.number, link.at, link.kind, link.digest):
            yield f"Entry {link.number} was edited, or does not follow the entry before it."
        if link.details is None or link.salt is None:
            blank.add(link.number)
        elif link.digest != digest_of(link.salt, link.details):
            yield f"The {link.kind} of entry {link.number} was edited."
        elif link.kind == "erasure":
            blank -= set(link.details["entries"])
        previous = link.hash
    for number in sorted(blank):
        yield f"The details of entry {number} were removed, and no erasure accounts for that."


class Audit:
    def __init__(self, db: Database) -> None:
        self._db = db

    def append(self, kind: str, subject: int, at: float) -> None:
        number = (self._db.value("SELECT seq FROM sqlite_sequence WHERE name = 'audit'") or 0) + 1
        salt = os.urandom(16).hex()
        digest = digest_of(salt, self._details(kind, subject))
        link = hash_of(self.head(), number, iso(at), kind, digest)
        values = (number, at, kind, subject, *map(bytes.fromhex, (salt, digest, link)))
        self._db.run("INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?)", *values)

    def blank(self, kind: str, subjects: list[int]) -> list[int]:
        """Cut entries loose from details that are being erased. Gives their numbers."""
        sql = f"UPDATE audit SET subject = NULL, salt = NULL WHERE kind = ? AND subject {AMONG} RETURNING id"
        return self._db.column(sql, kind, json.dumps(subjects))

    def head(self) -> str:
        last = self._db.value("SELECT hash FROM audit ORDER BY id DESC LIMIT 1")
        return _hex(last) or START

    def links(self) -> Iterator[Link]:
        """Page by page, so that the daemon can write meanwhile."""
        after = 0
        while rows := self._db.rows("SELECT * FROM audit WHERE id > ? ORDER BY id LIMIT ?", after, _PAGE):
            for after, at, kind, subject, salt, digest, link in rows:
                details = self._details(kind, subject)
                yield Link(after, iso(at), kind, details, _hex(salt), _hex(digest) or "", _hex(link) or "")

    def of(self, recording_id: int) -> list[Link]:
        """The entries of one recording, without their details."""
        sql = """WITH own (kind, subject) AS (
                     SELECT 'run', id FROM runs WHERE recording_id = ?1
                     UNION ALL SELECT 'review', id FROM reviews WHERE recording_id = ?1
                     UNION ALL SELECT 'action', a.id FROM sightings s JOIN actions a ON sighting_id = s.id
                     WHERE recording_id = ?1)
                 SELECT id, at, kind, digest, hash FROM own
                 CROSS JOIN audit INDEXED BY audit_subject USING (kind, subject) ORDER BY id"""
        rows = self._db.rows(sql, recording_id)
        return [Link(n, iso(at), kind, None, None, d.hex(), h.hex()) for n, at, kind, d, h in rows]

    def disagreements(self) -> Iterator[str]:
        for sentence, sql in _AGREEMENTS.items():
            yield from map(sentence.format, self._db.column(sql))
        sql = "SELECT seq FROM sqlite_sequence WHERE name = 'audit' AND seq > (SELECT total(1) FROM audit)"
        if written := self._db.value(sql):
            yield f"Some of the {written} entries that were written are missing."

    def _details(self, kind: str, subject: int | None) -> dict[str, Any] | None:
        if kind not in _DETAILS or not subject or not (row := self._db.row(_DETAILS[kind], subject)):
            return None
        try:
            details = {"id": subject, **_spelt_out(row)}
            if kind == "run" and (report := load(self._db, subject)):
                details |= {"sha256": report["sha256"], "report_sha256": _sha256(compact(report))}
            return details
        except zlib.error, ValueError, TypeError, LookupError, AttributeError:  # An edit: the digest tells.
            return {"id": subject}


def _spelt_out(row: sqlite3.Row) -> dict[str, Any]:
    details = dict(row)
    if "path" in details:
        details["path"] = details["path"].decode(errors="surrogateescape") if details["path"] else None
    if "entries" in details:
        details["entries"] = json.loads(details["entries"])
    return details


def _hex(value: object) -> str | None:
    return value.hex() if isinstance(value, bytes) else None


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
