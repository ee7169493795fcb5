"""What the shell offers at Tab, beyond commands, options and the files that it finds itself."""

import re
import sqlite3
from collections.abc import Callable, Iterable

import typer

from hearsay_engine.errors import HearsayError

_MOST_NAMES = 500
# The shell puts an offer on the command line unquoted, and anyone may have named a file in the inbox.
_INERT = re.compile(r"\w[\w+,./@-]*")


def one_or_more(choices: Iterable[str]) -> Callable[[str], list[str]]:
    """For an option that takes A,B."""

    def complete(incomplete: str) -> list[str]:
        *done, last = incomplete.split(",")
        return [",".join([*done, word]) for word in choices if word.startswith(last) and word not in done]

    return complete


def stored_names(ctx: typer.Context, incomplete: str) -> list[str]:
    """With none to offer, or where files on disk may be meant, the shell offers those."""
    from glob import escape, iglob

    from hearsay_engine.store.records import Query
    from hearsay_engine.store.store import Store
    from hearsay_tui.commands.options import settings

    if ctx.info_name in ("report", "words") and any(iglob(f"{escape(incomplete)}*")):
        return []
    try:
        with Store(settings(ctx).state_dir, patience_s=0.2) as store:
            entries = store.entries(store.ids(Query(name=incomplete, descending=True), _MOST_NAMES))
    except HearsayError, sqlite3.Error, typer.BadParameter:
        return []
    return sorted({e.name for e in entries if e.name.startswith(incomplete) and _INERT.fullmatch(e.name)})
