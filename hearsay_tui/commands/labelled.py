"""What `hearsay train` and `hearsay eval` both take: labelled audio, a cache and a seed."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hearsay_tui.commands import options

if TYPE_CHECKING:
    from hearsay_engine.labelled.manifest import Example
    from hearsay_engine.settings.config import Config

HELP = "CSV manifests, or folders that hold real/ and synthetic/."
Cache = Annotated[Path | None, options.folder("--cache", "Where work is kept, to resume from.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed and data give the same result.")]


def examples(data: list[Path], settings: "Config") -> "list[Example]":
    from hearsay_engine.labelled.manifest import read_examples
    from hearsay_engine.walk import Ignored

    return [example for part in data for example in read_examples(part, Ignored(settings.watch.ignore))]


def cache(chosen: Path | None) -> Path:
    import platformdirs

    folder = chosen or platformdirs.user_cache_path("hearsay") / "training"
    folder.mkdir(0o700, parents=True, exist_ok=True)  # Features describe people's voices.
    return folder
