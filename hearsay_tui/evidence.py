"""One file's evidence, laid out for a terminal. `score`, `show` and the dashboard share it."""

from collections.abc import Iterator
from enum import IntEnum

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from hearsay_engine.report import DetectorResult, Report
from hearsay_engine.wording import counted, plain
from hearsay_tui import history, look
from hearsay_tui.brief import Brief
from hearsay_tui.case import Case
from hearsay_tui.findings import Findings, part, probability
from hearsay_tui.layout import columns, print_fitted, score_cell, styled, title

_LEADING_FIELDS = ("caller", "sender", "agent", "case")
_MOST_PASSAGES = 5  # While the rest is folded.


class Depth(IntEnum):
    BRIEF = 0
    DETECTORS = 1
    FEATURES = 2


def what_changed(before: Report, after: Report) -> str:
    if after.verdict in ("failed", "unscored"):
        return after.summary
    old, new = (look.shown_score(report.verdict, report.score) for report in (before, after))
    moved = f"the score moved by {float(new) - float(old):+.2f}" if old and new and old != new else ""
    if before.verdict != after.verdict:
        return f"That differs from the full verdict{moved and '; '}{moved}."
    return f"Same verdict; {moved}." if moved else "Same verdict and score."


def headline(report: Report, case: Case | None = None) -> Text:
    brief = Brief(report)
    text = Text.assemble((f"{case.warning}\n", "bold yellow")) if case and case.changed else Text()
    name = plain(case.entry.name if case else report.path or "")
    text.append(styled(report.verdict, report.score)).append("  ").append(name, "bold")
    if case and case.warning and not case.changed:
        text.append(f"  {case.warning}", "yellow")
    text.append(f"\n{plain(report.summary)}")
    if case and (rerun := case.rerun):
        names = rerun.detectors.replace(",", ", ") or "all detectors"
        text.append(f"\nRe-run with {names}: ", "bold").append(
            styled(rerun.report.verdict, rerun.report.score)
        )
        text.append(f". {plain(what_changed(report, rerun.report))}")
    known = {key.lower(): value for key, value in (case.entry.metadata if case else report.metadata).items()}
    facts = {
        "How sure": brief.trust,
        "What made it": brief.tool,
        **{key.capitalize(): known.get(key, "") for key in _LEADING_FIELDS},
        "Review": case.review if case else "",
    }
    for label, fact in facts.items():
        if fact:
            text.append(f"\n{label}: ", "bold").append(plain(fact))
    return text


def details(report: Report, case: Case | None, depth: Depth, unfolds: str) -> Group:
    """`unfolds` names the key or the option that shows the rest."""
    return Group(*_sections(Brief(report, case.words.transcript if case else None), case, depth, unfolds))


def print_evidence(report: Report, case: Case | None = None, depth: Depth = Depth.BRIEF) -> None:
    print_fitted(headline(report, case), details(report, case, depth, "--all"))


def _sections(brief: Brief, case: Case | None, depth: Depth, unfolds: str) -> Iterator[RenderableType]:
    report, findings = brief.report, brief.findings
    if brief.cast or brief.passages:
        yield title("Who and when")
        yield from _who_and_when(brief, len(brief.passages) if depth else _MOST_PASSAGES)
    if findings.reasons and brief.judged:
        yield title("Why")
        yield columns((score_cell(reason.score), Text(plain(reason.text))) for reason in findings.reasons)
    if case and case.notes:
        yield from (title("Notes"), history.thread(case.notes))
    if report.detectors:
        yield title("The rest")
        yield from _unfolded(report, findings, depth) if depth else _folded(report, findings, unfolds)
    if case and case.rerun and case.rerun.report.detectors:
        again = Findings.of(case.rerun.report)
        yield from (title("The re-run"), _detectors([*again.told, *again.quiet, *again.missing]))
    if case:
        yield from history.sections(case)
    yield Text(f"\n{plain(report.path or '')}\nSHA-256 {report.sha256 or 'not read'}", "dim")


def _who_and_when(brief: Brief, most: int) -> Iterator[RenderableType]:
    if brief.cast:
        yield columns(
            (
                Text("") if speaker.own else styled(speaker.verdict, speaker.score),
                Text.assemble((plain(speaker.name), "bold"), f": {plain(brief.remark(speaker))}"),
            )
            for speaker in brief.cast
        )
    if passages := brief.strongest(most):
        yield columns(
            (
                score_cell(passage.stretch.score),
                Text.assemble(
                    (passage.when, "bold"),
                    passage.who and f", {plain(passage.who)}",
                    passage.said and f": “{plain(passage.said)}”",
                ),
            )
            for passage in passages
        )
    if more := len(brief.passages) - len(passages):
        yield Text(f"And {more} more.", "dim")


def _folded(report: Report, findings: Findings, unfolds: str) -> Iterator[Text]:
    for line, style in ((findings.errors, "bold red"), (findings.noticed, ""), (findings.not_found, "dim")):
        if line:
            yield Text(line, style)
    yield Text(f"{unfolds} shows what {counted(len(report.detectors), 'detector')} said.", "dim")


def _unfolded(report: Report, findings: Findings, depth: Depth) -> Iterator[RenderableType]:
    whole = depth is Depth.FEATURES
    results = [*findings.told, *(findings.quiet if whole else []), *findings.missing]
    yield _detectors(results)
    if findings.quiet and not whole:
        yield Text(findings.not_found, "dim")
    if len(report.routing_log) > 1:
        yield title("Routing log")
        yield columns((Text("-"), Text(plain(line))) for line in report.routing_log[:-1])
    for result in results if whole else []:
        if result.features:
            yield title(f"Features of {result.name}")
            yield Text("  ".join(f"{name}={value:.4g}" for name, value in result.features.items()))


def _detectors(results: list[DetectorResult]) -> Table:
    return columns(
        (
            score_cell(probability(result)),
            Text.assemble(
                (result.name, "bold"),
                (f" ({part(result) if result.status == 'ok' else result.status})", "dim"),
                f" {plain(result.evidence)}",
                style={"ok": "", "skipped": "dim", "error": "red"}[result.status],
            ),
        )
        for result in results
    )
