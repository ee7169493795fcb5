"""What an operator does to a file: re-run it, play it, decide on it, hand it on."""

import sqlite3
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.binding import Binding

from hearsay_engine.errors import AudioError, ServiceError
from hearsay_engine.report import Report, Stretch
from hearsay_engine.settings.config import Config
from hearsay_engine.store.records import MARK_WORDS, Entry, Mark
from hearsay_engine.store.store import Store
from hearsay_engine.wording import clock, counted, plain
from hearsay_tui import history
from hearsay_tui.case import Case
from hearsay_tui.dashboard import keys, own_prompt
from hearsay_tui.dashboard.browse import Browse
from hearsay_tui.dashboard.help import Help
from hearsay_tui.dashboard.picker import DetectorPicker
from hearsay_tui.dashboard.player import Player
from hearsay_tui.dashboard.prompt import Prompt
from hearsay_tui.dashboard.tabs import TABS
from hearsay_tui.decoder import Decoder
from hearsay_tui.evidence import Depth


class Triage(Browse):
    BINDINGS: ClassVar = [
        *keys.bindings(),
        *(Binding(str(index + 1), f"tab({index})", show=False) for index in range(len(TABS))),
    ]

    def __init__(
        self, store: Store, asked_inboxes: Sequence[Path], config: Config, config_file: Path | None
    ) -> None:
        super().__init__(store, asked_inboxes, config)
        self._config, self._config_file = config, config_file
        self._undo: list[list[int]] = []  # The events of each of this operator's own changes.
        self._player: Player | None = None

    def on_unmount(self) -> None:
        if self._player:
            self._player.stop()

    def action_help(self) -> None:
        self.app.push_screen(Help())

    def action_next_to_review(self) -> None:
        self._with_store(self.go_to_next_to_review)

    def action_unfold(self) -> None:
        self.detail.toggle(Depth.DETECTORS)

    def action_features(self) -> None:
        self.detail.toggle(Depth.FEATURES)

    def action_words(self) -> None:
        case = self.current_case()
        missing = case and case.report.segments and not (case.words.transcript or case.words.wanted)
        if case and missing and case.entry.provisional:
            self.say("The recording is still arriving. It can be transcribed once it is whole.")
        elif case and missing:
            self._with_store(partial(self.store.transcripts.request, [case.entry.recording_id]))
            self.current_case()
        if not (missing and self.detail.showing_words):
            self.detail.toggle_words()

    def action_like_voices(self) -> None:
        from hearsay_tui.dashboard.like_voices import LikeVoices

        def go_to(sighting_id: int | None) -> None:
            if sighting_id:
                self.go_to(sighting_id)

        if case := self.current_case():
            self.app.push_screen(LikeVoices(self._config, case.entry), go_to)

    def action_own_prompt(self) -> None:
        def teach(audio: str, stretch: Stretch, name: str | None) -> None:
            if name:
                self.say(f"Learning {name}.")
                self._teach(name, audio, stretch)

        if (case := self.current_case()) and (stretch := self.detail.timeline.chosen):
            title = f"Own prompt: {clock(stretch.start_s)} to {clock(stretch.end_s)} of {case.entry.name}"
            prompt = Prompt(title, Text(own_prompt.WARNING), "Its name, such as greeting")
            self.app.push_screen(prompt, partial(teach, case.audio, stretch))
        else:
            self.say("First choose the stretch, with ] or [.")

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

        entries = self._targets()
        if any(entry.provisional for entry in entries):
            self.say("A recording that is still arriving gets its full run once it is whole.")
        if entries := [entry for entry in entries if not entry.provisional]:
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
            case = self.current_case()
            notes = case.notes if case and [case.entry.id] == [entry.id for entry in entries] else []
            prompt = Prompt(f"Note on {_subject(entries)}", history.thread(notes) if notes else None)
            self.app.push_screen(prompt, partial(save, entries))

    def action_undo(self) -> None:
        if not self._undo:
            self.say("There is nothing to undo.")
        elif self._with_store(partial(self.store.reviews.undo, self._undo[-1])):
            self._done(f"Undone, for {counted(len(self._undo.pop()), 'recording')}.")

    def action_copy(self) -> None:
        if entry := self.files.current:
            self.app.copy_to_clipboard(plain(entry.path))
            self.say(f"Copied {entry.path}")

    def action_export(self, public: bool) -> None:
        if case := self.current_case():
            self._export(case, public)

    def action_play(self) -> None:
        if self._player:
            self._player.stop()
        elif case := self.current_case():
            self._player = Player(Decoder(self._config.limits))
            self._play(self._player, case.playable, self.detail.timeline.chosen)

    @work(thread=True)
    def _teach(self, name: str, audio: str, stretch: Stretch) -> None:
        try:
            self.say(own_prompt.teach(self._config.as_options(self._config_file), name, audio, stretch))
        except ServiceError as error:
            self.say(f"{name} was not learned. {error}", problem=True)

    @work(thread=True)
    def _export(self, case: Case, public: bool) -> None:
        from hearsay_tui.page.writing import Page

        wordless = (
            " It has no transcript; w makes one."
            if case.report.segments and not case.words.transcript
            else ""
        )
        try:
            media = Decoder(self._config.limits).media(case.playable, sound=True)
            self.say(f"Wrote {Page(case, case.words.transcript, media, public=public).write()}{wordless}")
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
