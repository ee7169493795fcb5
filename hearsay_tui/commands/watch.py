"""`hearsay` and `hearsay daemon`."""

from contextlib import suppress
from typing import Annotated

import typer

from hearsay_engine.errors import ConfigError
from hearsay_tui.commands import options


def dashboard(
    context: typer.Context,
    inbox: options.Inboxes = None,
    state: options.State = None,
    models: options.ModelsDir = None,
    weights: options.WeightsDir = None,
    config: options.ConfigFile = None,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Find synthetic speech in recordings.

    With no command, opens the dashboard. It attaches to the running daemon, or starts one for as
    long as any dashboard is open.
    """
    if version:
        from importlib.metadata import version as installed

        print(f"hearsay {installed('hearsay')}")
        raise typer.Exit
    if context.invoked_subcommand:
        return
    import sys

    from hearsay_tui.dashboard.app import Dashboard
    from hearsay_tui.dashboard.own_daemon import daemon_running

    settings = options.settings(context)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise ConfigError("The dashboard needs a terminal. Try `hearsay daemon` and `hearsay list`.")
    from hearsay_engine.settings.config import default_inbox, find_config

    file = find_config(config)
    to_make = settings.inboxes if inbox or default_inbox(settings, file) else []
    with daemon_running(settings, file, to_make):
        app = Dashboard(settings.state_dir, settings.inboxes if inbox else [], settings, file)
        app.run()
    raise typer.Exit(app.return_code or 0)


def daemon(
    context: typer.Context,
    inbox: options.Inboxes = None,
    state: options.State = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    models: options.ModelsDir = None,
    weights: options.WeightsDir = None,
    config: options.ConfigFile = None,
    for_dashboards: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Watch the inbox and score each new recording."""
    import logging
    import os

    from hearsay_engine.service.daemon import Daemon, PlainFormatter, log
    from hearsay_engine.settings.config import default_inbox, find_config

    handler = logging.StreamHandler()
    time = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "  # The journal adds its own.
    handler.setFormatter(PlainFormatter(f"{time}%(message)s", "%Y-%m-%d %H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    if default := default_inbox(options.settings(context), find_config(options.given(context, "config"))):
        with suppress(OSError):  # Its watcher reports an inbox that cannot be made.
            default.mkdir()
    Daemon(lambda: options.settings(context), for_dashboards=for_dashboards).run()
