"""Starts a daemon for as long as any dashboard is open, unless the daemon is someone else's to run."""

import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from hearsay_engine.service.audience import Audience
from hearsay_engine.service.presence import belongs_to_service, read_health
from hearsay_engine.settings.config import Config
from hearsay_engine.store import own_log
from hearsay_engine.store.database import make_private
from hearsay_engine.store.store import Store

_STARTING_BYTES = 10_000  # A longer log is of a daemon that did start.
_PARTING_S = 2.0


def last_words(state_dir: Path, since: float) -> str:
    """The error with which a daemon that a dashboard started has exited, if it has."""
    with suppress(OSError, IndexError):
        log = state_dir / own_log.FILE_NAME
        if log.stat().st_mtime >= since and log.stat().st_size < _STARTING_BYTES:
            line = log.read_text(errors="replace").splitlines()[-1]
            if line.startswith("hearsay: "):
                return f"The daemon is down: {line.removeprefix('hearsay: ')}"
    return ""


@contextmanager
def daemon_running(config: Config, config_file: Path | None, to_make: list[Path]) -> Iterator[None]:
    """`to_make` are inboxes to create, if the daemon is ours to start."""
    state_dir = config.state_dir
    health = read_health(state_dir)
    if health.started_by != "dashboard" if health else belongs_to_service(state_dir):
        yield
        return
    with closing(Audience(state_dir)) as audience:
        audience.join()
        if not read_health(state_dir):
            _start(config, config_file, to_make)
        yield
        last = audience.is_empty()
    deadline = time.monotonic() + _PARTING_S
    while last and read_health(state_dir) and time.monotonic() < deadline:
        time.sleep(0.05)  # So that `hearsay daemon` can follow at once.


def _start(config: Config, config_file: Path | None, to_make: list[Path]) -> None:
    from hearsay_engine.service.inboxes import own_folders
    from hearsay_engine.workers.jobs import Setup

    # Wrong rules, missing weights and an old store are dealt with before the screen opens.
    own_folders(config, Setup.load(config).rules.triage)
    Store(config.state_dir, create=True).close()
    for inbox in to_make:
        with suppress(OSError):  # The daemon will report it.
            inbox.mkdir(parents=True)
    command = [sys.executable, "-P", "-m", "hearsay_tui", "daemon", "--for-dashboards"]
    make_private(log := config.state_dir / own_log.FILE_NAME)
    log.write_bytes(b"")
    with log.open("ab") as output:
        daemon = subprocess.Popen(
            [*command, *map(str, config.as_options(config_file))],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    threading.Thread(target=daemon.wait, daemon=True).start()  # It may outlive this dashboard.
