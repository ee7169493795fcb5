"""`hearsay` in a real terminal, with the daemon that it starts."""

import shlex
import shutil
import subprocess

import pytest

from hearsay_engine.service.presence import Presence
from tests.daemons import HEARSAY, until
from tests.rows import add
from tests.sounds import REAL_FILE, SYNTHETIC_FILE, save, silence

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")


class Terminal:
    def __init__(self, site, name, *arguments):
        self._socket = site.root / name
        command = shlex.join(["env", "NO_COLOR=1", *HEARSAY, "--config", str(site.config), *arguments])
        command += "; read" if arguments else ""
        self.tmux("new-session", "-d", "-x", "80", "-y", "24", command)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server")

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-S", self._socket, *arguments]
        return subprocess.run(command, capture_output=True, text=True).stdout

    def sees(self, *parts):
        until(lambda: all(part in self.tmux("capture-pane", "-p") for part in parts))

    def quits(self):
        self.tmux("send-keys", "q")
        until(lambda: not self.tmux("list-sessions"))


def test_dropped_files_appear_for_as_long_as_any_dashboard_is_open(site):
    with Terminal(site, "first") as first:
        first.sees("No recordings yet", "daemon up")
        with Terminal(site, "second") as second:
            second.sees("daemon up")
            first.quits()
            for file in (REAL_FILE, SYNTHETIC_FILE):
                shutil.copy(file, site.inbox)
            save(site.inbox / "silence.wav", silence(3))
            for name in ("notes.wav", "notes.md"):
                (site.inbox / name).write_text("not audio")
            second.sees("▲ synthetic", "· real", "∅ gated", "✗ failed", "1 other file")
            second.tmux("send-keys", "5")
            second.sees("The file is not audio")
            second.tmux("send-keys", "2", "Enter")
            second.sees("Why", "░")
            second.quits()
            until(lambda: site.health is None)


def test_score_follows_the_terminals_width(site):
    for name in (f"{'long' * 30}.wav", "notes.wav"):
        (site.inbox / name).write_text("not audio")
    with Terminal(site, "only", "score", str(site.inbox)) as terminal:
        terminal.sees("notes.wav")
        lines = terminal.tmux("capture-pane", "-p", "-J").splitlines()
    assert max(len(line.rstrip()) for line in lines) == 80
    assert "…" in lines[1]
    assert lines[1].rstrip().endswith("long.wav")


def test_the_services_store_is_shown_and_left_to_the_service(site):
    add(site.state, "earlier.wav", "synthetic", 0.9)
    Presence(site.state, "service").release()
    with Terminal(site, "only") as terminal:
        terminal.sees("earlier.wav", "The service is down")
        site.start()
        terminal.sees("daemon up")
        terminal.quits()
    assert site.health.pid == site.process.pid
