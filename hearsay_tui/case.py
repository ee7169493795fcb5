"""Everything that the store knows about one scored file."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from hearsay_engine.files import sha256_of
from hearsay_engine.report import Report
from hearsay_engine.store.audit import Link
from hearsay_engine.store.records import MARK_WORDS, Entry, Review, Run, is_missing, signature, stamp
from hearsay_engine.store.reviews import standing
from hearsay_engine.store.store import Store
from hearsay_engine.store.transcripts import Words
from hearsay_engine.wording import counted
from hearsay_tui import look

_MOST_COPIES = 6


@dataclass(frozen=True)
class Fresh:
    """A report that no store holds."""

    report: Report
    rules: str

    @property
    def playable(self) -> Report:
        return self.report


@dataclass(frozen=True)
class Case:
    entry: Entry
    report: Report
    runs: list[Run]  # Newest first, with those of whatever it overwrote.
    reviews: list[Review]
    actions: list[str]
    copies: list[Entry]  # A few other sightings of the recording.
    audio: str  # Where it can be read now.
    words: Words
    trail: list[Link]
    changed: bool = False  # Other bytes lie at its path, and the daemon has not seen them yet.

    @classmethod
    def load(cls, store: Store, entry: Entry, *, check_disk: bool = False) -> Case:
        """The dashboard does not `check_disk`, which can take long on a share."""
        report = store.report(entry)
        changed = check_disk and entry.present and not report.provisional and _differs(entry, report)
        if check_disk and entry.present and (changed or is_missing(entry.file)):
            entry = replace(entry, present=False)
        actions = [
            f"Action {action.name}: {action.status} (tries: {action.attempts}). {action.cause}".strip()
            for action in store.actions.of(entry.id)
        ]
        copies = [other for other in store.of(entry.recording_id, _MOST_COPIES) if other.id != entry.id]
        history, reviews = store.history(entry), store.reviews.of(entry.recording_id)
        audio, words = store.audio(entry, check_disk), store.transcripts.of(entry.recording_id)
        trail = store.audit.of(entry.recording_id)
        return cls(entry, report, history, reviews, actions, copies, audio, words, trail, changed)

    @property
    def playable(self) -> Report:
        """The report, pointing at the audio."""
        return replace(self.report, path=self.audio)

    @property
    def warning(self) -> str:
        if self.changed:
            return "The file has changed since it was scored. This is about what it held before."
        if self.report.provisional and self.entry.present:
            return "Live: the recording is still arriving, and this verdict may change."
        if self.entry.present or not self.entry.signature:
            return ""
        return "The file is gone." if self.audio == self.entry.path else "The file is gone; a copy is left."

    @property
    def current(self) -> Run | None:
        """A recording that is still arriving has none."""
        return next((run for run in self.runs if run.id == self.entry.run_id), None)

    @property
    def rules(self) -> str:
        return self.current.rules if self.current else ""

    @property
    def rerun(self) -> Run | None:
        """The latest run that sits beside the current verdict."""
        own = (r for r in self.runs if r.recording_id == self.entry.recording_id and not r.report.provisional)
        return next((run for run in own if self.entry.run_id and run.id > self.entry.run_id), None)

    def kind_of(self, run: Run) -> str:
        if run.recording_id != self.entry.recording_id:
            return "of other content under this name"
        if run.id == self.entry.run_id:
            return "current"
        if run.report.provisional:
            return "provisional, during the call"
        return "earlier" if run.full else run.detectors.replace(",", ", ") or "re-run"

    @property
    def review(self) -> str:
        """The mark with its author and time, and the number of notes. Empty with neither."""
        notes = f"; {counted(len(self.notes), 'note')} below" if self.notes else ""
        return self.marked + notes if self.entry.mark or notes else ""

    @property
    def marked(self) -> str:
        latest = standing(self.reviews, "mark")[-1:]
        return " ".join([MARK_WORDS[self.entry.mark].capitalize(), *map(by, latest)])

    @property
    def notes(self) -> list[Review]:
        return standing(self.reviews, "note")


def by(event: Review) -> str:
    return f"({event.author}, {look.timestamp(event.at, '%Y-%m-%d %H:%M')})"


def _differs(entry: Entry, report: Report) -> bool:
    try:
        if (now := signature(os.lstat(entry.file))) == entry.signature:
            return False
        if report.sha256 and entry.path == entry.file and os.path.isfile(entry.file):
            return sha256_of(Path(entry.file)) != report.sha256
    except OSError:
        return False
    return stamp(now) != stamp(entry.signature)
