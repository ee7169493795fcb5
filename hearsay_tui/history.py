"""What the store knows besides the evidence, laid out for a terminal."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from hearsay_engine.store.records import MARK_WORDS, Review
from hearsay_engine.wording import plain
from hearsay_tui import look
from hearsay_tui.case import Case, by
from hearsay_tui.layout import columns, styled, title


def thread(notes: Sequence[Review]) -> Table:
    """The oldest first."""
    return columns(
        (
            Text(look.timestamp(note.at, "%Y-%m-%d %H:%M"), "dim"),
            Text.assemble((f"{plain(note.author)}: ", "bold"), plain(note.note or "")),
        )
        for note in notes
    )


def sections(case: Case) -> Iterator[RenderableType]:
    if case.entry.metadata:
        yield title("Metadata")
        for key, value in case.entry.metadata.items():
            yield Text.assemble((f"{plain(key)}: ", "dim"), plain(value))
    if case.copies:
        yield title("Also seen as")
        for copy in case.copies:
            gone = "" if copy.present else " (gone)"
            yield Text(f"{look.timestamp(copy.arrived)}  {plain(copy.path)}{gone}")
    if len(case.reviews) > bool(case.entry.mark) + case.entry.notes:  # More than is shown above.
        yield title("Reviews")
        undone = {event.undoes: event for event in case.reviews}
        for event in (event for event in case.reviews if event.kind != "undo"):
            said = event.note or MARK_WORDS[event.mark or ""].capitalize()
            undoing = f", undone {by(undone[event.id])}" if event.id in undone else ""
            yield Text(plain(f"{said} {by(event)}{undoing}"), "dim" if undoing else "")
    if case.runs:
        yield title("Runs")
    for run in case.runs:
        made = f"  {case.kind_of(run)}; model {run.report.model}, rules {run.rules}"
        outcome = styled(run.report.verdict, run.report.score)
        yield Text.assemble(look.timestamp(run.finished), "  ", outcome, (made, "dim"))
    yield from (Text(plain(line)) for line in case.actions)
