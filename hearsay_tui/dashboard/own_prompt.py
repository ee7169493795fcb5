"""Teaches a stretch as an own prompt, through the command, since the dashboard loads no model."""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from hearsay_engine.errors import ServiceError
from hearsay_engine.report import Stretch
from hearsay_engine.wording import counted

WARNING = (
    "This very sound will be labelled, and left out of every verdict. Play it first (Esc, then p): "
    "it must be your own greeting or hold message, with none of a caller's speech."
)


def teach(options: Sequence[str | Path], name: str, audio: str, stretch: Stretch) -> str:
    """Blocks until it is done, and says what was."""
    span = ["--from", str(stretch.start_s), "--to", str(stretch.end_s), "--channel", str(stretch.channel)]
    command = ["voices", "add", "--own", *span, "--no-wait", "--format", "json", "--", name, audio]
    done = subprocess.run(
        [sys.executable, "-P", "-m", "hearsay_tui", *options, *command],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise ServiceError("".join(done.stderr.splitlines()[-1:]).removeprefix("hearsay: "))
    return f"{name} is now an own prompt. Scoring {counted(json.loads(done.stdout)['queued'], 'file')} again."
