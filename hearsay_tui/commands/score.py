"""`hearsay score`: files or folders, once, with no daemon."""

import os
from typing import Annotated

import typer

from hearsay_engine.errors import ConfigError
from hearsay_engine.wording import plain
from hearsay_tui.commands import options
from hearsay_tui.commands.options import Exit, Format
from hearsay_tui.commands.progress import status_line


def score(
    context: typer.Context,
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files or folders.")],
    detectors: options.Detectors = None,
    output: options.OutputFormat = Format.TABLE,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    models: options.ModelsDir = None,
    weights: options.WeightsDir = None,
    config: options.ConfigFile = None,
) -> None:
    """Score files or folders once, with no daemon."""
    from hearsay_engine.walk import Ignored
    from hearsay_engine.workers.batch import expand, score_files
    from hearsay_engine.workers.jobs import Setup
    from hearsay_tui.formats import Printer

    settings = options.settings(context, detectors=options.detector_names(detectors))
    files = expand(paths, Ignored(settings.watch.ignore))
    if not files:
        raise ConfigError(f"There are no files to score in {', '.join(paths)}.")
    setup = Setup.load(settings)
    printer = None if output is Format.TABLE and len(files) == 1 else Printer(output, files)
    failed = False
    with status_line() as status:

        def on_progress(path: str, share: float | None) -> None:
            status(f"{share or 0:4.0%} {plain(os.path.basename(path))}")

        def on_problem(problem: str) -> None:
            status("")
            typer.echo(f"hearsay: {plain(problem)}", err=True)

        for report in score_files(setup, files, on_progress, on_problem):
            status("")
            if printer:
                printer.report(report)
            else:
                from hearsay_tui.evidence import print_evidence

                print_evidence(report)
            failed |= report.verdict == "failed"
    raise typer.Exit(Exit.SOME_FAILED if failed else 0)
