"""The list of files. It holds only ids, and reads just the rows that are on screen."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from hearsay_engine.store.records import Entry, Query
from hearsay_engine.store.store import Store
from hearsay_tui import look
from hearsay_tui.dashboard.rows import Rows


class FileList(ScrollView, can_focus=True):
    COMPONENT_CLASSES: ClassVar = {"file-list--cursor", *(f"file-list--{v}" for v in look.VERDICT_LOOKS)}
    BINDINGS: ClassVar = [
        Binding("down", "screen.move(1)", show=False),
        Binding("up", "screen.move(-1)", show=False),
        Binding("home", "screen.move(-1000000000)", show=False),
        Binding("end", "screen.move(1000000000)", show=False),
        Binding("pagedown,ctrl+d", "page(1)", show=False),
        Binding("pageup,ctrl+u", "page(-1)", show=False),
    ]

    class Moved(Message):
        """The cursor is on another file, or its file may have changed."""

    def __init__(self, store: Store, fields: Sequence[str]) -> None:
        super().__init__()
        self._store, self._fields = store, fields
        self._entries: dict[int, Entry] = {}
        self.ids: list[int] = []
        self.shown_query = Query()
        self.cursor = 0
        self.selected: set[int] = set()
        self.running: dict[str, float | None] = {}

    @property
    def current(self) -> Entry | None:
        return self._entry(self.cursor)

    @property
    def _rows(self) -> int:
        return max(1, self.size.height - 1)

    def show(self, query: Query, ids: list[int], follow: int | None, *, whole: bool) -> bool:
        """The cursor stays on its file, and on its line of the screen if the list is scrolled.

        The mere start of a list is not shown, and this gives False, if that file comes later in it.
        """
        same_view = query == self.shown_query
        resorted = query.sorting != self.shown_query.sorting
        wanted = follow or (self.ids[self.cursor] if self.ids and not resorted else None)
        if wanted and not whole and wanted not in ids:
            return False
        top, before = self.scroll_offset.y if same_view else 0, self.cursor
        self.ids, self.shown_query = ids, query
        self._entries.clear()
        try:
            self.cursor = ids.index(wanted or 0)
        except ValueError:
            self.cursor = max(0, min(before, len(ids) - 1)) if same_view else 0
        self.virtual_size = Size(0, len(ids) + 1)
        self._scroll_update(self.virtual_size)
        if top and not follow:
            self._scroll(top + self.cursor - before)
        else:
            self._reveal(top)
        self.refresh()
        self.post_message(self.Moved())
        return True

    def reread(self) -> None:
        self._entries.clear()
        self.refresh()
        self.post_message(self.Moved())

    def move(self, rows: int) -> None:
        before, self.cursor = self.cursor, max(0, min(self.cursor + rows, len(self.ids) - 1))
        self._reveal(self.scroll_offset.y)
        for index in (before, self.cursor):
            self.refresh(Region(0, index + 1 - self.scroll_offset.y, self.size.width, 1))
        self.post_message(self.Moved())

    def action_page(self, way: int) -> None:
        self.move(way * self._rows)

    def on_click(self, event: events.Click) -> None:
        if event.y > 0:
            self.move(self.scroll_offset.y + event.y - 1 - self.cursor)

    def render_line(self, y: int) -> Strip:
        width, base = self.scrollable_content_region.width, self.rich_style
        rows = Rows.fitting(width, self._fields)
        index = self.scroll_offset.y + y - 1
        if y == 0:
            segments = [Segment(rows.header(self.shown_query), base + Style(dim=True, bold=True))]
        elif entry := self._entry(index):
            if index == self.cursor:
                base += self.get_component_rich_style("file-list--cursor")
            segments = self._row(entry, index == self.cursor, rows, base)
        else:
            segments = []
        return Strip(segments).adjust_cell_length(width, base)

    def _reveal(self, top: int) -> None:
        self._scroll(min(max(top, self.cursor - self._rows + 1), self.cursor))

    def _scroll(self, top: int) -> None:
        self.scroll_to(y=max(0, top), animate=False, immediate=True, force=True)

    def _entry(self, index: int) -> Entry | None:
        if not 0 <= index < len(self.ids):
            return None
        if self.ids[index] not in self._entries:
            with suppress(sqlite3.Error):  # The status line says when the store is locked.
                near = self.ids[max(0, index - self._rows) : index + self._rows]
                self._entries = {entry.id: entry for entry in self._store.entries(near)}
        return self._entries.get(self.ids[index])

    def _row(self, entry: Entry, at_cursor: bool, rows: Rows, base: Style) -> list[Segment]:
        running = str(entry.id) in self.running and entry.waiting is not None
        share = self.running.get(str(entry.id)) or None
        figure = f"{share:.0%}" if share else ""
        if entry.verdict is None:
            state, style = "▸ running" if running else "… waiting", Style(dim=not running)
        else:
            state = look.badge(entry.verdict)
            style = self.get_component_rich_style(f"file-list--{entry.verdict}", partial=True)
            if entry.waiting is None:
                figure = look.shown_score(entry.verdict, entry.score)
                share = float(figure) if figure else None
            else:
                figure = figure or ("▸ now" if running else "… next")
        return [
            Segment(("❯" if at_cursor else " ") + ("■" if entry.id in self.selected else " "), base),
            Segment(rows.verdict(state, figure, share), base + style),
            Segment(rows.rest(entry), base),
        ]
