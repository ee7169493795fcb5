"""What `hearsay train` and `hearsay eval` both take: labelled audio, a cache and a seed."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hearsay_engine.wording import counted
from hearsay_tui.commands import options

if TYPE_CHECKING:
    from hearsay_engine.labelled.manifest import Example
    from hearsay_engine.settings.config import Config

HELP = "CSV manifests, or folders that hold real/ and synthetic/."
Cache = Annotated[Path | None, options.folder("--cache", "Where work is kept, to resume from.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed and data give the same result.")]


def read(data: list[Path], settings: Config) -> list[Example]:
    from hearsay_engine.labelled.manifest import read_examples
    from hearsay_engine.walk import Ignored

    return [example for part in data for example in read_examples(part, Ignored(settings.watch.ignore))]


def examples(data: list[Path], settings: Config) -> list[Example]:
    """The rows to train from. Says which of them training will keep back."""
    from hearsay_engine.labelled.manifest import set_aside

    rows = read(data, settings)
    if held := set_aside(rows):
        groups = counted(len({example.group for example in held}), "group")
        print(
            f"No row is marked `holdout`, so {counted(len(held), 'file')} in {groups} are kept back for "
            "`hearsay eval`. To train on all, give every row the split `train`."
        )
    return rows


def cache(chosen: Path | None) -> Path:
    import platformdirs

    folder = chosen or platformdirs.user_cache_path("hearsay") / "training"
    folder.mkdir(0o700, parents=True, exist_ok=True)  # Features describe people's voices.
    return folder
