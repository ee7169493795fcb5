"""The `hearsay` command: its subcommands, and how errors become messages and exit codes."""

import io
import sqlite3
import sys

import typer

from hearsay_engine.errors import ConfigError, HearsayError, TrainingError
from hearsay_engine.wording import plain
from hearsay_tui.commands import (
    add,
    admin,
    audit,
    evaluate,
    forget,
    learn,
    listen,
    mark,
    report,
    score,
    similar,
    stored,
    summary,
    voices,
    watch,
    words,
)
from hearsay_tui.commands.options import Exit

app = typer.Typer(rich_markup_mode=None, pretty_exceptions_enable=False)
service = typer.Typer(help="Run Hearsay under systemd.", no_args_is_help=True)

app.callback(invoke_without_command=True)(watch.dashboard)
app.command()(watch.daemon)
app.command()(score.score)
app.command()(listen.listen)
app.command()(add.add)
app.command("list")(stored.list_reports)
app.command()(stored.show)
app.command()(stored.rescore)
app.command()(mark.mark)
app.command()(summary.summary)
app.command()(words.words)
app.command()(similar.similar)
app.command()(similar.compare)
app.add_typer(voices.app, name="voices")
app.command()(report.report)
app.command()(forget.forget)
app.command()(audit.audit)
app.command()(learn.train)
app.command("eval")(evaluate.evaluate)
app.command()(admin.weights)
app.command()(admin.doctor)
app.add_typer(service, name="service")
service.command()(admin.install)
service.command()(admin.token)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # The C locale says nothing of what the reader can show.
        encoding = "utf-8" if sys.stdout.encoding == "ascii" else sys.stdout.encoding
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        app(prog_name="hearsay")
    except (HearsayError, OSError, sqlite3.Error) as error:
        message = f"The store cannot be used: {error}." if isinstance(error, sqlite3.Error) else error
        for line in str(message).split("\n"):
            print(f"hearsay: {plain(line)}", file=sys.stderr)
        sys.exit(Exit.WRONG_INPUT if isinstance(error, ConfigError | TrainingError) else Exit.CANNOT_RUN)
