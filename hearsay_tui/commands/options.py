"""Options that several commands share, and the exit codes."""

from enum import IntEnum, StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hearsay_engine.registry import DETECTORS, check_names
from hearsay_tui.commands.completion import one_or_more

if TYPE_CHECKING:
    from hearsay_engine.settings.config import Config


class Exit(IntEnum):
    SOME_FAILED = 1
    WRONG_INPUT = 2
    CANNOT_RUN = 3


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    TSV = "tsv"
    CSV = "csv"


def folder(flag: str, text: str) -> Any:
    return typer.Option(flag, metavar="DIR", help=text, show_default=False, readable=False)


ConfigFile = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="Your config.yaml.")]
Inboxes = Annotated[list[Path] | None, folder("--inbox", "A folder to watch. Repeat for more.")]
State = Annotated[Path | None, folder("--state", "The folder of the store and the reports.")]
ModelsDir = Annotated[Path | None, folder("--models", "Models written by `hearsay train`.")]
WeightsDir = Annotated[Path | None, folder("--weights", "The folder of third-party weights.")]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Score on this Dask cluster.")]
Workers = Annotated[int | None, typer.Option(min=1, metavar="N", help="Processes. Default: one a core.")]
Detectors = Annotated[
    str | None,
    typer.Option(metavar="A,B", help="Run only these detectors.", autocompletion=one_or_more(DETECTORS)),
]
Unfolded = Annotated[bool, typer.Option("--all", help="Also print what each detector said.")]
OutputFormat = Annotated[Format, typer.Option("--format", help="json prints one report a line.")]

_KEYS = {
    "inbox": "inboxes",
    "state": "state_dir",
    "models": "models_dir",
    "weights": "weights_dir",
    "cluster": "cluster",
    "workers": "workers",
}


def given(context: typer.Context, name: str) -> Any:
    """An option's value, whether it came before or after the subcommand."""
    return context.params.get(name) or context.find_root().params.get(name) or None


def settings(context: typer.Context, **overrides: Any) -> Config:
    """The config, with any of the shared options above laid over it."""
    from hearsay_engine.settings.config import load_config
    from hearsay_engine.settings.paths import model_cards

    for name, key in _KEYS.items():
        if (value := given(context, name)) and name == "inbox":
            overrides[key] = [Path(inbox) for inbox in value]
        elif value:
            overrides[key] = Path(value) if key.endswith("_dir") else value
    if (models := overrides.get("models_dir")) and not model_cards(models):
        raise typer.BadParameter(f"{models} holds no models.", param_hint="--models")
    return load_config(given(context, "config"), **overrides)


def detector_names(text: str | None) -> list[str] | None:
    return None if text is None else check_names(text.replace(",", " ").split())
