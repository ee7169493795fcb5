"""What an operator does to a file: re-run it, play it, decide on it, hand it on."""

import sqlite3
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual import work
from textual.binding import Binding

from hearsay_engine.errors import AudioError, ServiceError
from hearsay_engine.report import Report, Stretch
from hearsay_engine.store.records import MARK_WORDS, Entry, Mark
from hearsay_engine.store.store import Store
from hearsay_engine.wording import counted, plain
from hearsay_tui.case import Case
from hearsay_tui.dashboard import keys
from hearsay_tui.dashboard.browse import Browse
from hearsay_tui.dashboard.help import Help
from hearsay_tui.dashboard.note import NotePrompt
from hearsay_tui.dashboard.picker import DetectorPicker
from hearsay_tui.dashboard.player import Player
from hearsay_tui.dashboard.tabs import TABS


class Triage(Browse):
    BINDINGS: ClassVar = [
        *keys.bindings(),
        *(Binding(str(index + 1), f"tab({index})", show=False) for index in range(len(TABS))),
    ]

    def __init__(self, store: Store, asked_inboxes: Sequence[Path]) -> None:
        super().__init__(store, asked_inboxes)
        self._undo: list[list[int]] = []  # The events of each of this operator's own changes.
        self._player: Player | None = None

    def on_unmount(self) -> None:
        if self._player:
            self._player.stop()

    def action_help(self) -> None:
        self.app.push_screen(Help())

    def action_next_flag(self) -> None:
        self._with_store(self.go_to_next_flag)

    def action_features(self) -> None:
        self.detail.toggle_features()

    def action_stretch(self, way: int) -> None:
        if not self.current_case():
            return
        if not self.detail.timeline.step(way):
            self.say("This file has no suspect stretch.")
        elif not self.detail.timeline.display:
            self.action_open()

    def action_rerun(self) -> None:
        def queue(entries: list[Entry], names: list[str] | None) -> None:
            if names and self._with_store(partial(self.store.jobs.request, [e.id for e in entries], names)):
                self._done(f"Re-running {_subject(entries)}.")

        if entries := self._targets():
            self.app.push_screen(
                DetectorPicker(_subject(entries), self.pulse.health), partial(queue, entries)
            )

    def action_mark(self, mark: Mark) -> None:
        if entries := self._targets():
            self._review(entries, mark, "")

    def action_note(self) -> None:
        def save(entries: list[Entry], note: str | None) -> None:
            if note:
                self._review(entries, "", note)

        if entries := self._targets():
            self.app.push_screen(NotePrompt(_subject(entries)), partial(save, entries))

    def action_undo(self) -> None:
        if not self._undo:
            self.say("There is nothing to undo.")
        elif self._with_store(partial(self.store.reviews.undo, self._undo[-1])):
            self._done(f"Undone, for {counted(len(self._undo.pop()), 'recording')}.")

    def action_copy(self) -> None:
        if entry := self.files.current:
            self.app.copy_to_clipboard(plain(entry.path))
            self.say(f"Copied {entry.path}")

    def action_export(self) -> None:
        if case := self.current_case():
            self._export(case)

    def action_play(self) -> None:
        if self._player:
            self._player.stop()
        elif case := self.current_case():
            self._player = Player()
            self._play(self._player, case.playable, self.detail.timeline.chosen)

    @work(thread=True)
    def _export(self, case: Case) -> None:
        from hearsay_tui.html_report import write_report

        try:
            self.say(f"Wrote {write_report(case)}")
        except OSError as error:
            self.say(f"Cannot write the report: {error}", problem=True)

    @work(thread=True)
    def _play(self, player: Player, report: Report, stretch: Stretch | None) -> None:
        try:
            player.play(report, stretch)
        except (AudioError, OSError) as error:
            self.say(f"Cannot play. {error}", problem=True)
        self._player = None

    def _targets(self) -> list[Entry]:
        """The selection, or else the file under the cursor, read afresh. Only scored files count."""
        ids = sorted(self.files.selected) or self.files.ids[self.files.cursor : self.files.cursor + 1]
        entries: list[Entry] = []
        self._with_store(lambda: entries.extend(e for e in self.store.entries(ids) if e.verdict))
        if ids and not entries:
            self.say("That file has no verdict yet.")
        return entries

    def _review(self, entries: list[Entry], mark: Mark, note: str) -> None:
        if self._with_store(lambda: self._undo.append(self.store.reviews.add(entries, mark, note))):
            self._done(f"{_subject(entries)}: {MARK_WORDS[mark] if mark else 'note saved'}. u undoes it.")

    def _done(self, text: str) -> None:
        self.files.selected.clear()
        self.files.reread()
        self.app.clear_notifications()
        self.say(text)

    def _with_store(self, call: Callable[[], object]) -> bool:
        try:
            self.store.follow_file()
            call()
        except (sqlite3.Error, ServiceError) as error:
            self.say(f"That did not work: {error}. Nothing was changed.", problem=True)
            return False
        return True


def _subject(entries: list[Entry]) -> str:
    return entries[0].name if len(entries) == 1 else counted(len(entries), "file")
