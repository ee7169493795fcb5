"""The pane that explains the file under the cursor."""

from rich.console import RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from hearsay_engine.store.records import Entry
from hearsay_engine.wording import plain
from hearsay_tui import evidence, transcript
from hearsay_tui.brief import Brief
from hearsay_tui.case import Case
from hearsay_tui.dashboard.timeline import Timeline
from hearsay_tui.decoder import Decoder
from hearsay_tui.evidence import Depth


class Detail(VerticalScroll):
    def __init__(self, decoder: Decoder) -> None:
        super().__init__()
        self.case: Case | None = None
        self.timeline = Timeline(decoder)
        self._headline, self._body = Static(id="headline"), Static()
        self._depth, self.showing_words = Depth.BRIEF, False

    def compose(self) -> ComposeResult:
        yield from (self._headline, self.timeline, self._body)

    def show(self, case: Case) -> None:
        if case == self.case:
            return
        if not self.case or case.entry.id != self.case.entry.id:
            self.scroll_home(animate=False)
        self.case = case
        self._headline.update(evidence.headline(case.report, case))
        self.timeline.show(case.playable)
        self._show_body(case)

    def show_unscored(self, entry: Entry | None) -> None:
        self.case = None
        text = Text()
        if entry:
            text.append(entry.name, "bold").append(f"\n{plain(entry.waiting or 'Not scored yet.')}")
        self._headline.update(text)
        self.timeline.show(None)
        self._body.update("")

    def toggle(self, depth: Depth) -> None:
        folding = self._depth is depth and not self.showing_words
        self._depth, self.showing_words = Depth.BRIEF if folding else depth, False
        if self.case:
            self._show_body(self.case)

    def toggle_words(self) -> None:
        self.showing_words = not self.showing_words
        if self.case:
            self._show_body(self.case)

    def _show_body(self, case: Case) -> None:
        words = self.showing_words
        self._body.update(_words(case) if words else evidence.details(case.report, case, self._depth, "x"))


def _words(case: Case) -> RenderableType:
    words = case.words
    if words.transcript:
        return transcript.shown(Brief(case.report, words.transcript))
    if not case.report.segments:
        return Text("\nThere is no speech to transcribe.")
    if words.wanted:
        return Text(f"\nWaiting for the daemon to transcribe it. {plain(words.cause)}")
    cause = f" {plain(words.cause)}" if words.cause else ""
    return Text(f"\nThere is no transcript.{cause}\nw asks for one, and x shows the evidence.")
