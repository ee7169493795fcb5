"""The list of files. It holds only ids, and reads just the rows that are on screen."""

import sqlite3
import time
from contextlib import suppress
from typing import ClassVar

from rich.cells import cell_len, set_cell_size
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
from hearsay_engine.wording import plain
from hearsay_tui import look

_BAR = 6
_FIXED = 51  # Cells in a row other than the name's.
_MARKS = {"": "", "synthetic": "✓ fake", "real": "✓ real", "unsure": "unsure"}
_DAY_S = 20 * 3600  # A time of day is unambiguous for about this long.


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

    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store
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
        name_width = max(8, width - _FIXED)
        index = self.scroll_offset.y + y - 1
        if y == 0:
            segments = [Segment(self._header(name_width), base + Style(dim=True, bold=True))]
        elif entry := self._entry(index):
            if index == self.cursor:
                base += self.get_component_rich_style("file-list--cursor")
            segments = self._row(entry, index == self.cursor, name_width, base)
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

    def _header(self, name_width: int) -> str:
        query = self.shown_query
        score, name, length, arrived = (
            title.upper() + ("↓" if query.descending else "↑") * (title == query.order)
            for title in ("score", "name", "length", "arrived")
        )
        return f"  {'VERDICT':<12}{score:<12}{name:<{name_width}}{length:>8} {arrived:<9}REVIEW"

    def _row(self, entry: Entry, at_cursor: bool, name_width: int, base: Style) -> list[Segment]:
        state, score, style = self._state(entry, base)
        recent = time.time() - entry.arrived < _DAY_S
        arrived = look.timestamp(entry.arrived, "%H:%M:%S" if recent else "%b %d")
        name = _labelled(entry, name_width)
        review = _MARKS[entry.mark] + ("*" if entry.notes else "")
        return [
            Segment(("❯" if at_cursor else " ") + ("■" if entry.id in self.selected else " "), base),
            Segment(f"{state:<12}{score:<12}", style),
            Segment(f"{set_cell_size(name, name_width)}{look.length(entry.duration_s):>8} ", base),
            Segment(f"{arrived:<9}{review}", base),
        ]

    def _state(self, entry: Entry, base: Style) -> tuple[str, str, Style]:
        running = str(entry.id) in self.running and entry.waiting is not None
        share = self.running.get(str(entry.id))
        progress = f"{share:<4.0%} {_bar(share)}" if share else ""
        if entry.verdict is None:
            return "▸ running" if running else "… waiting", progress, base + Style(dim=not running)
        style = base + self.get_component_rich_style(f"file-list--{entry.verdict}", partial=True)
        if entry.waiting is not None:
            return (look.badge(entry.verdict), progress or ("▸ running" if running else "… waiting"), style)
        score = look.shown_score(entry.verdict, entry.score)
        return look.badge(entry.verdict), score and f"{score} {_bar(float(score))}", style


def _labelled(entry: Entry, width: int) -> str:
    """A long name gives way to the word that it is gone, which matters more."""
    gone = " (gone)" if entry.signature and not entry.present else ""
    name, width = entry.name, width - len(gone)
    if entry.waiting or entry.duplicate_of:
        name += f" ({plain(entry.waiting)})" if entry.waiting else " (duplicate)"
    return (name if cell_len(name) <= width else set_cell_size(name, width - 1) + "…") + gone


def _bar(share: float) -> str:
    filled = round(share * _BAR)
    return "━" * filled + "·" * (_BAR - filled)
