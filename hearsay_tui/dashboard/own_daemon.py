"""Starts a daemon for as long as the dashboard is open, unless one is already running."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hearsay_engine.service.presence import read_health
from hearsay_engine.settings.config import Config
from hearsay_engine.store.database import make_private
from hearsay_engine.workers.jobs import Setup

LOG = "daemon.log"
_STARTING_BYTES = 10_000  # A longer log is of a daemon that did start.


def last_words(state_dir: Path, since: float) -> str:
    """The error with which a daemon that a dashboard started has exited, if it has."""
    with suppress(OSError, IndexError):
        log = state_dir / LOG
        if log.stat().st_mtime >= since and log.stat().st_size < _STARTING_BYTES:
            line = log.read_text(errors="replace").splitlines()[-1]
            return f"The daemon is down: {line.removeprefix('hearsay: ')}" * line.startswith("hearsay: ")
    return ""


@contextmanager
def daemon_running(config: Config, config_file: Path | None) -> Iterator[None]:
    if read_health(config.state_dir):
        yield
        return
    Setup.load(config)  # Wrong rules and missing weights are dealt with before the screen opens.
    command: list[str | Path] = [sys.executable, "-P", "-m", "hearsay_tui", "daemon"]
    command += ["--parent", str(os.getpid()), *config.as_options(config_file)]
    make_private(config.state_dir / LOG)
    with (config.state_dir / LOG).open("wb") as log:
        daemon = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
    try:
        yield
    finally:
        daemon.terminate()
        daemon.wait()
