"""`hearsay train` and `hearsay eval`."""

import json
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hearsay_engine.errors import ConfigError
from hearsay_engine.wording import counted
from hearsay_tui.commands import options
from hearsay_tui.commands.progress import track

if TYPE_CHECKING:
    from hearsay_engine.labelled.manifest import Example
    from hearsay_engine.settings.config import Config

_DATA_HELP = "CSV manifests, or folders that hold real/ and synthetic/."
Cache = Annotated[Path | None, options.folder("--cache", "Where work is kept, to resume from.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed and data give the same result.")]


def train(
    context: typer.Context,
    data: Annotated[list[Path] | None, typer.Argument(metavar="[MANIFEST]...", help=_DATA_HELP)] = None,
    out: Annotated[Path, options.folder("--out", "Default: ./hearsay-model")] = Path("hearsay-model"),
    backbone: Annotated[str, typer.Option(help="A Hugging Face name or a folder.")] = "openai/whisper-small",
    layers: Annotated[int | None, typer.Option(min=1, help="Default: 5 for Whisper, else 7.")] = None,
    twins: Annotated[int, typer.Option(min=0, help="Damaged copies of each clip.")] = 2,
    seed: Seed = 0,
    from_reviews: Annotated[
        bool, typer.Option("--from-reviews", help="Adapt the current model to the operators' marks.")
    ] = False,
    install: Annotated[
        bool, typer.Option("--install", help="Also make the result the model in use.")
    ] = False,
    cache: Cache = None,
    workers: options.Workers = None,
    state: options.State = None,
    models: options.ModelsDir = None,
    weights: options.WeightsDir = None,
    config: options.ConfigFile = None,
) -> None:
    """Train on labelled audio, or adapt to the operators' marks."""
    from hearsay_engine.models.weights import EncoderSpec
    from hearsay_engine.settings.rules import load_rules
    from hearsay_tui import figures

    if bool(data) == from_reviews:
        raise ConfigError("Give a manifest or --from-reviews, but not both.")
    settings = options.settings(context)
    if out.resolve() == settings.models_dir.resolve() and not install:
        raise ConfigError(f"{out} holds the model in use. Choose another --out, or add --install.")
    if data:
        examples = _examples(data, settings)
        from hearsay_engine.training import train as training

        name = str(Path(backbone).absolute()) if Path(backbone).is_dir() else backbone
        encoder = EncoderSpec(name, layers or (5 if "whisper" in backbone.lower() else 7))
        recipe = training.Recipe(encoder, twins, seed, out, _cache(cache))
        figures.print_training(
            training.train(examples, recipe, settings, load_rules(settings.rules_dir), track)
        )
    else:
        from hearsay_engine.scoring.engine import Engine
        from hearsay_engine.store.store import Store
        from hearsay_engine.training.adapt import adapt, marked_files

        with Store(settings.state_dir) as store:
            files, lost = marked_files(store)
        if lost:
            print(f"Left out {counted(lost, 'marked file')} that changed or went missing.")
        figures.print_adaptation(adapt(Engine(settings), files, out, track), len(files))
    if install:
        _install(out, settings.models_dir)
    else:
        print(f"Wrote {out}. Nothing was replaced: try it with --models {out}, or add --install.")


def evaluate(
    context: typer.Context,
    data: Annotated[list[Path], typer.Argument(metavar="MANIFEST...", help=_DATA_HELP)],
    channels: Annotated[
        bool, typer.Option("--channels", help="Also through noise, codecs, hum and echo.")
    ] = False,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the DET plot (.png, .svg).")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    detectors: options.Detectors = None,
    seed: Seed = 0,
    cache: Cache = None,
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
    wanted = plan(for_evaluation(_examples(data, settings)), channels=channels)
    setup = Setup.load(settings)
    trials = run_trials(wanted, setup, _cache(cache), track)
    results = {"model": setup.model} | summarise(trials, setup.rules, seed)
    if as_json:
        print(json.dumps(results))
    else:
        figures.print_evaluation(results, setup.rules.triage.flag_above)
    if plot:
        draw_det(trials, plot)


def _examples(data: list[Path], settings: "Config") -> "list[Example]":
    from hearsay_engine.labelled.manifest import read_examples
    from hearsay_engine.walk import Ignored

    return [example for part in data for example in read_examples(part, Ignored(settings.watch.ignore))]


def _cache(chosen: Path | None) -> Path:
    import platformdirs

    folder = chosen or platformdirs.user_cache_path("hearsay") / "training"
    folder.mkdir(0o700, parents=True, exist_ok=True)  # Features describe people's voices.
    return folder


def _install(trained: Path, in_use: Path) -> None:
    from hearsay_engine.settings.paths import model_cards

    if trained.resolve() != in_use.resolve():
        in_use.mkdir(parents=True, exist_ok=True)
        for file in (*trained.glob("*.safetensors"), *model_cards(trained)):
            shutil.copyfile(file, in_use / file.name)
    print(f"Installed in {in_use}; empty that folder to go back. Reload the daemon to use it.")
