"""`hearsay score`: files or folders, once, with no daemon."""

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from hearsay_engine.errors import ConfigError
from hearsay_engine.report import Report
from hearsay_engine.wording import plain
from hearsay_tui.commands import options
from hearsay_tui.commands.options import Exit, Format
from hearsay_tui.commands.progress import status_line

if TYPE_CHECKING:
    from hearsay_engine.archives import Member
    from hearsay_engine.settings.config import Config
    from hearsay_engine.workers.jobs import Setup

STDIN = "-"


def score(
    context: typer.Context,
    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH...", help="Files, folders, archives or mail. - is standard input."),
    ],
    detectors: options.Detectors = None,
    unfolded: options.Unfolded = False,
    output: options.OutputFormat = Format.TABLE,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    state: options.State = None,
    models: options.ModelsDir = None,
    weights: options.WeightsDir = None,
    config: options.ConfigFile = None,
) -> None:
    """Score files or folders once, with no daemon."""
    from hearsay_engine.workers.batch import expand
    from hearsay_engine.workers.jobs import Setup
    from hearsay_tui.formats import Printer

    settings = options.settings(context, detectors=options.detector_names(detectors))
    with _standard_input(settings) if STDIN in paths else nullcontext(STDIN) as piped:

        def shown(path: str) -> str:
            return STDIN + path.removeprefix(piped) if (path + "!").startswith(piped + "!") else path

        files = expand([piped if path == STDIN else path for path in paths], settings)
        if not files:
            raise ConfigError(f"There are no files to score in {', '.join(paths)}.")
        names = [shown(file.path) for file in files]
        fields = sorted({field for file in files for field in file.metadata})
        reports = scored(Setup.load(settings), files)
        if output is Format.TABLE and len(files) == 1:
            from hearsay_tui.evidence import Depth, print_evidence

            def show(report: Report) -> None:
                print_evidence(report, None, Depth(unfolded))
        else:
            show = Printer(output, names, fields).report
        failed = False
        for report, name in zip(reports, names, strict=True):
            show(replace(report, path=name))
            failed |= report.verdict == "failed"
    raise typer.Exit(Exit.SOME_FAILED if failed else 0)


def scored(setup: Setup, files: Sequence[Member]) -> Iterator[Report]:
    """Each file's report, with the progress on the terminal meanwhile."""
    from hearsay_engine.workers.batch import score_files

    with status_line() as status:

        def on_progress(path: str, share: float | None) -> None:
            status(f"{share or 0:4.0%} {plain(os.path.basename(path))}")

        def on_problem(problem: str) -> None:
            status("")
            typer.echo(f"hearsay: {plain(problem)}", err=True)

        for report in score_files(setup, files, on_progress, on_problem):
            status("")
            yield report


@contextmanager
def _standard_input(settings: Config) -> Iterator[str]:
    """A path at which workers can seek in it. The copy has no name, so no crash leaves it behind."""
    if not sys.stdin or sys.stdin.isatty():
        raise ConfigError("- reads a recording from standard input, and nothing is piped to it.")
    if settings.cluster:
        raise ConfigError("A cluster cannot see standard input. Save it where the workers can read it.")
    with tempfile.TemporaryFile() as copy:
        while chunk := sys.stdin.buffer.read(2**20):
            copy.write(chunk)
            if settings.limits.size_problem(copy.tell()):  # Scoring refuses it, so the rest is not needed.
                break
        copy.flush()
        yield f"/proc/{os.getpid()}/fd/{copy.fileno()}"
