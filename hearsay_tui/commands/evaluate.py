"""`hearsay eval`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from hearsay_engine.errors import ConfigError
from hearsay_tui.commands import labelled, options
from hearsay_tui.commands.progress import track


def evaluate(
    context: typer.Context,
    data: Annotated[list[Path], typer.Argument(metavar="MANIFEST...", help=labelled.HELP)],
    channels: Annotated[
        bool, typer.Option("--channels", help="Also through noise, codecs, hum and echo.")
    ] = False,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the DET plot (.png, .svg).")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    detectors: options.Detectors = None,
    seed: labelled.Seed = 0,
    cache: labelled.Cache = None,
    workers: options.Workers = None,
    models: options.ModelsDir = None,
    weights: options.WeightsDir = None,
    config: options.ConfigFile = None,
) -> None:
    """Measure errors on labelled audio: its holdout, if it has one."""
    from hearsay_engine.evaluation.evaluate import draw_det, plan, summarise
    from hearsay_engine.evaluation.trials import run_trials
    from hearsay_engine.labelled.manifest import for_evaluation
    from hearsay_engine.registry import VOTERS
    from hearsay_engine.workers.jobs import Setup
    from hearsay_tui import figures

    settings = options.settings(context, detectors=options.detector_names(detectors))
    if settings.detectors and not set(settings.detectors) & set(VOTERS):
        raise ConfigError(f"Evaluation needs a voter: {', '.join(VOTERS)}.")
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ConfigError("The --plot file must end in .png, .svg or .pdf.")
    wanted = plan(for_evaluation(labelled.read(data, settings)), channels=channels)
    setup = Setup.load(settings)
    trials = run_trials(wanted, setup, labelled.cache(cache), track)
    results = {"model": setup.model} | summarise(trials, setup.rules, seed)
    if as_json:
        print(json.dumps(results))
    else:
        figures.print_evaluation(results, setup.rules.triage.flag_above)
    if plot:
        draw_det(trials, plot)
