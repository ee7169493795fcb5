"""Lists the recordings in an archive. Strangers write archives, so a process of its own parses each."""

import hashlib
import json
import os
import resource
import signal
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from typing import IO

from hearsay_engine.archives.entries import Budget, Entry, Unpacking
from hearsay_engine.archives.kinds import kind, named_as_recording
from hearsay_engine.archives.mail import forwarded
from hearsay_engine.archives.opening import INSIDE, open_regular
from hearsay_engine.archives.reading import chunks, entries, unpacked
from hearsay_engine.errors import AudioError, LimitError
from hearsay_engine.walk import Ignored

NO_RECORDINGS = "This is an archive or a mail, with no recordings in it."


@dataclass(frozen=True)
class Member:
    path: str
    sha256: str | None = None  # None with a `problem`.
    size: int = 0
    metadata: dict[str, str] = field(default_factory=dict)  # Of mail: sender, subject, date, forwarded_by.
    problem: str = ""


def list_members(path: str | os.PathLike[str], limits: Unpacking) -> list[Member]:
    """In the archive's order, which is also the quickest to open them in. Raises `OSError`."""
    path = os.fspath(path)
    command = [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()"]
    with open_regular(path) as file:
        # The open file is the standard input, so that failing to open it is the caller's OSError.
        done = subprocess.run([*command, json.dumps([path, asdict(limits)])], stdin=file, capture_output=True)
    if not done.returncode:
        found = [Member(**fields) for fields in json.loads(done.stdout)]
        return found if found or not named_as_recording(path) else [Member(path, problem=NO_RECORDINGS)]
    if done.returncode == -signal.SIGALRM:
        return [Member(path, problem=f"Unpacking hung for {limits.stall_s:g} s (limits.stall_s).")]
    said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return [Member(path, problem=f"Unpacking crashed ({said or f'exit code {done.returncode}'}).")]


def members(file: IO[bytes], path: str, limits: Unpacking) -> Iterator[Member]:
    """The same in this process. Raises `LimitError`."""
    return _within(file, path, {}, Budget(limits, file.seek(0, os.SEEK_END)), 1)


def _within(
    file: IO[bytes], path: str, about: dict[str, str], budget: Budget, depth: int
) -> Iterator[Member]:
    budget.check_nesting(depth)
    ignored = Ignored(budget.limits.ignore)
    try:
        for entry in entries(file, path, budget):
            if not any(map(ignored, entry.name.split("/"))):
                member = Member(path + INSIDE + entry.name, metadata=forwarded(about, entry.metadata))
                yield from _inspect(entry, member, budget, depth)
    except LimitError:
        raise
    except AudioError as error:
        yield Member(path, metadata=about, problem=str(error))


def _inspect(entry: Entry, member: Member, budget: Budget, depth: int) -> Iterator[Member]:
    try:
        content = chunks(entry)
        head = next(content, b"")
        found = kind(entry.name, head)
        if found == "archive":
            with unpacked(chain([head], content), budget.limits) as inner:
                yield from _within(inner, member.path, member.metadata, budget, depth + 1)
        elif found == "recording":
            digest, size = hashlib.sha256(), 0
            for chunk in chain([head], content):
                digest.update(chunk)
                size += len(chunk)
            yield replace(member, sha256=digest.hexdigest(), size=size)
    except LimitError:
        raise
    except AudioError as error:
        yield replace(member, problem=str(error))


def _serve() -> None:
    path, fields = json.loads(sys.argv[1])
    limits = Unpacking(**fields)
    resource.setrlimit(resource.RLIMIT_DATA, (int(limits.worker_gigabytes * 2**30),) * 2)
    for ignored in (signal.SIGINT, signal.SIGHUP):  # These are for the parent to act on.
        signal.signal(ignored, signal.SIG_IGN)
    found = []
    try:
        signal.setitimer(signal.ITIMER_REAL, limits.stall_s)
        for member in members(sys.stdin.buffer, path, limits):
            found.append(member)
            signal.setitimer(signal.ITIMER_REAL, limits.stall_s)
    except LimitError as error:
        found = [Member(path, problem=str(error))]
    except MemoryError:
        problem = f"Unpacking needs over {limits.worker_gigabytes:g} GB (limits.worker_gigabytes)."
        found = [Member(path, problem=problem)]
    json.dump([asdict(member) for member in found], sys.stdout)
