"""The list of keys."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Label

from hearsay_tui.dashboard.keys import GROUPS


class Keys(VerticalScroll):
    BINDINGS: ClassVar = [Binding("j", "scroll_down"), Binding("k", "scroll_up")]


class Help(ModalScreen[None]):
    BINDINGS: ClassVar = [Binding("escape,q,question_mark", "dismiss")]

    def compose(self) -> ComposeResult:
        with Keys(classes="dialog") as keys:
            keys.border_title, keys.border_subtitle = "Keys", "j and k scroll, Esc closes"
            for title, commands in GROUPS.items():
                yield Label(title, classes="title")
                for command in commands:
                    yield Label(Content.assemble((f"  {command.shown:<10}", "bold"), command.about))
