"""The detector picker. It returns the chosen names, and starts nothing by itself."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Label, OptionList
from textual.widgets.option_list import Option

from hearsay_engine.registry import DETECTORS, GATE
from hearsay_engine.service.presence import Health
from hearsay_engine.wording import plain

_MOVING = [name for name, entry in DETECTORS.items() if {"vote", "raise"} & set(entry.roles)]
PRESETS = {
    "all": list(DETECTORS),
    "voters": _MOVING,
    "neural": ["ssl_probe", "ssl_head"],
    "evidence": [name for name in DETECTORS if name not in _MOVING],
    "none": [],
}


class Choices(OptionList):
    """Not Textual's SelectionList, which shows what is ticked by colour alone."""

    BINDINGS: ClassVar = [
        Binding("j", "cursor_down"),
        Binding("k", "cursor_up"),
        Binding("space", "select"),
        Binding("enter", "screen.run"),
    ]


class DetectorPicker(ModalScreen[list[str] | None]):
    BINDINGS: ClassVar = [
        Binding("escape,q", "dismiss(None)"),
        *(Binding(str(key), f"preset('{name}')") for key, name in enumerate(PRESETS, 1)),
    ]

    def __init__(self, subject: str, health: Health | None) -> None:
        super().__init__()
        self._subject, self._daemon_up = subject, health is not None
        self._roles, self._unavailable = (health.roles, health.unavailable) if health else ({}, {})
        self._chosen: set[str] = set()
        self._choices = Choices(
            *(Option("", name, disabled=name in self._unavailable or name == GATE) for name in DETECTORS)
        )

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield Label(Content(f"Re-run {self._subject}"), classes="title")
            yield Label("  ".join(f"[b]{key}[/b] {name}" for key, name in enumerate(PRESETS, 1)))
            yield self._choices
            for name, reason in self._unavailable.items():
                yield Label(Content(f"{name}: {plain(reason)}"), classes="hint")
            if not self._daemon_up:
                yield Label("The daemon is down; the re-run will wait for it.", classes="hint")
            yield Label("[b]Space[/b] toggles  [b]Enter[/b] runs  [b]Esc[/b] cancels")

    def on_mount(self) -> None:
        self._choices.highlighted = 1
        self.action_preset("all")

    def on_option_list_option_highlighted(self) -> None:
        self._show()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._chosen ^= {str(event.option_id)}
        self._show()

    def action_preset(self, preset: str) -> None:
        self._chosen = {GATE, *PRESETS[preset]} - self._unavailable.keys()
        self._show()

    def action_run(self) -> None:
        self.dismiss([name for name in DETECTORS if name in self._chosen])

    def _show(self) -> None:
        for index, (name, entry) in enumerate(DETECTORS.items()):
            cursor = "❯" if index == self._choices.highlighted else " "
            tick = "x" if name in self._chosen else " "
            about = f"{entry.about} Always on." if name == GATE else entry.about
            about = "Unavailable: see below" if name in self._unavailable else about
            line = f"{cursor} [{tick}] {name:<15}{self._roles.get(name, entry.roles[0]):<9}{about}"
            self._choices.replace_option_prompt(name, Content(line))
