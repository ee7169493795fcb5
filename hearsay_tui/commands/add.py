"""`hearsay add`: files from anywhere into the store."""

import os
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from hearsay_engine.errors import AudioError, ConfigError
from hearsay_engine.wording import counted, plain
from hearsay_tui.commands import options
from hearsay_tui.commands.options import Exit, Format
from hearsay_tui.commands.progress import status_line

if TYPE_CHECKING:
    from hearsay_engine.settings.config import Config


def add(
    context: typer.Context,
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Files, folders, or - for standard input.")
    ],
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the verdicts, and print them.")] = False,
    name: Annotated[str, typer.Option(help="What to call standard input, such as call.ulaw.")] = "-",
    output: options.OutputFormat = Format.TABLE,
    state: options.State = None,
    models: options.ModelsDir = None,
    weights: options.WeightsDir = None,
    config: options.ConfigFile = None,
) -> None:
    """Put files in the store, from anywhere, with or without a daemon."""
    from hearsay_engine.models.cards import Models
    from hearsay_engine.service.adding import add_file, add_stream
    from hearsay_engine.service.presence import belongs_to_service, read_health
    from hearsay_engine.service.waiting import wait_for
    from hearsay_engine.settings.rules import load_rules
    from hearsay_engine.store.store import Store
    from hearsay_engine.workers.jobs import Setup
    from hearsay_tui.formats import print_stored

    if "-" in paths and (not sys.stdin or sys.stdin.isatty()):
        raise ConfigError("- reads a recording from standard input, and nothing is piped to it.")
    settings = options.settings(context)
    setup = Setup(
        settings, load_rules(settings.rules_dir), Models(settings.models_dir).version
    )  # No weights.
    faults, ids = [], []
    served, up = belongs_to_service(settings.state_dir), read_health(settings.state_dir)

    def complain(path: str, cause: object) -> None:
        faults.append(path)
        print(f"hearsay: {plain(path)}: {plain(str(cause).rstrip('.'))}.", file=sys.stderr)

    with Store(settings.state_dir, create=not (served or up)) as store, status_line() as status:
        for path, known_as in _files(paths, settings, complain):
            status(plain(known_as))
            try:
                if path == "-":
                    ids += add_stream(store, setup, sys.stdin.buffer, name or "-")
                else:
                    ids += add_file(store, setup, path, known_as, lend=served)
            except (OSError, AudioError) as error:
                complain(path, getattr(error, "strerror", None) or error)
        ids = list(dict.fromkeys(ids))
        if not ids and not faults:
            complain(", ".join(paths), "there is no recording here")
        # With no daemon to do it later, the work is done now.
        if waited := wait or not (served or up):
            wait_for(settings, store, ids, lambda left: status(f"{left:,} to go"))
        status("")
        if waited:
            print_stored(output, store, ids)
        else:
            later = "" if up else " The service is down, and will score them when it starts."
            print(f"Added {counted(len(ids), 'file')}.{later}", file=sys.stderr)
        failed = waited and any(entry.verdict == "failed" for entry in store.each(ids))
    raise typer.Exit(Exit.SOME_FAILED if faults or failed else 0)


def _files(
    paths: list[str], settings: Config, complain: Callable[[str, object], None]
) -> Iterator[tuple[str, str]]:
    """Each with its name, which starts from the folder that was given."""
    from hearsay_engine.walk import Ignored, files_under

    ignored, own = Ignored(settings.watch.ignore), os.path.join(os.path.realpath(settings.state_dir), "")
    for path in dict.fromkeys(paths):
        if path == "-" or not os.path.isdir(path):
            yield path, os.path.basename(path)
            continue
        folder = os.path.realpath(path)
        found = files_under(folder, ignored, links=True, on_error=lambda e: complain(e.filename, e.strerror))
        for file in sorted(entry.path for entry in found if not entry.path.startswith(own)):
            yield file, os.path.relpath(file, os.path.dirname(folder))
