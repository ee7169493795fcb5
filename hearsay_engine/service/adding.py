"""Puts files in the store from outside any inbox."""

import os
import stat
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

from hearsay_engine.archives import open_recording
from hearsay_engine.audio.formats import deciding_suffix
from hearsay_engine.errors import AudioError
from hearsay_engine.service.intake import take
from hearsay_engine.service.looking import look
from hearsay_engine.store.kept import audio_folder, sync_folder, write_copy
from hearsay_engine.store.records import Fields, File, Found
from hearsay_engine.store.store import Store
from hearsay_engine.workers.jobs import Setup

_CHUNK_BYTES = 2**20


def add_file(store: Store, setup: Setup, path: str, name: str, *, lend: bool) -> list[int]:
    """Gives its sightings: none if it is no recording. `lend` is for a daemon that cannot read it."""
    real = os.path.realpath(path)
    if not stat.S_ISREG((status := os.stat(real)).st_mode):
        raise AudioError("This is not a regular file.")
    open(real, "rb").close()  # The user is here to be told, so it need not wait in the queue.
    file = File.of(real, name, status, watched=False)
    recordings = look(file, setup.config)
    return _take(store, setup, file, recordings, [found.path for found in recordings] if lend else [])


def add_stream(store: Store, setup: Setup, stream: IO[bytes], name: str) -> list[int]:
    """The same for bytes that lie nowhere. `name` stands for their path."""
    name = os.path.basename(name)
    with open_spool(store.state_dir, name) as spool:
        spool.writelines(_limited(stream, setup))
        return add_spooled(store, setup, spool, name)


def open_spool(state_dir: Path, name: str, prefix: str | None = None) -> IO[bytes]:
    """It has the ending of `name`, which may be all that tells its format."""
    ending = os.path.splitext(name)[1][:20]
    return tempfile.NamedTemporaryFile(dir=audio_folder(state_dir), prefix=prefix, suffix=ending)


def add_spooled(
    store: Store, setup: Setup, spool: IO[bytes], name: str, sent: Fields | None = None
) -> list[int]:
    """`sent` is the metadata of an upload. Its path is marked, so that no command takes it for an option."""
    spool.flush()
    spooled = look(File.of(spool.name, name, os.fstat(spool.fileno()), watched=False), setup.config)
    mark = "upload:" if sent else ""
    recordings = [
        replace(
            found,
            path=mark + found.name,
            reading=deciding_suffix(found.name),
            metadata={**found.metadata, "sent": sent or {}},
        )
        for found in spooled
    ]
    sightings = _take(store, setup, File(mark + name, name), recordings, [found.path for found in spooled])
    sync_folder(store.state_dir)  # SQLite commits by removing its journal.
    return sightings


def _limited(stream: IO[bytes], setup: Setup) -> Iterator[bytes]:
    size = 0
    while chunk := stream.read(_CHUNK_BYTES):
        if problem := setup.config.limits.size_problem(size := size + len(chunk)):
            raise AudioError(problem)
        yield chunk


def _take(store: Store, setup: Setup, file: File, recordings: list[Found], lent: Iterable[str]) -> list[int]:
    if not recordings:
        return []
    copies = {}
    for found, source in zip(recordings, lent, strict=False):
        if found.sha256:
            with open_recording(source, setup.config.unpacking) as opened:
                copies[found.path] = write_copy(store.state_dir, opened, found.reading, found.sha256)
    with store.db.transaction():
        for found in recordings:
            store.passed.recall(file, found.path, found.sha256)
        sightings = take(store, setup, file, recordings)
        entries = [entry for entry in store.entries(sightings) if entry.path in copies]
        for entry in entries:
            store.kept.claim(entry.recording_id, copies[entry.path], lent=True)
        done = [] if setup.needs_audio_later else entries
        spent = [store.kept.give_back(entry.recording_id) for entry in done]  # Of those already scored.
    for copy in filter(None, spent):
        copy.unlink(missing_ok=True)
    return sightings
