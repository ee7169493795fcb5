"""`hearsay train`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from hearsay_engine.errors import ConfigError
from hearsay_engine.wording import counted
from hearsay_tui.commands import labelled, options
from hearsay_tui.commands.progress import track


def train(
    context: typer.Context,
    data: Annotated[list[Path] | None, typer.Argument(metavar="[MANIFEST]...", help=labelled.HELP)] = None,
    out: Annotated[Path, options.folder("--out", "Default: ./hearsay-model")] = Path("hearsay-model"),
    backbone: Annotated[str, typer.Option(help="A Hugging Face name or a folder.")] = "openai/whisper-small",
    layers: Annotated[int | None, typer.Option(min=1, help="Default: 5 for Whisper, else 7.")] = None,
    twins: Annotated[int, typer.Option(min=0, help="Damaged copies of each clip.")] = 2,
    seed: labelled.Seed = 0,
    from_reviews: Annotated[
        bool, typer.Option("--from-reviews", help="Adapt the current model to the operators' marks.")
    ] = False,
    install: Annotated[
        bool, typer.Option("--install", help="Also make the result the model in use.")
    ] = False,
    cache: labelled.Cache = None,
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
        examples = labelled.examples(data, settings)
        from hearsay_engine.training import train as training

        name = str(Path(backbone).absolute()) if Path(backbone).is_dir() else backbone
        encoder = EncoderSpec(name, layers or (5 if "whisper" in backbone.lower() else 7))
        recipe = training.Recipe(encoder, twins, seed, out, labelled.cache(cache))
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


def _install(trained: Path, in_use: Path) -> None:
    from hearsay_engine.settings.paths import model_cards

    if trained.resolve() != in_use.resolve():
        in_use.mkdir(parents=True, exist_ok=True)
        for file in (*trained.glob("*.safetensors"), *model_cards(trained)):
            shutil.copyfile(file, in_use / file.name)
    print(f"Installed in {in_use}; empty that folder to go back. Reload the daemon to use it.")
