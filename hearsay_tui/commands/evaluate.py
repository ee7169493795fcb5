"""`hearsay eval`."""

import csv
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hearsay_engine.errors import ConfigError, NotInstalledError
from hearsay_engine.files import replacing
from hearsay_engine.wording import counted, listed
from hearsay_tui.commands import labelled, options
from hearsay_tui.commands.progress import track

if TYPE_CHECKING:
    from hearsay_engine.evaluation.trials import Trial


def _option(metavar: str, text: str, **more: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, **more)


def evaluate(
    context: typer.Context,
    data: Annotated[list[Path], typer.Argument(metavar="MANIFEST...", help=labelled.HELP)],
    channels: Annotated[
        bool, typer.Option("--channels", help="Also through the seven routes and five plain channels.")
    ] = False,
    routes: Annotated[
        str | None, _option("A,B", "all, or some of call, room, video, resampled, suppressed, echo, packets.")
    ] = None,
    sample: Annotated[
        int | None, _option("N", "Send only N files of each class through them.", min=1)
    ] = None,
    shortcuts: Annotated[bool, typer.Option(help="Check that level, silence and rate do not matter.")] = True,
    only: Annotated[list[str] | None, _option("COLUMN=VALUE", "Keep only such rows. Repeatable.")] = None,
    without: Annotated[list[str] | None, _option("COLUMN=VALUE", "Leave out such rows. Repeatable.")] = None,
    by: Annotated[list[str] | None, _option("COLUMN", "Break the figures down by it. Repeatable.")] = None,
    worst: Annotated[int, _option("N", "List this many of the worst errors of each kind.", min=0)] = 5,
    scores: Annotated[
        Path | None, _option("FILE", "Write every file's score as CSV.", dir_okay=False)
    ] = None,
    plot: Annotated[Path | None, _option("FILE", "Draw the DET plot (.png, .svg).")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    detectors: options.Detectors = None,
    seed: labelled.Seed = 0,
    cache: labelled.Cache = None,
    workers: options.Workers = None,
    models: options.ModelsDir = None,
    weights: options.WeightsDir = None,
    config: options.ConfigFile = None,
) -> None:
    """Measure errors on labelled audio that the model was not trained on."""
    from hearsay_engine.evaluation import choosing
    from hearsay_engine.evaluation.evaluate import summarise
    from hearsay_engine.evaluation.trials import run_trials
    from hearsay_engine.labelled.manifest import REAL, SYNTHETIC
    from hearsay_engine.models.cards import Models
    from hearsay_engine.registry import VOTERS
    from hearsay_engine.workers.jobs import Setup
    from hearsay_tui import figures

    settings = options.settings(context, detectors=options.detector_names(detectors))
    if settings.detectors and not set(settings.detectors) & set(VOTERS):
        raise ConfigError(f"Evaluation needs a voter: {', '.join(VOTERS)}.")
    if scores and scores.exists() and any(given.exists() and scores.samefile(given) for given in data):
        raise ConfigError(f"--scores would overwrite the manifest {scores}.")
    conditions, notes = _conditions(channels, routes)
    if sample and not conditions:
        raise ConfigError("--sample needs --routes or --channels.")

    every = labelled.read(data, settings)
    columns = [choosing.column_name(every, name) for name in by or ()]
    kept, dropped = (choosing.matching(every, tests or ()).values() for tests in (only, without))
    fair, which = choosing.held_out(every, Models(settings.models_dir))
    rows = [e for e in fair if all(e in own for own in kept) and not any(e in own for own in dropped)]
    if only or without:
        which += f" --only and --without left out {counted(len(fair) - len(rows), 'row')}."
    music = choosing.music_in(fair) if "video" in conditions else []
    if "video" in conditions:
        notes.append(f"The video route's music is {counted(len(music), 'file') if music else 'generated'}.")
    plan = choosing.plan(rows, conditions, music=music, sample=sample, shortcuts=shortcuts, seed=seed)
    if plot:
        if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise ConfigError("The --plot file must end in .png, .svg or .pdf.")
        if not {REAL, SYNTHETIC} <= {example.label for example in rows}:
            raise ConfigError("--plot needs both real and synthetic speech.")
        from hearsay_engine.evaluation.det import draw_det

    setup = Setup.load(settings)
    trials = run_trials(plan, setup, labelled.cache(cache), track)
    results: dict[str, Any] = {"model": setup.model, "notes": [which, *notes]}
    results |= summarise(trials, setup.rules.fusion.prior, seed, columns, worst)
    if as_json:
        print(json.dumps(results))
    else:
        figures.print_evaluation(results, setup.rules.triage.flag_above)
    if scores:
        _write_scores(trials, scores)
    if plot:
        draw_det(trials, plot)


def _conditions(channels: bool, routes: str | None) -> tuple[list[str], list[str]]:
    """Those to run, and a note for each that cannot. A route that was asked for by name must run."""
    from hearsay_engine.evaluation.conditions import CHANNELS
    from hearsay_engine.evaluation.routes import ROUTES, unavailable_routes

    names = (routes or "").lower().replace(",", " ").split()
    if unknown := sorted(set(names) - {"all", *ROUTES}):
        raise ConfigError(f"Unknown route: {listed(unknown)}. Allowed: all, {', '.join(ROUTES)}.")
    chosen = [name for name in ROUTES if name in names or "all" in names or (channels and not names)]
    missing = {name: why for name, why in unavailable_routes().items() if name in chosen} if chosen else {}
    if missing and names:
        raise NotInstalledError(" ".join(missing.values()))
    usable = [name for name in chosen if name not in missing]
    return [*usable, *(CHANNELS if channels else ())], [f"Not run: {why}" for why in missing.values()]


def _write_scores(trials: list[Trial], target: Path) -> None:
    from hearsay_tui.formats import cell

    voters = list(dict.fromkeys(name for trial in trials for name in trial.voters))
    results = ["condition", "verdict", "score", "duration_s", "stretches", *voters]
    given = ["label", "group", "source", *(name for trial in trials for name in trial.example.columns)]
    columns = [name for name in dict.fromkeys(given) if name not in ("", "path", *results)]
    # The byte-order mark is how Excel knows UTF-8.
    with replacing(target) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file)
        table.writerow(["path", *results, *map(cell, columns)])
        for t in trials:
            stretches = "; ".join(f"{start:g} to {end:g}" for start, end in t.stretches)
            row = [cell(str(t.example.path)), t.condition, t.verdict, t.score, t.duration_s, stretches]
            row += [t.voters.get(name, "") for name in voters]
            table.writerow([*row, *(cell(t.example.column(name)) for name in columns)])
