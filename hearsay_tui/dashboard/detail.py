"""The pane that explains the file under the cursor."""

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from hearsay_engine.store.records import Entry
from hearsay_engine.wording import plain
from hearsay_tui import evidence
from hearsay_tui.case import Case
from hearsay_tui.dashboard.timeline import Timeline


class Detail(VerticalScroll):
    def __init__(self) -> None:
        super().__init__()
        self.case: Case | None = None
        self.timeline = Timeline()
        self._headline, self._body = Static(id="headline"), Static()
        self._features = False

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

    def toggle_features(self) -> None:
        self._features = not self._features
        if self.case:
            self._show_body(self.case)

    def _show_body(self, case: Case) -> None:
        self._body.update(evidence.details(case.report, case, features=self._features))
