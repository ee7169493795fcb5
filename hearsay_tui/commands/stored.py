"""`hearsay list`, `show` and `rescore`: the commands that work on the store."""

import re
import sys
import time
from datetime import datetime
from enum import StrEnum
from typing import Annotated

import typer

from hearsay_engine.errors import ConfigError
from hearsay_engine.wording import counted
from hearsay_tui.commands import options
from hearsay_tui.commands.options import Exit, Format
from hearsay_tui.commands.progress import status_line

_FILE_HELP = "A path, a name in the inbox, or the start of a SHA-256."
File = Annotated[str, typer.Argument(help=_FILE_HELP)]
When = Annotated[
    str | None, typer.Option(metavar="WHEN", help="2027-01-02, 2027-01-02T09:30, 90m, 8h or 7d.")
]
Score = Annotated[float | None, typer.Option(min=0, max=1, metavar="SCORE")]
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


class Sort(StrEnum):
    ARRIVED = "arrived"
    SCORE = "score"
    NAME = "name"
    LENGTH = "length"


def list_reports(
    context: typer.Context,
    verdict: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Only these verdicts.")] = None,
    name: Annotated[str, typer.Option(help="Only names that contain this, in any case.")] = "",
    min_score: Score = None,
    max_score: Score = None,
    since: When = None,
    until: When = None,
    sort: Annotated[Sort, typer.Option(help="Scores and lengths come highest first.")] = Sort.ARRIVED,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Stop after N files.")] = None,
    output: options.OutputFormat = Format.TABLE,
    state: options.State = None,
    config: options.ConfigFile = None,
) -> None:
    """Print the current report of each file in the store."""
    from hearsay_engine.report import VERDICTS
    from hearsay_engine.store.store import Query, Store
    from hearsay_tui.formats import Printer

    verdicts = ",".join(verdict or VERDICTS).replace(",", " ").split()
    if unknown := set(verdicts) - set(VERDICTS):
        raise ConfigError(f"Unknown verdict: {', '.join(unknown)}. Allowed: {', '.join(VERDICTS)}.")
    query = Query(
        *(verdicts, name, min_score, max_score, _moment(since), _moment(until)),
        order=sort.value,
        descending=sort in (Sort.SCORE, Sort.LENGTH),
    )
    with Store(options.settings(context).state_dir) as store:
        entries = list(store.each(store.ids(query, limit)))
        printer = Printer(output, [entry.path for entry in entries])
        for entry in entries:
            printer.entry(entry, store)
        if output is Format.TABLE and (queued := store.queued()):
            print(f"{counted(queued, 'job')} waiting or running.", file=sys.stderr)


def show(
    context: typer.Context,
    file: File,
    features: Annotated[bool, typer.Option("--features", help="Also print every feature.")] = False,
    runs: Annotated[bool, typer.Option("--runs", help="List every run instead, newest first.")] = False,
    output: options.OutputFormat = Format.TABLE,
    state: options.State = None,
    config: options.ConfigFile = None,
) -> None:
    """Print one file's verdict, evidence and history."""
    from hearsay_engine.store.store import Store
    from hearsay_tui.evidence import Case, print_evidence
    from hearsay_tui.formats import Printer

    with Store(options.settings(context).state_dir) as store:
        case = Case.load(store, store.find(file))
    if output is Format.TABLE and not runs:
        print_evidence(case.report, case, features=features)
        return
    printer = Printer(output, [case.entry.path])
    for run in case.runs if runs else [case.current]:
        printer.report(run.report)


def rescore(
    context: typer.Context,
    files: Annotated[list[str] | None, typer.Argument(metavar="[FILE]...", help=_FILE_HELP)] = None,
    stale: Annotated[bool, typer.Option("--stale", help="Every file that another model scored.")] = False,
    detectors: options.Detectors = None,
    output: options.OutputFormat = Format.TABLE,
    state: options.State = None,
    models: options.ModelsDir = None,
    weights: options.WeightsDir = None,
    config: options.ConfigFile = None,
) -> None:
    """Run files again. A subset's result sits beside the verdict."""
    from hearsay_engine.models.cards import Models
    from hearsay_engine.service.presence import read_health
    from hearsay_engine.service.rerun import wait_for
    from hearsay_engine.store.job_queue import BULK, OPERATOR, JobQueue
    from hearsay_tui.formats import Printer

    if bool(files) == stale:
        raise ConfigError("Name the files to run again, or give --stale, but not both.")
    settings, names = options.settings(context), options.detector_names(detectors)
    with JobQueue(settings.state_dir) as queue, status_line() as status:
        health = read_health(settings.state_dir)
        model = (health and health.model) or Models(settings.models_dir).version
        ids = [queue.find(file).id for file in files] if files else queue.stale(model)
        if not ids:
            print(f"Every file was scored by the current model, {model}.", file=sys.stderr)
        jobs = queue.request(ids, names, BULK if stale else OPERATOR)
        reports = wait_for(settings, queue, jobs, lambda left: status(f"{left:,} to go"))
    printer = Printer(output, [report.path or "" for report in reports])
    for result in reports:
        printer.report(result)
    raise typer.Exit(Exit.SOME_FAILED if any(r.verdict == "failed" for r in reports) else 0)


def _moment(text: str | None) -> float | None:
    if text is None:
        return None
    if ago := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd])", text):
        return time.time() - float(ago[1]) * _SECONDS[ago[2]]
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        raise ConfigError(f"Cannot read the time {text!r}. Write 2027-01-02T09:30, or 8h.") from None
