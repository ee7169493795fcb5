"""Many reports, one a line: as a table, JSON, TSV or CSV."""

import csv
import os
import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import typer

from hearsay_engine.report import JUDGED, Report
from hearsay_engine.wording import plain
from hearsay_tui import look
from hearsay_tui.commands.options import Format

if TYPE_CHECKING:
    from hearsay_engine.store.store import Entry, Store

_CSV = ["path", "verdict", "score", "flagged", "duration_s", "sha256", "model", "summary"]
_CSV += ["arrived", "review", "note"]


def cell(text: str) -> str:
    """One line that no spreadsheet will run, even one that splits it at commas or semicolons."""
    return re.sub(r"""(^|[,;])(?=[\s"]*[=+\-@])""", r"\1'", plain(text))


class Printer:
    """Prints the header at once. Names start from the folder that all of `paths` share."""

    def __init__(self, output: Format, paths: Sequence[str]) -> None:
        self._output = output
        folders = {os.path.dirname(os.path.abspath(path)) for path in paths}
        self._shared = os.path.join(os.path.commonpath(list(folders) or ["/"]), "")
        self._csv = csv.writer(sys.stdout, lineterminator="\n")
        header = {
            Format.TABLE: f"{'VERDICT':<11} {'SCORE':>5} {'LENGTH':>7}  FILE",
            Format.TSV: "filename\tcm-score",
            Format.CSV: ",".join(_CSV),
        }.get(output)
        if header:
            print(header)

    def report(self, report: Report, stored: Sequence[str] = ("", "", "")) -> None:
        if self._output is Format.JSON:
            print(report.to_json())
        elif self._output is Format.CSV:
            numbers = [_number(report.score), str(report.flagged).lower(), _number(report.duration_s)]
            texts = [report.sha256 or "", report.model, report.summary, *stored]
            self._csv.writerow([cell(report.path or ""), report.verdict, *numbers, *map(cell, texts)])
        else:
            cause = "" if report.verdict in JUDGED else report.summary
            self._line(report.path or "", report.verdict, report.score, report.duration_s, cause)
        sys.stdout.flush()

    def entry(self, entry: "Entry", store: "Store") -> None:
        """Reads and parses the stored report only for the formats that need it."""
        assert entry.verdict
        if self._output is Format.JSON:
            print(store.report_json(entry))
        elif self._output is Format.CSV or entry.verdict not in JUDGED:
            self.report(store.report(entry), [look.timestamp(entry.arrived), entry.mark, entry.note])
        else:
            remark = f"A duplicate of {entry.duplicate_of}." if entry.duplicate_of else ""
            self._line(entry.path, entry.verdict, entry.score, entry.duration_s, remark)

    def _line(
        self, path: str, verdict: str, score: float | None, length_s: float | None, remark: str
    ) -> None:
        name = os.path.abspath(path).removeprefix(self._shared)
        if self._output is Format.TSV:
            quoted = cell(name)
            if quoted.startswith('"'):  # Left bare, it would open a field that swallows later rows.
                quoted = '"' + quoted.replace('"', '""') + '"'
            print(f"{quoted}\t{_number(score)}")
            return
        badge = f"{look.badge(verdict):<11}"
        if sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
            badge = typer.style(badge, look.VERDICT_LOOKS[verdict].colour, bold=verdict == "synthetic")
        numbers = f"{look.shown_score(verdict, score):>5} {look.length(length_s):>7}"
        print(f"{badge} {numbers}  {plain(name)}{remark and f'  ({plain(remark)})'}")


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.9f}".rstrip("0").rstrip(".")
