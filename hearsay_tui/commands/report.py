"""`hearsay report`: one recording's evidence as a page."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hearsay_engine.errors import ConfigError, ServiceError
from hearsay_tui.commands import options
from hearsay_tui.commands.score import scored

if TYPE_CHECKING:
    from hearsay_engine.settings.config import Config
    from hearsay_tui.case import Case


def report(
    context: typer.Context,
    file: Annotated[str, typer.Argument(help="A path, a name in the inbox, or the start of a SHA-256.")],
    out: Annotated[Path | None, typer.Option("--out", "-o", help="Default: NAME-HASH.html, here.")] = None,
    state: options.State = None,
    models: options.ModelsDir = None,
    weights: options.WeightsDir = None,
    config: options.ConfigFile = None,
) -> None:
    """Write one file's report as a self-contained HTML page. It need not be in a store."""
    from hearsay_engine.archives import file_on_disk
    from hearsay_engine.workers.batch import expand
    from hearsay_engine.workers.jobs import Setup
    from hearsay_tui.html_report import Fresh, write_report

    settings = options.settings(context)
    if not os.path.isfile(file_on_disk(file)):
        try:
            known = _stored(settings, file)
        except ServiceError as error:
            raise ServiceError(f"There is no file at {file}. {error}") from error
        print(write_report(known, out))
        return
    members = expand([os.path.abspath(file)], settings)
    if out and len(members) > 1:
        raise ConfigError(
            f"{file} holds {len(members):,} recordings. Name one, or leave out --out for a page each."
        )
    unseen = []
    for member in members:
        try:
            case = _stored(settings, member.path)
        except ServiceError:  # No store, or no verdict in it.
            case = None
        if case and case.entry.present:
            print(write_report(case, out))
        else:
            unseen.append(member)
    if unseen:
        setup = Setup.load(settings)
        for fresh in scored(setup, unseen):
            print(write_report(Fresh(fresh, setup.rules.digest), out))


def _stored(settings: "Config", file: str) -> "Case":
    from hearsay_engine.store.store import Store
    from hearsay_tui.case import Case

    with Store(settings.state_dir) as store:
        return Case.load(store, store.find(file), check_disk=True)
