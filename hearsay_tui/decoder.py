"""A process that decodes for pictures, playback and pages, so that a bad file can harm only that process."""

import os
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from hearsay_engine.errors import AudioError, WorkerLostError
from hearsay_engine.report import Report, Stretch
from hearsay_engine.settings.config import Limits
from hearsay_engine.workers.child import Child, allow_memory, answer_each, answer_parent

if TYPE_CHECKING:
    from hearsay_tui.page.media import Media

_SOUND_A_STALL_S = 1800  # Each half hour of sound may take another `limits.stall_s`.


class Decoder(Child):
    """Started on first use, and ended by `kill`. Every failure is an `AudioError`."""

    def __init__(self, limits: Limits) -> None:
        super().__init__(__name__, "decoding", {"OPENBLAS_NUM_THREADS": "1"})
        self._limits, self._turn = limits, threading.Lock()

    def spectrogram(self, report: Report, columns: int, bands: int) -> list[list[float]]:
        return cast(list[list[float]], self._run(_spectrogram, report, columns, bands))

    def write_excerpt(self, report: Report, stretch: Stretch | None, target: Path) -> None:
        self._run(_write_excerpt, report, stretch, target)

    def media(self, report: Report, *, sound: bool) -> Media:
        """Ends the process, since a page needs it once."""
        from hearsay_tui.page.media import Media

        try:
            return cast(Media, self._run(_media, report, sound))
        except AudioError as error:
            return Media(problem=str(error))
        finally:
            self.kill()

    def _run(self, work: Callable[..., object], report: Report, *arguments: object) -> object:
        """A question ends the one under way, whose answer nobody wants any more."""
        if self._turn.locked():
            self.kill()
        patience_s = self._limits.stall_s * (1 + (report.duration_s or 0) // _SOUND_A_STALL_S)
        with self._turn:
            if not self.alive:
                self.spawn()
            try:
                return self.ask((self._limits.worker_gigabytes, work, report, *arguments), patience_s)
            except WorkerLostError as error:
                self.kill()
                raise AudioError(f"The file could not be decoded: {error}") from error


# These run in the child, so only it loads FFmpeg for them.
def _spectrogram(report: Report, columns: int, bands: int) -> object:
    from hearsay_engine.audio.overview import spectrogram

    return spectrogram(report, columns, bands).tolist()


def _write_excerpt(report: Report, stretch: Stretch | None, target: Path) -> object:
    from hearsay_engine.audio.overview import write_excerpt

    if stretch:
        write_excerpt(report, stretch.start_s, stretch.end_s, stretch.channel, target)
    else:
        write_excerpt(report, 0, report.duration_s or 0, None, target)
    return target


def _media(report: Report, sound: bool) -> object:
    from hearsay_tui.page.media import Media

    return Media.of(report, sound=sound)


def _answer(question: tuple[Any, ...]) -> object:
    gigabytes, work, *arguments = question
    allow_memory(gigabytes)
    return work(*arguments)


def _serve(parent: Connection) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # A crash's last words would spoil the screen.
    answer_each(parent, "decoding", _answer)


if __name__ == "__main__":
    answer_parent(_serve)
