"""A file's windows, for work that needs the sound and not a report."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from hearsay_engine.archives import open_recording
from hearsay_engine.audio.decode import open_stream
from hearsay_engine.audio.windows import Voice, Window, windows


def windows_of(path: Path, voice: Voice) -> Iterator[Window]:
    with open_recording(path) as file, open_stream(file, str(path)) as stream:
        yield from chain.from_iterable(windows(stream.chunks, voice))
