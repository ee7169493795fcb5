"""The options by which `list` and `forget` choose files, and how a stored file is named."""

import re
import time
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from hearsay_engine.errors import ConfigError
from hearsay_engine.report import VERDICTS
from hearsay_tui.commands.completion import one_or_more, stored_names

if TYPE_CHECKING:
    from hearsay_engine.store.records import Mark, Query

_FILE_HELP = "A path, a name in the inbox, or the start of a SHA-256."
_MARKS: dict[str, Mark] = {"synthetic": "synthetic", "real": "real", "unsure": "unsure", "none": ""}
_MARKS_HELP = f"Only these marks: {', '.join(_MARKS)}."

File = Annotated[str, typer.Argument(help=_FILE_HELP, autocompletion=stored_names)]
Files = Annotated[
    list[str] | None, typer.Argument(metavar="[FILE]...", help=_FILE_HELP, autocompletion=stored_names)
]
Verdicts = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B", help="Only these verdicts.", autocompletion=one_or_more(VERDICTS)),
]
Marks = Annotated[
    list[str] | None, typer.Option(metavar="A,B", help=_MARKS_HELP, autocompletion=one_or_more(_MARKS))
]
Name = Annotated[str, typer.Option(metavar="TEXT", help="Only names that contain this, in any case.")]
Search = Annotated[str, typer.Option(metavar="TEXT", help="The same, in the name, metadata or words.")]
When = Annotated[
    str | None, typer.Option(metavar="WHEN", help="2027-01-02, 2027-01-02T09:30, 90m, 8h or 7d.")
]
Score = Annotated[float | None, typer.Option(min=0, max=1, metavar="SCORE")]

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def query_of(context: typer.Context) -> Query:
    """From the parameters above, under the names that `list` gives them."""
    from hearsay_engine.store.records import Query

    given = context.params
    return Query(
        verdicts=_words(given["verdict"], "verdict", VERDICTS),
        marks=[_MARKS[word] for word in _words(given["review"], "mark", tuple(_MARKS))] or (),
        name=given["name"],
        search=given["search"],
        min_score=given["min_score"],
        max_score=given["max_score"],
        since=moment(given["since"]),
        until=moment(given["until"]),
    )


def moment(text: str | None) -> float | None:
    if text is None:
        return None
    if ago := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd])", text):
        return time.time() - float(ago[1]) * _SECONDS[ago[2]]
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        raise ConfigError(f"Cannot read the time {text!r}. Write 2027-01-02T09:30, or 8h.") from None


def _words(given: list[str] | None, what: str, allowed: tuple[str, ...]) -> tuple[str, ...]:
    words = tuple(",".join(given or ()).replace(",", " ").split())
    if unknown := set(words) - set(allowed):
        raise ConfigError(f"Unknown {what}: {', '.join(unknown)}. Allowed: {', '.join(allowed)}.")
    return words
