"""The named voices in a state folder: the organisation's own prompts, and the watchlist.

Each sample is one file that is never edited, so scoring processes see a change by listing the folder.
"""

import math
import os
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.clip import Clip, Span
from hearsay_engine.audio.spectrum import HOP, decibels
from hearsay_engine.audio.windows import FRAME, Window
from hearsay_engine.files import replacing
from hearsay_engine.settings.paths import VOICES, voice_files
from hearsay_engine.speakers.prompts import Playing, Prompts, runs_of, spectrogram
from hearsay_engine.wording import counted

OWN, WATCHED = "own", "watched"
_STEPS_PER_DB, _LOWEST_DB = 2, -80  # A prompt is kept as a spectrogram, a byte a cell.
_LEAST_PIECE = 8  # In Silero's frames. The gate would pass nothing shorter.
_UNREADABLE = (OSError, SafetensorError, KeyError, TypeError, ValueError)


@dataclass(frozen=True)
class Sample:
    file: Path
    name: str
    own: bool
    sha256: str  # Of the recording that it came from.
    seconds: float
    added: float
    author: str

    @classmethod
    def read(cls, file: Path) -> Sample:
        kind, sha256, _ = file.name.split("-")
        with safe_open(file, "numpy") as arrays:
            about = arrays.metadata()
        seconds, added = float(about["seconds"]), float(about["added"])
        return cls(file, about["name"], kind == OWN, sha256, seconds, added, about["author"])

    @property
    def values(self) -> NDArray[np.uint8]:
        return load_file(self.file)["values"]

    @property
    def spectrogram(self) -> Samples:
        return np.asarray(10 ** ((self.values / _STEPS_PER_DB + _LOWEST_DB) / 10), dtype=np.float32)


def samples_in(state_dir: Path) -> tuple[list[Sample], list[Path]]:
    """The oldest first; and the files that cannot be read."""
    samples, unreadable = [], []
    for file in voice_files(state_dir):
        try:
            samples.append(Sample.read(file))
        except FileNotFoundError:
            continue  # Removed just now.
        except _UNREADABLE:
            unreadable.append(file)
    return sorted(samples, key=lambda sample: sample.added), unreadable


def save_sample(
    state_dir: Path, name: str, content: Samples | bytes, sha256: str, seconds: float, author: str
) -> None:
    """`content` is an own prompt's spectrogram, or a watched speaker's voiceprint.

    A repeat replaces the earlier sample, or the same speech would count twice in a likeness.
    """
    if isinstance(content, bytes):
        kind, values = WATCHED, np.frombuffer(content, np.uint8)
    else:
        levels = (decibels(content) - _LOWEST_DB) * _STEPS_PER_DB
        kind, values = OWN, np.ascontiguousarray(levels.round().clip(0, 255), np.uint8)
    about = {"name": name, "seconds": f"{seconds:.2f}", "added": repr(time.time()), "author": author}
    state_dir.mkdir(0o700, parents=True, exist_ok=True)
    if not (folder := state_dir / VOICES).exists():
        folder.mkdir(exist_ok=True)
        folder.chmod(0o2770)  # Whatever the umask, the service and all of its operators share it.
    earlier = [each for each in samples_in(state_dir)[0] if (each.name, each.sha256) == (name, sha256)]
    repeated = [each.file for each in earlier if np.array_equal(each.values, values)]
    with replacing(folder / f"{kind}-{sha256}-{uuid.uuid4().hex}.safetensors") as draft:
        draft.write_bytes(save({"values": values}, about))
        draft.chmod(0o660)
    for file in repeated:
        file.unlink(missing_ok=True)


class Named:
    """`problem` says what could not be read, which must never stop a recording from being scored."""

    def __init__(
        self,
        prompts: Sequence[tuple[str, Samples]] = (),
        watched: Mapping[str, Sequence[bytes]] | None = None,
        problem: str = "",
    ) -> None:
        self.watched, self.problem = watched or {}, problem
        self._names = [name for name, _ in prompts]
        self._prompts = Prompts([energy for _, energy in prompts]) if prompts else None

    def to_prompts_end(self, clip: Clip) -> Clip:
        """For `windows`, so that what follows a prompt is cut as if the recording began there."""
        if not (playings := self._playings(clip)):
            return clip
        end = _voice_frames(playings[-1]).stop
        shorter = Clip(clip.samples[: end * FRAME], clip.voice[:end])
        shorter.memo(self, lambda: playings)
        return shorter

    def cut(self, window: Window) -> tuple[list[tuple[Span, str]], list[Window]]:
        """Where own prompts play in a window, and what is left of it."""
        span, clip = window
        if not (playings := self._playings(clip)):
            return [], [window]

        def within(start: int, stop: int) -> Span:
            end = min(stop, len(clip.samples))
            return Span(span.start_s + start / RATE, span.start_s + end / RATE, span.channel)

        left = np.ones(len(clip.voice), bool)
        for playing in playings:
            left[_voice_frames(playing)] = False
        pieces = [
            (within(start, stop), Clip(clip.samples[start:stop], clip.voice[run]))
            for run in runs_of(left)
            if run.stop - run.start >= _LEAST_PIECE
            for start, stop in [(run.start * FRAME, run.stop * FRAME)]
        ]
        heard = [(within(p.frames.start * HOP, p.frames.stop * HOP), self._names[p.prompt]) for p in playings]
        return heard, pieces

    def _playings(self, clip: Clip) -> list[Playing]:
        return clip.memo(self, lambda: self._prompts.find(spectrogram(clip.samples)) if self._prompts else [])


def _voice_frames(playing: Playing) -> slice:
    """With room for a codec's ringing: 10 ms of a prompt would keep a pause from being trimmed."""
    return slice(playing.frames.start * HOP // FRAME, math.ceil(playing.frames.stop * HOP / FRAME) + 1)


def named_voices(state_dir: Path) -> Named:
    try:
        return _loaded(state_dir, _listing(state_dir / VOICES))
    except _UNREADABLE as error:
        cause = getattr(error, "strerror", None) or error
        return Named(problem=f"The named voices in {state_dir / VOICES} could not be read: {cause}.")


def _listing(folder: Path) -> frozenset[tuple[str, int]]:
    """Changes with any sample, or its permissions. Unlike a glob, it raises if the folder is closed to us."""
    found = set()
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                found.add((entry.name, entry.stat().st_ctime_ns))
    return frozenset(found)


@lru_cache(maxsize=1)
def _loaded(state_dir: Path, _: frozenset[tuple[str, int]]) -> Named:
    samples, unreadable = samples_in(state_dir)
    prompts = [(sample.name, sample.spectrogram) for sample in samples if sample.own]
    watched: dict[str, list[bytes]] = {}
    for sample in samples:
        if not sample.own:
            watched.setdefault(sample.name, []).append(sample.values.tobytes())
    problem = f"{counted(len(unreadable), 'named voice')} could not be read; see `hearsay voices list`."
    return Named(prompts, watched, problem if unreadable else "")
