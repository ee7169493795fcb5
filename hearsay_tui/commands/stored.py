"""`hearsay list`, `show` and `rescore`."""

import sys
from dataclasses import replace
from enum import StrEnum
from typing import Annotated

import typer

from hearsay_engine.errors import ConfigError
from hearsay_engine.report import VERDICTS
from hearsay_engine.wording import counted
from hearsay_tui.commands import filters, options
from hearsay_tui.commands.options import Exit, Format
from hearsay_tui.commands.progress import say_waiting, status_line


class Sort(StrEnum):
    ARRIVED = "arrived"
    SCORE = "score"
    NAME = "name"
    LENGTH = "length"


def list_reports(
    context: typer.Context,
    verdict: filters.Verdicts = None,
    review: filters.Marks = None,
    name: filters.Name = "",
    search: filters.Search = "",
    min_score: filters.Score = None,
    max_score: filters.Score = None,
    since: filters.When = None,
    until: filters.When = None,
    sort: Annotated[Sort, typer.Option(help="Scores and lengths come highest first.")] = Sort.ARRIVED,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Stop after N files.")] = None,
    output: options.OutputFormat = Format.TABLE,
    state: options.State = None,
    config: options.ConfigFile = None,
) -> None:
    """Print the current report of each file in the store."""
    from hearsay_engine.store.store import Store
    from hearsay_tui.formats import print_stored

    query = filters.query_of(context)
    descending = sort in (Sort.SCORE, Sort.LENGTH)
    query = replace(query, verdicts=query.verdicts or VERDICTS, order=sort.value, descending=descending)
    with Store(options.settings(context).state_dir) as store:
        print_stored(output, store, store.ids(query, limit))
        if output is Format.TABLE:
            say_waiting(store)


def show(
    context: typer.Context,
    file: filters.File,
    unfolded: options.Unfolded = False,
    features: Annotated[bool, typer.Option("--features", help="Also print every feature.")] = False,
    runs: Annotated[bool, typer.Option("--runs", help="List every run instead, newest first.")] = False,
    output: options.OutputFormat = Format.TABLE,
    state: options.State = None,
    config: options.ConfigFile = None,
) -> None:
    """Print one file's verdict, evidence and history."""
    from hearsay_engine.store.store import Store
    from hearsay_tui.case import Case
    from hearsay_tui.evidence import Depth, print_evidence
    from hearsay_tui.formats import Printer

    with Store(options.settings(context).state_dir) as store:
        case = Case.load(store, store.find(file), check_disk=True)
        if output is Format.TABLE and not runs:
            print_evidence(case.report, case, Depth.FEATURES if features else Depth(unfolded))
            return
        if case.warning:
            print(case.warning, file=sys.stderr)
        printer = Printer(output, [case.entry.path], list(case.entry.metadata))
        for report in [run.report for run in case.runs] if runs else [case.report]:
            printer.entry(case.entry, store, report)


def rescore(
    context: typer.Context,
    files: filters.Files = None,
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
    from hearsay_engine.service.waiting import wait_for
    from hearsay_engine.store.jobs import BULK, OPERATOR
    from hearsay_engine.store.store import Store
    from hearsay_tui.formats import Printer

    if bool(files) == stale:
        raise ConfigError("Name the files to run again, or give --stale, but not both.")
    settings, names = options.settings(context), options.detector_names(detectors)
    with Store(settings.state_dir) as store:
        health = read_health(settings.state_dir)
        model = (health and health.model) or Models(settings.models_dir).version
        ids = [store.find(file).id for file in files] if files else store.jobs.stale(model)
        if not ids:
            print(
                f"Every file that is still there was scored by the current model, {model}.", file=sys.stderr
            )
            if output is Format.TABLE:
                return
        jobs = store.jobs.request(ids, names, BULK if stale else OPERATOR)
        with status_line() as status:
            wait_for(settings, store, ids, lambda left: status(f"{left:,} to go"))
        printer, skipped, failed = Printer(output, store.outermost_paths(ids)), 0, False
        for sighting_id, job_id in zip(ids, jobs, strict=False):
            if (run := store.runs.of_job(job_id)) and (entries := store.entries([sighting_id])):
                printer.entry(entries[0], store, run.report)
                failed |= run.report.verdict == "failed"
            else:
                skipped += 1
    if skipped:
        print(f"Left out: {counted(skipped, 'file')}, gone or changed since.", file=sys.stderr)
    raise typer.Exit(Exit.SOME_FAILED if failed else 0)
