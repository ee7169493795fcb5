"""`hearsay` in a real terminal, with the daemon that it starts."""

import shlex
import shutil
import subprocess

import pytest

from tests.daemons import HEARSAY, until
from tests.sounds import REAL_FILE, SYNTHETIC_FILE, save, silence


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_files_dropped_in_the_inbox_appear_with_their_verdicts(site):
    def tmux(*arguments):
        command = ["tmux", "-u", "-S", site.root / "tmux", *arguments]
        return subprocess.run(command, capture_output=True, text=True).stdout

    def sees(*parts):
        return until(lambda: all(part in tmux("capture-pane", "-p") for part in parts))

    command = shlex.join(["env", "NO_COLOR=1", *HEARSAY, "--config", str(site.config)])
    tmux("new-session", "-d", "-x", "80", "-y", "24", command)
    try:
        sees("No recordings yet", "daemon up")
        for file in (REAL_FILE, SYNTHETIC_FILE):
            shutil.copy(file, site.inbox)
        save(site.inbox / "silence.wav", silence(3))
        (site.inbox / "notes.txt").write_text("not audio")
        sees("▲ synthetic", "· real", "∅ gated", "✗ failed")
        tmux("send-keys", "5")
        sees("The file is not audio")
        tmux("send-keys", "2", "Enter")
        sees("The speech-encoder probe puts", "░")
        tmux("send-keys", "q")
        until(lambda: site.health is None)
    finally:
        tmux("kill-server")
