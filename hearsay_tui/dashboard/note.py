"""Asks for a note on a file, and returns it."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Label


class NotePrompt(ModalScreen[str | None]):
    BINDINGS: ClassVar = [Binding("escape", "dismiss(None)")]

    def __init__(self, subject: str) -> None:
        super().__init__()
        self._subject = subject

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield Label(Content(f"Note on {self._subject}"), classes="title")
            yield Input()
            yield Label("[b]Enter[/b] saves  [b]Esc[/b] cancels")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value.strip())
