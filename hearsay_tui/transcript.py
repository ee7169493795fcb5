"""A transcript for a terminal, the suspect words first, and for other programs."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from hearsay_engine.wording import clock, from_system, plain
from hearsay_engine.words.transcript import Line
from hearsay_tui.brief import Brief
from hearsay_tui.layout import columns, score_cell, title


def caveat(brief: Brief) -> str:
    assert brief.transcript
    if not brief.lines:
        return "No words were heard." if brief.transcript.whole else "No words lie in a suspect stretch."
    partly = "" if brief.transcript.whole else " Only the suspect stretches were transcribed."
    return (
        f"Transcribed by {brief.transcript.model}, which can mishear: listen before you quote. A word at the "
        f"edge of a suspect stretch may belong to the other side.{partly}"
    )


def shown(brief: Brief) -> Group:
    return Group(*_sections(brief))


def document(brief: Brief) -> dict[str, Any]:
    assert brief.transcript
    report = brief.report
    lines = [
        {name: getattr(line, name) for name in ("start_s", "end_s", "channel", "speaker")}
        | {
            "score": line.score and round(line.score, 6),
            "suspect": bool(line.stretch),
            "text": line.text,
            "words": [{"start_s": w.start_s, "end_s": w.end_s, "text": w.text.strip()} for w in line.words],
        }
        for line in brief.lines
    ]
    about = {name: getattr(report, name) for name in ("sha256", "verdict", "score")}
    return {"path": from_system(report.path or ""), **about, "model": brief.transcript.model, "lines": lines}


def _sections(brief: Brief) -> Iterator[RenderableType]:
    suspect = [line for line in brief.lines if line.stretch]
    if suspect:
        yield from (title("Suspect words"), _table(brief, suspect))
    if len(suspect) < len(brief.lines):
        yield from (title("All that was said"), _table(brief, brief.lines))
    yield Text(f"\n{plain(caveat(brief))}", "dim")


def _table(brief: Brief, lines: Sequence[Line]) -> Table:
    return columns(
        (
            Text("▲" if line.stretch else " ", "red"),
            Text(clock(line.start_s), "dim", justify="right"),
            score_cell(line.score),
            Text.assemble(
                (f"{plain(who)}: " if (who := brief.who(line.speaker, line.channel)) else "", "bold"),
                plain(line.text),
            ),
        )
        for line in lines
    )
