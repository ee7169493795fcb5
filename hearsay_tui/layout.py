"""The few shapes from which a terminal's pages are built, and how they are printed."""

import os
import sys
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from hearsay_tui import look

_UNWRAPPED = 100_000


def title(text: str) -> Text:
    return Text(f"\n{text}", "bold underline")


def styled(verdict: str, score: float | None) -> Text:
    return Text(look.outcome(verdict, score), f"bold {look.VERDICT_LOOKS[verdict].colour}")


def score_cell(score: float | None) -> Text:
    if score is None:
        return Text()
    return Text(f"{score:.2f}", "bold red" if score > look.SUSPECT_ABOVE else "bold")


def columns(rows: Iterable[Sequence[Text]]) -> Table:
    """The last one wraps, in whatever width the others leave."""
    table = Table.grid(padding=(0, 1))
    for row in rows:
        for index in range(len(table.columns), len(row)):
            table.add_column(no_wrap=index < len(row) - 1, overflow="fold")
        table.add_row(*row)
    return table


def shortened(text: str, width: int) -> str:
    """In the middle, since the names of calls tend to differ only at their ends."""
    if cell_len(text) <= width:
        return text
    tail = set_cell_size(text[::-1], width // 2).rstrip()[::-1]
    return f"{set_cell_size(text, width - 1 - cell_len(tail))}…{tail}"


def output_width() -> int | None:
    """None for a pipe or a file, whose reader may search for a sentence, or wrap it itself."""
    if sys.stdout.isatty():
        return os.get_terminal_size(sys.stdout.fileno()).columns or None
    return int(width) or None if (width := os.environ.get("COLUMNS", "")).isdecimal() else None


def print_fitted(*parts: RenderableType) -> None:
    console = Console(width=output_width() or _UNWRAPPED, height=1)  # Given one of them, Rich may ignore it.
    with console.capture() as capture:
        console.print(*parts, sep="\n")
    for line in capture.get().rstrip("\n").split("\n"):
        print(line.rstrip())
