"""daemon.log, which a daemon that the dashboard started writes in the state folder."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

FILE_NAME = "daemon.log"
_TAG = re.compile(rb"\[recording (\d+)\]$")


def tagged(line: str, recording_id: int) -> str:
    """The tag lets an erasure find the line, whatever the file was called at the time."""
    return f"{line} [recording {recording_id}]"


def blank_lines(state_dir: Path, recording_ids: Collection[int], names: Collection[str]) -> None:
    """In place, since the daemon may be appending. `names` are for lines that have no tag."""
    wanted = {f" {name}:".encode() for name in names}
    with suppress(FileNotFoundError), (state_dir / FILE_NAME).open("r+b") as log:
        while line := log.readline():
            tag = _TAG.search(line)
            if int(tag[1]) in recording_ids if tag else any(name in line for name in wanted):
                log.seek(-len(line), 1)
                log.write(b"(erased)".ljust(len(line) - 1)[: len(line) - 1] + b"\n")
