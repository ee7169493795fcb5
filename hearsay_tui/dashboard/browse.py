"""The main screen's layout, and finding one's way round the files."""

import os
import sqlite3
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import get_args

from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content
from textual.screen import Screen
from textual.timer import Timer
from textual.widgets import Footer, Input, Static

from hearsay_engine.errors import ServiceError
from hearsay_engine.settings.config import Config
from hearsay_engine.store.records import Order, Query
from hearsay_engine.store.store import Store
from hearsay_engine.wording import listed, plain
from hearsay_tui.case import Case
from hearsay_tui.dashboard.detail import Detail
from hearsay_tui.dashboard.feed import Feed, Listing, Pulse, Totals
from hearsay_tui.dashboard.file_list import FileList
from hearsay_tui.dashboard.status import StatusLine
from hearsay_tui.dashboard.tabs import ALL, TABS, WORK_LIST, TabRow
from hearsay_tui.decoder import Decoder

_DETAIL_DELAY_S = 0.05  # A held key moves the cursor without laying out every file on the way.
_STARTING_S = 2.0


class Browse(Screen[None]):
    AUTO_FOCUS = "FileList"

    def __init__(self, store: Store, asked_inboxes: Sequence[Path], config: Config) -> None:
        super().__init__()
        self.store, self._asked_inboxes = store, set(map(os.path.realpath, asked_inboxes))
        self.files, self.detail = FileList(store, config.metadata.columns), Detail(Decoder(config.limits))
        self.pulse = Pulse(None, "")
        self._tabs, self._status, self._empty = TabRow(), StatusLine(), Static(id="empty")
        self._filter = Input(
            placeholder="Search names, metadata and words; Enter keeps it, Esc clears it", compact=True
        )
        self._query, self._tab = Query(descending=True), 0
        self._feed = Feed(store.state_dir, self._query, self.post_message)
        self._counts: Counter[str] = Counter()
        self._follow: int | None = None
        self._detail_timer: Timer | None = None
        self._starting_until = time.monotonic() + _STARTING_S

    def compose(self) -> ComposeResult:
        yield from (self._tabs, self._filter)
        yield Container(self._empty, self.files, self.detail, id="panes")
        yield from (self._status, Footer(compact=True, show_command_palette=False))

    def on_mount(self) -> None:
        self._feed.start()
        self.set_timer(_STARTING_S, self._show_status)

    def on_unmount(self) -> None:
        self._feed.stop()

    def say(self, text: str, *, problem: bool = False) -> None:
        self.notify(plain(text), severity="error" if problem else "information", markup=False)

    def on_listing(self, listing: Listing) -> None:
        if listing.query == self._query:
            with suppress(ServiceError):  # The feed says what is wrong with it.
                self.store.follow_file()
            if self.files.show(listing.query, listing.ids, self._follow, whole=listing.whole):
                self._follow = None
            self._show_status()

    def on_totals(self, totals: Totals) -> None:
        self._counts = totals.counts
        self._show_status()
        if totals.new_flags:
            self.app.clear_notifications()  # In a burst they would cover the screen.
            names = listed(totals.new_flags, most=3)
            self.notify(names, title="▲ Flagged; n goes there", severity="warning", markup=False)

    def on_pulse(self, pulse: Pulse) -> None:
        self.pulse = pulse
        health = pulse.health
        if (running := health.running if health else {}) != self.files.running:
            self.files.running = running
            self.files.refresh()
        if health and health.ready:
            self._starting_until = 0
            if unwatched := self._asked_inboxes - set(health.inboxes):
                self.say(f"The running daemon does not watch {listed(unwatched)}.", problem=True)
            self._asked_inboxes = set()
        self._show_status()

    def on_file_list_moved(self) -> None:
        if self._detail_timer:
            self._detail_timer.stop()
        self._detail_timer = self.set_timer(_DETAIL_DELAY_S, self.current_case)

    def current_case(self) -> Case | None:
        """Also brings the detail pane up to date with the cursor."""
        entry = self.files.current
        if not (entry and entry.verdict):
            self.detail.show_unscored(entry)
            return None
        with suppress(sqlite3.Error, ServiceError):
            self.detail.show(case := Case.load(self.store, entry))
            return case
        return None

    def on_input_changed(self, event: Input.Changed) -> None:
        self._ask(replace(self._query, search=event.value))

    def on_input_submitted(self) -> None:
        self._filter.display = bool(self._filter.value)
        self.files.focus()

    def action_filter(self) -> None:
        self.remove_class("-open")
        self._filter.display = True
        self.set_focus(self._filter)

    def action_move(self, rows: int) -> None:
        if self.detail.has_focus:
            self.detail.scroll_relative(y=rows, animate=False)
        else:
            self.files.move(rows)

    def action_tab(self, index: int) -> None:
        self._tab = index
        self._ask(TABS[index].narrow(self._query))

    def action_step_tab(self, way: int) -> None:
        self.action_tab((self._tab + way) % len(TABS))

    def action_sort(self) -> None:
        orders = get_args(Order)
        order = orders[(orders.index(self._query.order) + 1) % len(orders)]
        self._ask(replace(self._query, order=order, descending=order != "name"))

    def action_reverse(self) -> None:
        self._ask(replace(self._query, descending=not self._query.descending))

    def action_select(self) -> None:
        if entry := self.files.current:
            self.files.selected ^= {entry.id}
            self.files.move(1)

    def action_open(self) -> None:
        self.add_class("-open")
        self.set_focus(self.detail)

    def action_other_pane(self) -> None:
        self.remove_class("-open")
        self.set_focus(self.detail if self.files.has_focus else self.files)

    def action_back(self) -> None:
        if self.detail.has_focus:
            self.remove_class("-open")
        elif self._filter.display:
            self._filter.value, self._filter.display = "", False
        else:
            self.files.selected.clear()
            self.files.refresh()
        self.set_focus(self.files)

    def go_to_next_to_review(self) -> None:
        """Down this view for as long as it has any, and then to those that it hides."""
        work = self.store.ids(TABS[WORK_LIST].narrow(replace(self._query, search="")))
        ids, at, wanted = self.files.ids, self.files.cursor, set(work)
        onward = (index for index in range(at + 1, len(ids)) if ids[index] in wanted)
        if not work:
            self.say("Nothing is left to review.")
        elif (found := next(onward, None)) is not None:
            self.files.move(found - at)
        elif hidden := wanted.difference(ids):
            self.go_to(next(filter(hidden.__contains__, work)), WORK_LIST)
        else:
            self.files.move(ids.index(work[0]) - at)

    def go_to(self, sighting_id: int, tab: int = ALL) -> None:
        query = TABS[tab].narrow(replace(self._query, search=""))
        if query == self.files.shown_query and sighting_id in self.files.ids:
            self.files.move(self.files.ids.index(sighting_id) - self.files.cursor)
            return
        self._follow, self._tab = sighting_id, tab
        self._filter.value, self._filter.display = "", False
        self._ask(query)

    def _ask(self, query: Query) -> None:
        self._query = query
        self._feed.ask(query)
        self._tabs.show(self._tab, self._counts)

    def _show_status(self) -> None:
        health, starting = self.pulse.health, time.monotonic() < self._starting_until
        self._tabs.show(self._tab, self._counts)
        self._status.show(self.pulse, self._counts["queued"], starting=starting)
        self._empty.display = not self.files.ids
        if self._empty.display:
            inboxes = listed(map(plain, health.inboxes if health else [])) or "the inbox"
            text = (
                "No file matches." if self._counts["all"] else f"No recordings yet. Drop some into {inboxes}"
            )
            self._empty.update(Content(text))
