"""`hearsay mark`: a review from the command line."""

from enum import StrEnum
from typing import Annotated

import typer

from hearsay_engine.wording import from_system
from hearsay_tui.commands import filters, options
from hearsay_tui.commands.options import Format


class Choice(StrEnum):
    SYNTHETIC = "synthetic"
    REAL = "real"
    UNSURE = "unsure"


def mark(
    context: typer.Context,
    file: filters.File,
    choice: Annotated[Choice, typer.Argument(metavar="synthetic|real|unsure")],
    note: Annotated[str, typer.Option(metavar="TEXT", help="Add a note as well.")] = "",
    output: options.OutputFormat = Format.TABLE,
    state: options.State = None,
    config: options.ConfigFile = None,
) -> None:
    """Record what you found a recording to be."""
    from hearsay_engine.errors import ServiceError
    from hearsay_engine.service.waiting import write_reports
    from hearsay_engine.store.records import MARK_WORDS
    from hearsay_engine.store.store import Store
    from hearsay_tui.case import Case
    from hearsay_tui.formats import print_stored

    with Store(options.settings(context).state_dir) as store:
        entry = store.find(file)
        if Case.load(store, entry, check_disk=True).changed:
            raise ServiceError(
                f"{entry.name} has changed since it was scored, so the mark would go to other audio. "
                "Let the daemon score it, or `hearsay add` it, first."
            )
        store.reviews.add([entry], choice.value, from_system(note).strip())
        write_reports(store)
        if output is Format.TABLE:
            print(f"{entry.name}: {MARK_WORDS[choice.value]}.")
        else:
            print_stored(output, store, [entry.id])
