"""Many reports, one a line: as a table, JSON, TSV or CSV."""

import csv
import json
import os
import re
import sys
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import typer

from hearsay_engine.report import JUDGED, Report
from hearsay_engine.wording import from_system, plain
from hearsay_tui import look
from hearsay_tui.commands.options import Format
from hearsay_tui.layout import output_width, shortened

if TYPE_CHECKING:
    from hearsay_engine.store.records import Entry
    from hearsay_engine.store.store import Store

_CSV = ["path", "verdict", "score", "flagged", "duration_s", "sha256", "model", "summary"]
_NAME_AT = 27  # The column at which a table's names start.
_LEAST_ROOM = 20
_STORED = ["arrived", "review", "note", "present"]


def cell(text: str) -> str:
    """One line that no spreadsheet will run, even one that splits it at commas or semicolons."""
    return re.sub(r"""(^|[,;])(?=[\s"]*[=+\-@])""", r"\1'", plain(text))


def print_stored(output: Format, store: Store, ids: Sequence[int]) -> None:
    """The current report of each of those sightings that has one."""
    fields = store.metadata_fields(ids) if output is Format.CSV else []
    printer = Printer(
        output, store.outermost_paths(ids) if output in (Format.TABLE, Format.TSV) else [], fields
    )
    for entry in store.each(ids):
        if entry.verdict:
            printer.entry(entry, store)


class Printer:
    """Prints the header at once. Names start from the folder that all of `paths` share.

    In CSV, each of the metadata's `fields` has a column.
    """

    def __init__(self, output: Format, paths: Sequence[str], fields: Sequence[str] = ()) -> None:
        self._output, self._fields = output, fields
        folders = {os.path.dirname(os.path.abspath(path)) for path in paths}
        self._shared = os.path.join(os.path.commonpath(list(folders) or ["/"]), "")
        self._csv = csv.writer(sys.stdout, lineterminator="\n")
        self._coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        if output is Format.TABLE:
            print(f"{'VERDICT':<11} {'SCORE':>5} {'LENGTH':>7}  FILE")
        elif output is Format.TSV:
            print("filename\tcm-score")
        elif output is Format.CSV:
            self._csv.writerow([*_CSV, *_STORED, *(cell(f"metadata.{field}") for field in fields)])

    def report(self, report: Report, stored: Sequence[str] = ("",) * len(_STORED)) -> None:
        if self._output is Format.JSON:
            print(report.to_json())
        elif self._output is Format.CSV:
            numbers = [_number(report.score), str(report.flagged).lower(), _number(report.duration_s)]
            texts = [report.sha256 or "", report.model, report.summary, *stored]
            texts += [report.metadata.get(field, "") for field in self._fields]
            self._csv.writerow([cell(report.path or ""), report.verdict, *numbers, *map(cell, texts)])
        else:
            cause = _like(", ".join(report.watched)) if report.verdict in JUDGED else report.summary
            self._line(report.path or "", report.verdict, report.score, report.duration_s, cause)
        sys.stdout.flush()

    def entry(self, entry: Entry, store: Store, report: Report | None = None) -> None:
        """Its current report, or else `report`. That is unpacked only for the formats that need it."""
        entry = entry.checked()
        if self._output in (Format.TABLE, Format.TSV) and not report:
            assert entry.verdict
            remarks = [] if entry.present or not entry.signature else ["Gone."]
            if entry.provisional:
                remarks.append("Provisional: it has not all been heard yet.")
            if entry.duplicate_of:
                remarks.append(f"A duplicate of {entry.duplicate_of}.")
            if entry.resembles:
                remarks.append(_like(entry.resembles))
            if entry.verdict not in JUDGED and self._output is Format.TABLE:
                remarks.append(store.summary_of(entry))
            self._line(entry.path, entry.verdict, entry.score, entry.duration_s, " ".join(remarks))
            return
        report = report or store.report(entry, features=self._output is Format.JSON)
        report = replace(report, metadata=dict(entry.metadata))
        if self._output is Format.JSON:
            report = replace(report, path=from_system(report.path or ""))
            print(json.dumps(store.document(entry, report)))
            return
        notes = " | ".join(store.reviews.notes(entry))
        stored = [look.timestamp(entry.arrived), entry.mark, notes, str(bool(entry.present)).lower()]
        self.report(report, stored)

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
        if self._coloured:
            badge = typer.style(badge, look.VERDICT_LOOKS[verdict].colour, bold=verdict == "synthetic")
        numbers = f"{look.shown_score(verdict, score):>5} {look.length(length_s):>7}"
        print(f"{badge} {numbers}  {_fitted(plain(name), remark and f'({plain(remark)})')}")


def _fitted(name: str, remark: str) -> str:
    """On a terminal a long name is shortened, and a long remark goes under it."""
    line, width = f"{name}  {remark}" if remark else name, output_width() if sys.stdout.isatty() else None
    room = max(_LEAST_ROOM, (width or 0) - _NAME_AT)
    if not width or shortened(line, room) == line:
        return line
    return ("\n" + " " * _NAME_AT).join([shortened(name, room), *textwrap.wrap(remark, room)])


def _like(watched: str) -> str:
    return watched and f"Like a voice on the watchlist: {watched}."


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.9f}".rstrip("0").rstrip(".")
