"""The recordings with a voice like one of this file's. It returns the one to go to."""

import sqlite3
from functools import partial
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Label, OptionList
from textual.widgets.option_list import Option

from hearsay_engine.errors import HearsayError
from hearsay_engine.service.voice_search import CAUTION, CONSENT, Like, similar, start_keeping
from hearsay_engine.settings.config import Config
from hearsay_engine.store.records import Entry
from hearsay_engine.store.store import Store
from hearsay_engine.wording import counted, plain
from hearsay_tui import look
from hearsay_tui.layout import shortened

_NAME_WIDTH = 25


class Likes(OptionList):
    BINDINGS: ClassVar = [Binding("j", "cursor_down"), Binding("k", "cursor_up")]


class LikeVoices(ModalScreen[int | None]):
    BINDINGS: ClassVar = [Binding("escape,q,n", "dismiss(None)"), Binding("y", "consent")]

    def __init__(self, config: Config, entry: Entry) -> None:
        super().__init__()
        self._config, self._entry = config, entry
        self._said, self._likes, self._keys = Label(Content("Searching.")), Likes(), Label()
        self._asking = False

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield Label(Content(f"Voices like those in {self._entry.name}"), classes="title")
            yield from (self._said, self._likes, self._keys)

    def on_mount(self) -> None:
        self._show("Searching.")
        self._search(consented=False)

    def action_consent(self) -> None:
        if self._asking:
            self._show("Turning voiceprints on.")
            self._search(consented=True)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(int(str(event.option_id)))

    @work(thread=True)
    def _search(self, *, consented: bool) -> None:
        show = partial(self.app.call_from_thread, self._show)
        try:
            with Store(self._config.state_dir) as store:
                if consented:
                    queued = counted(start_keeping(store, self._config), "stored file")
                    show(f"Voiceprints are now kept. Search again once the daemon has heard {queued} afresh.")
                elif store.voices.keeping:
                    likes = similar(store, self._config, self._entry)
                    show(CAUTION if likes else "No other stored recording has a like voice.", likes)
                else:
                    show(CONSENT, asking=True)
        except (HearsayError, sqlite3.Error) as error:
            show(plain(str(error)))

    def _show(self, text: str, likes: list[Like] | None = None, *, asking: bool = False) -> None:
        if not self.is_attached:  # Closed during the search.
            return
        self._asking, self._likes.display = asking, bool(likes)
        self._said.update(Content(text))
        self._likes.set_options(Option(Content(_line(like)), str(like.entry.id)) for like in likes or [])
        if likes:
            self._likes.highlighted = 0
            self._likes.focus()
        goes = "[b]Enter[/b] goes there  " if likes else ""
        self._keys.update(
            "[b]y[/b] turns them on  [b]Esc[/b] leaves them off" if asking else f"{goes}[b]Esc[/b] closes"
        )


def _line(like: Like) -> str:
    entry = like.entry
    outcome = look.outcome(entry.verdict, entry.score) if entry.verdict else ""
    name = shortened(entry.name, _NAME_WIDTH)
    return f"likeness {like.likeness:+4.1f}  {outcome:<17} {name}, speaker {like.speaker}"
