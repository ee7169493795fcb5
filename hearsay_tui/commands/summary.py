"""`hearsay summary`: counts, open work, how the marks agree with the verdicts, and recurring voices."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from hearsay_engine.wording import counted, listed, plain
from hearsay_tui.commands import filters, options
from hearsay_tui.commands.options import Format

if TYPE_CHECKING:
    from hearsay_engine.service.voice_search import Recurring
    from hearsay_engine.store.summary import Summary

MOST_SHOWN = 10
HINT_FROM = 3  # Flags that nobody has reviewed.


def summary(
    context: typer.Context,
    since: filters.When = None,
    output: options.OutputFormat = Format.TABLE,
    state: options.State = None,
    config: options.ConfigFile = None,
) -> None:
    """Count the verdicts, the open work, the marks that agree with them, and recurring voices."""
    from hearsay_engine.service.voice_search import recurring
    from hearsay_engine.store.records import iso
    from hearsay_engine.store.store import Store

    if output not in (Format.TABLE, Format.JSON):
        raise typer.BadParameter("A summary comes as table or json.", param_hint="--format")
    settings, start = options.settings(context), filters.moment(since)
    with Store(settings.state_dir) as store:
        found, groups = store.summary(start), recurring(store, settings, start)
        keeping = store.voices.keeping
    if output is Format.JSON:
        oldest = found.oldest_unreviewed_flag
        voices = [
            {
                "recordings": len(group.entries),
                "speaker": group.speaker,
                "paths": [e.path for e in group.entries],
            }
            for group in groups
        ]
        print(
            json.dumps(asdict(found) | {"oldest_unreviewed_flag": oldest and iso(oldest), "voices": voices})
        )
    else:
        print("\n".join([*_lines(found), *_voices(found, groups, keeping)]))


def _voices(found: Summary, groups: list[Recurring], keeping: bool) -> Iterator[str]:
    from hearsay_tui import look

    if groups:
        yield "\nVoices that recur among the flagged (leads, not identifications)"
    for group in groups[:MOST_SHOWN]:
        times = [entry.arrived for entry in group.entries]
        days = " to ".join(dict.fromkeys(look.timestamp(when(times), "%Y-%m-%d") for when in (min, max)))
        names = listed((entry.name for entry in group.entries), most=3)
        yield f"  {len(group.entries):,} recordings, {days}: {names}"
    if len(groups) > MOST_SHOWN:
        yield f"  and {len(groups) - MOST_SHOWN:,} more, in --format json"
    if found.watched:
        yield "\nLike a voice on the watchlist"
    for name, count in found.watched.items():
        yield f"  {plain(name)}: {counted(count, 'file')}"
    if found.unreviewed["synthetic"] >= HINT_FROM:
        yield "\n`hearsay voices suggest` looks for prompts of your own among the flagged."
        if not keeping:
            yield "They are grouped by voice once voiceprints are kept: `hearsay voices keep on`."


def _lines(found: Summary) -> Iterator[str]:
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
