"""`hearsay report`: one recording's evidence as a page."""

from pathlib import Path
from typing import Annotated

import typer

from hearsay_tui.commands import options


def report(
    context: typer.Context,
    file: Annotated[str, typer.Argument(help="A path, a name in the inbox, or the start of a SHA-256.")],
    out: Annotated[Path | None, typer.Option("--out", "-o", help="Default: NAME-HASH.html, here.")] = None,
    state: options.State = None,
    config: options.ConfigFile = None,
) -> None:
    """Write one file's report as a self-contained HTML page."""
    from hearsay_engine.store.store import Store
    from hearsay_tui.case import Case
    from hearsay_tui.html_report import write_report

    with Store(options.settings(context).state_dir) as store:
        case = Case.load(store, store.find(file), check_disk=True)
    print(write_report(case, out))
