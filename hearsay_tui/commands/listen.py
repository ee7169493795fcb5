"""`hearsay listen`: verdicts while a stream runs."""

import os
import select
import signal
import stat
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import takewhile
from typing import TYPE_CHECKING, Annotated

import typer

from hearsay_engine.errors import ConfigError
from hearsay_engine.report import Report
from hearsay_engine.wording import plain
from hearsay_tui.commands import options
from hearsay_tui.commands.options import Exit, Format

if TYPE_CHECKING:
    from hearsay_engine.scoring.engine import Engine


def listen(
    context: typer.Context,
    source: Annotated[
        str,
        typer.Argument(help="- for standard input, a pipe, a growing file, or an address such as rtsp://."),
    ],
    name: Annotated[
        str | None, typer.Option(help="What to call a stream. One with no header needs it, as in call.ulaw.")
    ] = None,
    detectors: options.Detectors = None,
    output: Annotated[
        Format | None, typer.Option("--format", help="Default: table on a terminal, else json.")
    ] = None,
    models: options.ModelsDir = None,
    weights: options.WeightsDir = None,
    config: options.ConfigFile = None,
) -> None:
    """Give verdicts while a stream runs, one a line. The last is final; Ctrl-C brings it on."""
    from hearsay_engine.scoring.engine import Engine
    from hearsay_tui.formats import Printer

    if source == "-" and (not sys.stdin or sys.stdin.isatty()):
        raise ConfigError("- reads a recording from standard input, and nothing is piped to it.")
    if source != "-" and "://" not in source and not os.path.exists(source):
        raise ConfigError(f"There is no file or pipe {source}.")
    output = output or (Format.TABLE if sys.stdout.isatty() else Format.JSON)
    engine = Engine(options.settings(context, detectors=options.detector_names(detectors)))
    printer = None if output is Format.TABLE else Printer(output, [name or source], [])
    for report in _reports(engine, source, name, _stop_on_signal()):
        if printer:
            printer.report(report)
        else:
            print(f"{report.verdict:<10} {plain(report.summary)}")
        sys.stdout.flush()
    raise typer.Exit(Exit.SOME_FAILED if report.verdict == "failed" else 0)


def _reports(engine: Engine, source: str, name: str | None, stop: Callable[[], bool]) -> Iterator[Report]:
    from hearsay_engine.audio.network import stream_at, without_secrets

    if source == "-":
        yield from engine.listen(_piped(sys.stdin.fileno(), stop), name=name or source)
    elif "://" in source:
        shown = name or without_secrets(source)
        pieces = takewhile(lambda _: not stop(), stream_at(source, engine.config.watch.quiet_s))
        yield from (replace(report, path=shown) for report in engine.listen(pieces))
    elif stat.S_ISFIFO(os.stat(source).st_mode):
        with open(os.open(source, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
            yield from engine.listen(_piped(pipe.fileno(), stop), name=name or source)
    else:
        yield from engine.listen(source, stop=stop)


def _piped(descriptor: int, stop: Callable[[], bool]) -> Iterator[bytes]:
    while not stop():
        if select.select([descriptor], [], [], 0.2)[0]:
            if not (piece := os.read(descriptor, 2**16)):
                return
            yield piece


def _stop_on_signal() -> Callable[[], bool]:
    """The first signal ends the recording, and the second the command."""
    stopped = []

    def stop(number: int, _: object) -> None:
        stopped.append(number)
        signal.signal(number, signal.SIG_DFL)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    return lambda: bool(stopped)
