"""How the list's width is shared among its columns, and the text of a row."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size

from hearsay_engine.store.records import Entry, Query
from hearsay_engine.wording import plain
from hearsay_tui import look
from hearsay_tui.layout import shortened

_BAR = 6
_FIXED = 45  # Cells in a row other than those of the name, the fields and the bar.
_LEAST_NAME, _ROOMY_NAME = 14, 48
_LEAST_FIELD, _MOST_FIELD = 9, 21  # With its gap.
_MARKS = {"": "", "synthetic": "✓ fake", "real": "✓ real", "unsure": "unsure"}
_DAY_S = 20 * 3600  # A time of day is unambiguous for about this long.


@dataclass(frozen=True)
class Rows:
    name_width: int
    fields: Sequence[str]
    field_width: int
    bars: bool

    @classmethod
    def fitting(cls, width: int, fields: Sequence[str]) -> Rows:
        """The score's bar gives way to the name, and the name to the fields, until the last must go."""
        room = max(_LEAST_NAME, width - _FIXED)
        fields = fields[: (room - _LEAST_NAME) // _LEAST_FIELD]
        shares = (room - _LEAST_NAME) // max(1, len(fields)), max(_LEAST_FIELD, room // (len(fields) + 1))
        field_width = min(_MOST_FIELD, *shares)
        room -= field_width * len(fields)
        bars = room - _BAR > _ROOMY_NAME
        return cls(room - _BAR - 1 if bars else room, fields, field_width, bars)

    def header(self, query: Query) -> str:
        arrow = "↓" if query.descending else "↑"
        score, name, length, arrived = (
            title.upper() + (arrow if title == query.order else "")
            for title in ("score", "name", "length", "arrived")
        )
        fields = [plain(field).upper() for field in self.fields]
        return f"  {self.verdict('VERDICT', score)}{self._rest(name, fields, length, arrived, 'REVIEW')}"

    def verdict(self, state: str, figure: str = "", share: float | None = None) -> str:
        if not self.bars:
            return f"{state:<12}{figure:<7}"
        filled = round((share or 0) * _BAR)
        bar = "" if share is None else "━" * filled + "·" * (_BAR - filled)
        return f"{state:<12}{f'{figure:<4} {bar}':<{_BAR + 8}}"

    def rest(self, entry: Entry) -> str:
        recent = time.time() - entry.arrived < _DAY_S
        arrived = look.timestamp(entry.arrived, "%H:%M:%S" if recent else "%b %d")
        known = {key.lower(): value for key, value in entry.metadata.items()}
        return self._rest(
            _labelled(entry, self.name_width - 1),
            [plain(known.get(field.lower(), "")) for field in self.fields],
            look.length(entry.duration_s),
            "● live" if entry.provisional and entry.present else arrived,
            _MARKS[entry.mark] + ("*" if entry.notes else ""),
        )

    def _rest(self, name: str, fields: Sequence[str], length: str, arrived: str, review: str) -> str:
        cells = (set_cell_size(shortened(text, self.field_width - 1), self.field_width) for text in fields)
        return f"{set_cell_size(name, self.name_width)}{''.join(cells)}{length:>7} {arrived:<9}{review}"


def _labelled(entry: Entry, width: int) -> str:
    """The name gives way to the signs that it is watched or gone, and a remark gives way to the name."""
    sign = "◆ " if entry.resembles else ""
    gone = " (gone)" if entry.signature and not entry.present else ""
    like = entry.resembles and f"like {entry.resembles}"
    remarks = plain("; ".join(filter(None, [like, entry.waiting or (entry.duplicate_of and "duplicate")])))
    remark, width = remarks and f" ({remarks})", width - len(sign + gone)
    name = shortened(entry.name, min(width, max(_LEAST_NAME, width // 2, width - cell_len(remark))))
    if cell_len(remark) > (room := width - cell_len(name)):
        remark = set_cell_size(remark, room - 1) + "…" if room >= _LEAST_FIELD else ""
    return sign + name + remark + gone
