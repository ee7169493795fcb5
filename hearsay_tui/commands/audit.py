"""`hearsay audit`: prints the audit trail, or checks it."""

import csv
import json
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hearsay_engine.errors import ConfigError
from hearsay_engine.wording import plain
from hearsay_tui.commands import options
from hearsay_tui.commands.options import Exit, Format

if TYPE_CHECKING:
    from hearsay_engine.store.audit import Link


def audit(
    context: typer.Context,
    export: Annotated[
        Path | None, typer.Argument(help="Read this earlier --format json, and not the store.")
    ] = None,
    verify: Annotated[bool, typer.Option("--verify", help="Check it. Exits 1 if it was altered.")] = False,
    head: Annotated[
        str | None, typer.Option(metavar="HASH", help="Check too that it still holds this entry.")
    ] = None,
    output: options.OutputFormat = Format.TABLE,
    state: options.State = None,
    config: options.ConfigFile = None,
) -> None:
    """Print or check the trail of runs, reviews, actions and erasures."""
    from hearsay_engine.store.store import Store

    def go_through(links: Iterable[Link], disagreements: Iterable[str]) -> None:
        if verify or head:
            _verify(links, disagreements, head, output)
        else:
            _print(links, output)

    if export:
        go_through(_exported(export), [])
        return
    with Store(options.settings(context).state_dir) as store:
        go_through(store.audit.links(), store.audit.disagreements())


def _exported(file: Path) -> Iterator[Link]:
    from hearsay_engine.store.audit import Link

    with file.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield Link(**json.loads(line))
            except ValueError, TypeError:
                raise ConfigError(
                    f"{file}, line {number}, is not from `hearsay audit --format json`."
                ) from None


def _verify(links: Iterable[Link], disagreements: Iterable[str], head: str | None, output: Format) -> None:
    from hearsay_engine.store.audit import START, breaks

    count, last, wanted = 0, START, {head.strip().lower()} - {START} if head else set()

    def followed() -> Iterator[Link]:
        nonlocal count, last
        for link in links:
            count, last = count + 1, link.hash
            wanted.discard(link.hash)
            yield link

    faults = list(chain(breaks(followed()), disagreements))
    faults += [
        f"No entry has the hash {plain(hash_)}: the trail was cut short or rewritten." for hash_ in wanted
    ]
    if output is Format.JSON:
        print(json.dumps({"intact": not faults, "entries": count, "head": last, "faults": faults}))
    else:
        print("\n".join(map(plain, faults)) or f"The trail is intact. Entries: {count:,}. Head: {last}")
    raise typer.Exit(Exit.SOME_FAILED if faults else 0)


def _print(links: Iterable[Link], output: Format) -> None:
    from hearsay_tui.formats import cell

    table = csv.writer(sys.stdout, delimiter="\t" if output is Format.TSV else ",", lineterminator="\n")
    if output in (Format.CSV, Format.TSV):
        table.writerow(["number", "at", "kind", "what", "sha256", "hash"])
    for link in links:
        if output is Format.JSON:
            print(json.dumps(vars(link)))
        elif output is Format.TABLE:
            print(f"{link.number:>6}  {link.at[:19]}Z  {link.kind:<8}{plain(_told(link))}")
        else:
            sha256 = (link.details or {}).get("sha256") or ""
            table.writerow([link.number, link.at, link.kind, cell(_told(link)), sha256, link.hash])


def _told(link: Link) -> str:
    match link.details:
        case {"verdict": verdict, "path": path, "model": model, "full": full}:
            return f"{path}: {verdict}, by model {model}{'' if full else ', beside the verdict'}"
        case {"kind": kind, "author": author, "sha256": sha256, "id": number, **said}:
            what = f"review {said['undoes']}" if kind == "undo" else said[kind]
            return f"{(sha256 or 'unread')[:12]}, review {number} by {author}, {kind}: {what}"
        case {"name": name, "path": path, "status": status, "cause": cause}:
            return f"{name} for {path}: {status}. {cause}".strip()
        case {"author": author, "reason": reason, "entries": entries}:
            return f"{reason}, by {author}: entries {', '.join(map(str, entries)) or 'none'}"
    return "(erased)"
