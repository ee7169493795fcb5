"""What the store takes and gives."""

import os
import pwd
import stat
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from hearsay_engine.report import Report, Verdict
from hearsay_engine.wording import plain

Mark = Literal["", "synthetic", "real", "unsure"]
Order = Literal["arrived", "score", "name", "length"]
Fields = Mapping[str, str]

TO_REVIEW: tuple[Verdict, ...] = ("synthetic", "uncertain")  # With no mark, these are the work list.
MARK_WORDS: dict[Mark, str] = {
    "": "not reviewed",
    "synthetic": "confirmed synthetic",
    "real": "confirmed real",
    "unsure": "unsure",
}


def signature(status: os.stat_result) -> str:
    """Changes with every write. ctime is there because copying tools set mtime back."""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def stamp(seen: str | None) -> str | None:
    """The part of a signature that a move, or a change of owner or mode, leaves alone."""
    return seen and seen.rpartition(":")[0]


def size_of(seen: str | None) -> int:
    return int((seen or "0").partition(":")[0])


def is_missing(path: str) -> bool:
    """A folder that is closed to us, or a share that does not answer, is no proof of that."""
    try:
        return not stat.S_ISREG(os.lstat(path).st_mode)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)


def folded(text: str) -> str:
    """As it is searched: with no case, and alike whether or not macOS has split its accents off."""
    return unicodedata.normalize("NFKC", plain(text)).casefold()


def iso(when: float) -> str:
    return datetime.fromtimestamp(when, UTC).isoformat(timespec="milliseconds")


def user_name() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())


@dataclass(frozen=True)
class File:
    """A file at one moment. A stream, which lies nowhere, has no signature."""

    path: str
    name: str
    signature: str | None = None
    inode: int | None = None
    watched: bool = False

    @classmethod
    def of(cls, path: str, name: str, status: os.stat_result, *, watched: bool) -> File:
        return cls(path, name, signature(status), status.st_ino % 2**63, watched)

    @property
    def mtime_ns(self) -> int | None:
        return int(self.signature.split(":")[1]) % 2**63 if self.signature else None


@dataclass(frozen=True)
class Found:
    """A recording in a `File`: the file itself, or one of its members."""

    path: str
    name: str
    sha256: str | None  # None if it could not be read.
    reading: str = ""
    metadata: Mapping[str, Fields] = field(default_factory=dict)  # By source.
    problem: str = ""  # Why it will never be read. With neither this nor a hash, it may be read later.


class Maker(NamedTuple):
    """All that decides a full run's report, besides the bytes."""

    model: str
    rules: str
    detectors: str


@dataclass(frozen=True)
class Query:
    verdicts: Sequence[str] = ()
    name: str = ""
    min_score: float | None = None
    max_score: float | None = None
    since: float | None = None
    until: float | None = None
    search: str = ""  # In the name, the metadata or the transcript.
    marks: Sequence[Mark] = ()
    before: int | None = None  # Only sightings with lower ids.
    order: Order = "arrived"
    descending: bool = False

    @property
    def sorting(self) -> tuple[Order, bool]:
        return self.order, self.descending


@dataclass(frozen=True)
class Entry:
    """One sighting, with its recording's verdict and mark. Before any run, only a call has a verdict."""

    id: int
    recording_id: int
    path: str
    file: str  # What lies on disk: `path`, or the archive or mail that holds it.
    name: str
    metadata: Fields
    signature: str | None
    watched: bool
    arrived: float
    present: bool
    run_id: int | None
    verdict: Verdict | None
    score: float | None
    duration_s: float | None
    duplicate_of: str | None
    mark: Mark
    notes: int
    waiting: str | None  # None with nothing queued; else why it waits, or '' if only for its turn.
    resembles: str | None = None  # The voices on the watchlist that it is like.

    @property
    def provisional(self) -> bool:
        """Its verdict is on a call that is still being written, or that has only just ended."""
        return bool(self.verdict and not self.run_id)

    @property
    def settled(self) -> bool:
        """It has a final verdict, and nothing is queued for it."""
        return bool(self.run_id) and self.waiting is None

    def checked(self) -> Entry:
        """Nothing watches a file that was added from outside the inboxes, so only the disk knows of it."""
        return (
            replace(self, present=False)
            if self.present and not self.watched and is_missing(self.file)
            else self
        )


@dataclass(frozen=True)
class Run:
    id: int
    recording_id: int
    full: bool
    detectors: str
    rules: str
    finished: float
    report: Report


@dataclass(frozen=True)
class Review:
    id: int
    kind: Literal["mark", "note", "undo"]
    mark: Mark | None
    note: str | None
    undoes: int | None
    author: str
    at: float
