"""One file's evidence and history, laid out for a terminal. `show` and the dashboard share it."""

from collections.abc import Iterator

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from hearsay_engine.report import DetectorResult, Report
from hearsay_engine.store.records import MARK_WORDS
from hearsay_engine.wording import plain
from hearsay_tui import look
from hearsay_tui.case import Case, by

_ROLE_ORDER = ["vote", "suppress", "gate", "evidence", "routing"]
_LEADING_FIELDS = ("caller", "sender", "agent", "case")


def voters_first(report: Report) -> list[DetectorResult]:
    return sorted(report.detectors, key=lambda result: _ROLE_ORDER.index(result.role))


def result_score(result: DetectorResult) -> str:
    """A number only where it is a probability; the other roles' scores say nothing to a reader."""
    if result.status != "ok":
        return result.status
    return f"{result.score:.2f}" if result.role in ("vote", "suppress") or result.score != 0.5 else ""


def outcome(report: Report) -> str:
    return f"{look.badge(report.verdict)} {look.shown_score(report.verdict, report.score)}".strip()


def what_changed(before: Report, after: Report) -> str:
    if after.verdict in ("failed", "unscored"):
        return after.summary
    old, new = (look.shown_score(report.verdict, report.score) for report in (before, after))
    moved = f"the score moved by {float(new) - float(old):+.2f}" if old and new and old != new else ""
    if before.verdict != after.verdict:
        return f"That differs from the full verdict{moved and '; '}{moved}."
    return f"Same verdict; {moved}." if moved else "Same verdict and score."


def headline(report: Report, case: Case | None = None) -> Text:
    text = Text.assemble((f"{case.warning}\n", "bold yellow")) if case and case.changed else Text()
    text.append(_styled(report)).append("  ").append(
        plain(case.entry.name if case else report.path or ""), "bold"
    )
    if case and case.warning and not case.changed:
        text.append(f"  {case.warning}", "yellow")
    text.append(f"\n{plain(report.summary)}")
    if case and (rerun := case.rerun):
        names = rerun.detectors.replace(",", ", ") or "all detectors"
        text.append(f"\nRe-run with {names}: ", "bold").append(_styled(rerun.report))
        text.append(f". {plain(what_changed(report, rerun.report))}")
    if metadata := case.entry.metadata if case else report.metadata:
        known = {key.lower(): value for key, value in metadata.items()}
        for key in filter(known.__contains__, _LEADING_FIELDS):
            text.append(f"\n{key.capitalize()}: ", "bold").append(plain(known[key]))
    if case and case.entry.mark:
        text.append("\nReview: ", "bold").append(plain(case.marked))
    for note in case.notes if case else []:
        text.append("\nNote: ", "bold").append(plain(note))
    return text


def details(report: Report, case: Case | None = None, *, features: bool = False) -> Group:
    return Group(*_sections(report, case, features))


def print_evidence(report: Report, case: Case | None = None, *, features: bool = False) -> None:
    Console().print(headline(report, case), details(report, case, features=features))


def _styled(report: Report) -> Text:
    return Text(outcome(report), f"bold {look.VERDICT_LOOKS[report.verdict].colour}")


def _sections(report: Report, case: Case | None, features: bool) -> Iterator[RenderableType]:
    if report.detectors:
        yield from (_title("Evidence"), _detectors(report))
    if case and case.rerun and case.rerun.report.detectors:
        yield from (_title("Evidence of the re-run"), _detectors(case.rerun.report))
    if len(report.routing_log) > 1:
        yield _title("Routing log")
        yield Text("\n".join(f"- {plain(line)}" for line in report.routing_log[:-1]))
    for result in voters_first(report) if features else []:
        if result.features:
            yield _title(f"Features of {result.name}")
            yield Text("  ".join(f"{name}={value:.4g}" for name, value in result.features.items()))
    if case:
        yield from _history(case)
    yield Text(f"\n{plain(report.path or '')}\nSHA-256 {report.sha256 or 'not read'}", "dim")


def _history(case: Case) -> Iterator[RenderableType]:
    if case.entry.metadata:
        yield _title("Metadata")
        for key, value in case.entry.metadata.items():
            yield Text.assemble((f"{key}: ", "dim"), plain(value))
    if case.copies:
        yield _title("Also seen as")
        for copy in case.copies:
            yield Text(
                f"{look.timestamp(copy.arrived)}  {plain(copy.path)}{'' if copy.present else ' (gone)'}"
            )
    if len(case.reviews) > bool(case.entry.mark) + case.entry.notes:  # More than the headline has.
        yield _title("Reviews")
        undone = {event.undoes: event for event in case.reviews}
        for event in (event for event in case.reviews if event.kind != "undo"):
            said = event.note or MARK_WORDS[event.mark or ""].capitalize()
            undoing = f", undone {by(undone[event.id])}" if event.id in undone else ""
            yield Text(plain(f"{said} {by(event)}{undoing}"), "dim" if undoing else "")
    yield _title("Runs")
    for run in case.runs:
        kind = "current" if run is case.current else "earlier" if run.full else run.detectors or "re-run"
        if run.recording_id != case.entry.recording_id:
            kind = "of other content under this name"
        made = f"  {kind}; model {run.report.model}, rules {run.rules}"
        yield Text.assemble(look.timestamp(run.finished), "  ", _styled(run.report), (made, "dim"))
    yield from (Text(plain(line)) for line in case.actions)


def _title(text: str) -> Text:
    return Text(f"\n{text}", "bold")


def _detectors(report: Report) -> Table:
    table = Table.grid(padding=(0, 1))
    for _ in range(3):
        table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for result in voters_first(report):
        table.add_row(
            Text(result.name),
            Text(result.role, "dim"),
            Text(result_score(result), "bold red" if result.status == "error" else "bold"),
            Text(plain(result.evidence)),
            style="dim" if result.status == "skipped" else None,
        )
    return table
