"""`hearsay forget`: erases recordings from the store."""

import json
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from hearsay_engine.errors import ConfigError
from hearsay_engine.wording import counted, listed
from hearsay_tui.commands import filters, options
from hearsay_tui.commands.options import Exit, Format

if TYPE_CHECKING:
    from hearsay_engine.store.records import Entry
    from hearsay_engine.store.store import Store


def forget(
    context: typer.Context,
    files: filters.Files = None,
    verdict: filters.Verdicts = None,
    review: filters.Marks = None,
    name: filters.Name = "",
    search: filters.Search = "",
    min_score: filters.Score = None,
    max_score: filters.Score = None,
    since: filters.When = None,
    until: filters.When = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    output: options.OutputFormat = Format.TABLE,
    state: options.State = None,
    config: options.ConfigFile = None,
) -> None:
    """Erase all that Hearsay holds on recordings. Your own files stay as they are."""
    from hearsay_engine.store.records import Query
    from hearsay_engine.store.store import Store

    query = filters.query_of(context)
    if bool(files) == (query != Query()):
        raise ConfigError(
            "Name the files to forget, or choose them with the filters of `list`, but not both."
        )
    with Store(options.settings(context).state_dir, patience_s=60) as store:
        chosen = [e for file in files for e in _named(store, file)] if files else store.each(store.ids(query))
        recordings = {entry.recording_id for entry in chosen}
        names = [entry.name for recording in sorted(recordings) for entry in store.of(recording)]
        what = f"{counted(len(recordings), 'recording')}, seen as {counted(len(names), 'file')}"
        if recordings and not yes:
            confirm(f"Erase the verdicts, reviews and metadata of {what}: {listed(names, most=10)}?")
        if recordings:
            store.erasure.forget(recordings)
        if output is Format.JSON:
            print(json.dumps({"recordings": len(recordings), "files": len(names)}))
        else:
            print(f"Forgot {what}." if recordings else "No file matches.")
        for file in files or []:
            for entry in store.matching(file)[:10]:
                known_by = entry.verdict and store.report(entry).sha256
                hint = f"`hearsay forget {known_by[:12]}`" if known_by else "the same command"
                print(f"Another recording was once called {entry.name}; {hint} erases it.", file=sys.stderr)


def _named(store: Store, file: str) -> list[Entry]:
    """An archive or a mail stands for all that it held."""
    found, entries = store.find(file, any_member=True), store.matching(file)
    return [entry for entry in entries if entry.file == found.file != entry.path] or [found]


def confirm(question: str) -> None:
    print(f"{question} This cannot be undone. [y/N] ", end="", file=sys.stderr, flush=True)
    if not (answer := sys.stdin.readline()):
        print(file=sys.stderr)
        raise ConfigError("Nobody answered, so nothing was erased. Give --yes to go ahead unasked.")
    if answer.strip().lower() not in ("y", "yes"):
        print("Nothing was erased.", file=sys.stderr)
        raise typer.Exit(Exit.SOME_FAILED)
