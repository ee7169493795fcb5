"""`hearsay summary`: counts, open work, and how the marks agree with the verdicts."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from hearsay_engine.wording import counted
from hearsay_tui.commands import filters, options
from hearsay_tui.commands.options import Format

if TYPE_CHECKING:
    from hearsay_engine.store.summary import Summary


def summary(
    context: typer.Context,
    since: filters.When = None,
    output: options.OutputFormat = Format.TABLE,
    state: options.State = None,
    config: options.ConfigFile = None,
) -> None:
    """Count the verdicts, the open work, and the marks that agree with them."""
    from hearsay_engine.store.records import iso
    from hearsay_engine.store.store import Store

    if output not in (Format.TABLE, Format.JSON):
        raise typer.BadParameter("A summary comes as table or json.", param_hint="--format")
    with Store(options.settings(context).state_dir) as store:
        found = store.summary(filters.moment(since))
    if output is Format.JSON:
        oldest = found.oldest_unreviewed_flag
        print(json.dumps(asdict(found) | {"oldest_unreviewed_flag": oldest and iso(oldest)}))
    else:
        print("\n".join(_lines(found)))


def _lines(found: "Summary") -> Iterator[str]:
    from hearsay_tui import look

    files = f"{counted(found.files, 'file')} ({look.length(found.hours * 3600)})"
    yield f"{files} of {counted(found.recordings, 'recording')}; {found.gone:,} gone"
    yield f"\n{'VERDICT':<12}{'FILES':>9}   MARKED{'SYNTHETIC':>11}{'REAL':>7}{'UNSURE':>8}"
    for verdict, count in found.verdicts.items():
        marks = zip(found.marks.get(verdict, {}).values(), (20, 7, 8), strict=False)
        if count or verdict != "unscored":
            yield f"{look.badge(verdict):<12}{count:>9,}" + "".join(f"{n:>{width},}" for n, width in marks)
    if checked := found.agreed + found.disagreed:
        wrong = found.marks["synthetic"]["real"], found.marks["real"]["synthetic"]
        yield (
            f"\nMarks agree with {found.agreed:,} of {checked:,} verdicts ({found.agreed / checked:.0%}): "
            f"{counted(wrong[0], 'false alarm')}, {wrong[1]:,} missed."
        )
    yield "\nOpen work"
    oldest = found.oldest_unreviewed_flag
    yield "  Not reviewed: " + ", ".join(
        f"{count:,} {verdict}" for verdict, count in found.unreviewed.items()
    )
    if oldest:
        yield f"  The oldest such flag came at {look.timestamp(oldest)}"
    yield f"  Queued: {counted(found.queued, 'job')}"
    yield f"  Actions: {found.actions_pending:,} pending, {found.actions_failed:,} given up"
