"""`hearsay train`."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hearsay_engine.errors import ConfigError
from hearsay_engine.extras import needing
from hearsay_engine.wording import counted, listed, plain
from hearsay_tui.commands import labelled, options
from hearsay_tui.commands.progress import track

if TYPE_CHECKING:
    from hearsay_engine.models.weights import EncoderSpec

BACKBONE = "facebook/w2v-bert-2.0"
_LAYERS = {"w2v-bert": 4, "whisper": 5}


def train(
    context: typer.Context,
    data: Annotated[list[Path] | None, typer.Argument(metavar="[MANIFEST]...", help=labelled.HELP)] = None,
    out: Annotated[Path, options.folder("--out", "Default: ./hearsay-model")] = Path("hearsay-model"),
    backbone: Annotated[
        list[str] | None,
        typer.Option(help="A Hugging Face name or a folder; repeat it for several. Default: w2v-BERT 2.0."),
    ] = None,
    layers: Annotated[
        list[int] | None,
        typer.Option(min=1, help="One for each backbone. Default: 4 for w2v-BERT, 5 for Whisper, else 7."),
    ] = None,
    twins: Annotated[int, typer.Option(min=0, help="Damaged copies of each clip.")] = 2,
    most_views: Annotated[
        int | None, typer.Option(min=1, help="Measure at most this many clips and twins in all.")
    ] = None,
    seed: labelled.Seed = 0,
    from_reviews: Annotated[
        bool, typer.Option("--from-reviews", help="Adapt the current model to the operators' marks.")
    ] = False,
    generators: Annotated[
        bool, typer.Option("--generators", help="Only teach the current model the names of these generators.")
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
    from hearsay_engine.settings.rules import load_rules
    from hearsay_tui import figures

    if bool(data) == from_reviews or (generators and from_reviews):
        raise ConfigError("Give a manifest or --from-reviews, but not both.")
    settings = options.settings(context)
    if out.resolve() == settings.models_dir.resolve() and not install:
        raise ConfigError(f"{out} holds the model in use. Choose another --out, or add --install.")
    if data and generators:
        from hearsay_engine.scoring.engine import Engine
        from hearsay_engine.training.generators import add_generators

        names = add_generators(Engine(settings), labelled.examples(data, settings), out, track)
        print(f"Learned {plain(listed(names))}.")
    elif data:
        encoders = _encoders(backbone or [BACKBONE], layers)
        examples = labelled.examples(data, settings)
        with needing("train", "Training"):
            import lightgbm  # noqa: F401  Or it would be missed only after the long work of measuring.

            from hearsay_engine.training import train as training

        recipe = training.Recipe(encoders, twins, most_views, seed, out, labelled.cache(cache))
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


def _encoders(backbones: list[str], layers: list[int] | None) -> list[EncoderSpec]:
    from hearsay_engine.models.weights import EncoderSpec

    usual = [next((n for word, n in _LAYERS.items() if word in name.lower()), 7) for name in backbones]
    if len(layers or usual) != len(backbones):
        raise ConfigError("Give --layers once for each --backbone, or not at all.")
    names = [str(Path(name).absolute()) if Path(name).is_dir() else name for name in backbones]
    return [EncoderSpec(*pair) for pair in zip(names, layers or usual, strict=True)]


def _install(trained: Path, in_use: Path) -> None:
    from hearsay_engine.settings.paths import model_cards

    if trained.resolve() != in_use.resolve():
        in_use.mkdir(parents=True, exist_ok=True)
        for file in (*trained.glob("*.safetensors"), *model_cards(trained)):
            shutil.copyfile(file, in_use / file.name)
    print(f"Installed in {in_use}; empty that folder to go back. Reload the daemon to use it.")
