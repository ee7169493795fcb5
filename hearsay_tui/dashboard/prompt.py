"""Asks for a line of text, and returns it."""

from typing import ClassVar

from rich.console import RenderableType
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Label, Static


class Prompt(ModalScreen[str | None]):
    """`above` is what the answer follows, such as the notes so far."""

    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar = [Binding("escape", "dismiss(None)")]

    def __init__(self, title: str, above: RenderableType | None = None, placeholder: str = "") -> None:
        super().__init__()
        self._title, self._above, self._placeholder = title, above, placeholder

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield Label(Content(self._title), classes="title")
            if self._above:
                yield VerticalScroll(Static(self._above), classes="above")
            yield Input(placeholder=self._placeholder)
            yield Label("[b]Enter[/b] saves  [b]Esc[/b] cancels")

    def on_mount(self) -> None:
        for above in self.query(VerticalScroll):
            above.scroll_end(animate=False)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value.strip())
