"""`hearsay words`: what was said, by whom, and how suspect it is."""

import csv
import json
import sys
from contextlib import closing
from typing import Annotated

import typer

from hearsay_engine.errors import AudioError, WorkerLostError
from hearsay_engine.wording import plain
from hearsay_tui.commands import filters, options
from hearsay_tui.commands.options import Exit, Format
from hearsay_tui.commands.progress import status_line
from hearsay_tui.commands.subjects import subjects

_COLUMNS = ["start_s", "end_s", "channel", "speaker", "score", "suspect"]


def words(
    context: typer.Context,
    file: filters.File,
    again: Annotated[bool, typer.Option("--again", help="Replace a stored transcript.")] = False,
    output: options.OutputFormat = Format.TABLE,
    state: options.State = None,
    models: options.ModelsDir = None,
    weights: options.WeightsDir = None,
    config: options.ConfigFile = None,
) -> None:
    """Print the transcript, with times, speakers and scores. The file need not be in a store."""
    from hearsay_tui import evidence, transcript
    from hearsay_tui.brief import Brief
    from hearsay_tui.case import Case
    from hearsay_tui.formats import cell
    from hearsay_tui.layout import print_fitted
    from hearsay_tui.scribe import Scribe

    settings, failed = options.settings(context), False
    rows = csv.writer(sys.stdout, delimiter="\t" if output is Format.TSV else ",", lineterminator="\n")
    if output in (Format.CSV, Format.TSV):
        rows.writerow(["path", *_COLUMNS, "text"])
    with status_line() as status, closing(Scribe(settings, status)) as scribe:
        for subject in subjects(settings, file):
            report, case = subject.report, subject if isinstance(subject, Case) else None
            try:
                brief = Brief(report, scribe.transcript(subject, again=again))
            except (AudioError, WorkerLostError) as error:
                print(f"hearsay: {plain(report.path or file)}: {plain(str(error))}", file=sys.stderr)
                failed = True
                continue
            if output is Format.TABLE:
                print_fitted(evidence.headline(report, case), transcript.shown(brief))
                continue
            if case and case.warning:
                print(case.warning, file=sys.stderr)
            document = transcript.document(brief)
            if output is Format.JSON:
                print(json.dumps(document))
                continue
            for line in document["lines"]:
                numbers = ["" if line[name] is None else json.dumps(line[name]) for name in _COLUMNS]
                rows.writerow([cell(document["path"]), *numbers, cell(line["text"])])
    raise typer.Exit(Exit.SOME_FAILED if failed else 0)
