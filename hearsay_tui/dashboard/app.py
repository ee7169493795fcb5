"""Wires the screen, the store and the command palette together."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from textual.app import App, SystemCommand
from textual.screen import Screen

from hearsay_engine.settings.config import Config, load_config
from hearsay_engine.store.store import Store
from hearsay_tui.dashboard import keys
from hearsay_tui.dashboard.tabs import TABS
from hearsay_tui.dashboard.triage import Triage


class Dashboard(App[None]):
    TITLE = "Hearsay"
    CSS_PATH = "dashboard.tcss"
    NOTIFICATION_TIMEOUT = 4
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (150, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (42, "-tall")]  # noqa: RUF012

    def __init__(
        self,
        state_dir: Path,
        asked_inboxes: Sequence[Path] = (),
        config: Config | None = None,
        config_file: Path | None = None,
    ) -> None:
        super().__init__()
        self._config, self._config_file = config or load_config(state_dir=state_dir), config_file
        self._store = Store(state_dir)
        self._store.set_patience(0.5)  # This connection is the screen's own.
        self._asked_inboxes = asked_inboxes

    def get_default_screen(self) -> Triage:
        return Triage(self._store, self._asked_inboxes, self._config, self._config_file)

    def on_unmount(self) -> None:
        self._store.close()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if isinstance(screen, Triage):
            for command in keys.COMMANDS:
                run = partial(self.run_action, keys.target(command))
                yield SystemCommand(command.about, f"Key: {command.shown}", run)
            for index, tab in enumerate(TABS):
                yield SystemCommand(
                    f"Tab: {tab.title}", f"Key: {index + 1}", partial(screen.action_tab, index)
                )
