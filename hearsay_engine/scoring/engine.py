"""The library's front door: a path or an array in, a report out."""

import os
import tempfile
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from hearsay_engine.archives import open_regular
from hearsay_engine.audio import RATE
from hearsay_engine.audio.arriving import Arriving, as_bytes, growth_of
from hearsay_engine.detectors.context import Context
from hearsay_engine.detectors.contract import Detector
from hearsay_engine.detectors.loading import detector_class, hearing
from hearsay_engine.errors import AudioError, LimitError
from hearsay_engine.fusion import defaults
from hearsay_engine.models.voice import VoiceDetector
from hearsay_engine.registry import DETECTORS, GATE, PROVENANCE, SCREEN_WORDS, VOTERS, check_names
from hearsay_engine.report import Report
from hearsay_engine.scoring.blas import one_thread
from hearsay_engine.scoring.measured import Measured
from hearsay_engine.scoring.run import Progress, Run
from hearsay_engine.settings.config import Config, load_config
from hearsay_engine.settings.rules import Rules, load_rules
from hearsay_engine.speakers.voiceprints import MODEL as SPEAKERS


class Engine:
    """Loads the models once and scores any number of recordings.

    Bad audio never raises: it gives a `failed` report with the cause. Bad settings or missing
    models raise `HearsayError`.
    """

    def __init__(self, config: Config | None = None, rules: Rules | None = None) -> None:
        self.config = config or load_config()
        self.context = Context(self.config, rules or load_rules(self.config.rules_dir))
        self.model = self.context.models.version
        self._detectors: dict[str, Detector[Any]] = {}
        # A broken install must stop here, not show up as verdicts from the remaining voters.
        with ThreadPoolExecutor(1) as beside:
            rest = beside.submit(self._load_the_rest)
            for spec in self.context.models.encoders:
                self.context.encoder(spec)
        self.voice = rest.result()
        self.detector(PROVENANCE)  # So must a wrong trust list.

    def score(
        self,
        audio: str | os.PathLike[str] | ArrayLike,
        *,
        sample_rate: int = RATE,
        detectors: Iterable[str] | None = None,
        progress: Progress | None = None,
        threads: int | None = None,
        found_at: str | None = None,
        measured: Measured | None = None,
    ) -> Report:
        """Score a file, or samples at `sample_rate`, shaped (time,) or with a channel axis.

        `speech_gate` runs whatever `detectors` are named. A long recording uses `threads` cores.
        `found_at` is the path by which rules know a copy.
        """
        path = os.fspath(audio) if isinstance(audio, str | os.PathLike) else None
        run = replace(self.run(path, detectors, measured), progress=progress, found_at=found_at or path)
        run.threads = threads or run.threads
        whole = partial(run.array, audio, sample_rate) if path is None else partial(run.file, path)
        return self._report(run, whole)

    def listen(
        self,
        audio: str | os.PathLike[str] | Iterable[bytes] | Iterable[ArrayLike],
        *,
        name: str | None = None,
        sample_rate: int = RATE,
        detectors: Iterable[str] | None = None,
        stop: Callable[[], bool] = bool,
    ) -> Iterator[Report]:
        """Provisional reports while a recording arrives, and last the one that `score` would give.

        `audio` is a file that may be growing, or the pieces of a stream: its bytes, or arrays of samples
        at `sample_rate`. A stream with no header needs a `name` that ends in its format, as `call.ulaw`.
        A file has ended after `watch.quiet_s` with no write, or once `stop` gives true.
        """
        if isinstance(audio, str | os.PathLike):
            run = self.run(path := os.fspath(audio), detectors, Measured())
            reports = self._listen_to_file(run, path, stop)
        else:
            run = self.run(name, detectors, Measured())
            reports = self._listen_to_stream(run, as_bytes(audio, sample_rate), name or "-")
        while (report := self._report(run, reports.__next__)).provisional:
            yield report
        reports.close()
        yield report

    def run(self, path: str | None, detectors: Iterable[str] | None, measured: Measured | None) -> Run:
        """The steps that `score` and `listen` are made of."""
        names = check_names([GATE, *check_names(self._chosen(detectors))])
        return Run(
            self.context, self.voice, self.detector, names, path, path, None, self.config.workers, measured
        )

    def detector(self, name: str) -> Detector[Any]:
        if name not in self._detectors:
            self._detectors[name] = detector_class(name)(self.context)
        return self._detectors[name]

    @one_thread()
    def _load_the_rest(self) -> VoiceDetector:
        """All that needs no encoder, since those take long enough to load for this to be done meanwhile."""
        models, fusion = self.context.models, self.context.fusion
        for name in (*models.cards.keys() & {*DETECTORS, SCREEN_WORDS}, SPEAKERS):
            models.load(name)
        for name in self.config.detectors or DETECTORS:
            detector_class(name)
        voters = [name for name in VOTERS if name in fusion.model.card["voters"]]
        panels = voters, hearing(voters, "speech"), hearing(voters, "speech", "doubted")
        for some in (*panels, *([name] for name in voters)):
            fusion.calibration(some)
        return VoiceDetector()

    def _chosen(self, detectors: Iterable[str] | None) -> Iterable[str]:
        if detectors is None:
            return self.config.detectors or DETECTORS
        return [detectors] if isinstance(detectors, str) else detectors

    def _report(self, run: Run, make: Callable[[], Report]) -> Report:
        try:
            return make()
        except AudioError as error:
            return defaults.failure(run.path, str(error), self.model, run.sha256)
        except OSError as error:
            cause = f"The file cannot be read: {error.strerror or error}."
            return defaults.failure(run.path, cause, self.model, run.sha256)

    def _listen_to_file(self, run: Run, path: str, stop: Callable[[], bool]) -> Generator[Report]:
        with open_regular(path) as file:

            def go_on(caught_up: bool) -> bool:
                quiet_s = time.time() - os.fstat(file.fileno()).st_mtime
                return not stop() and not (caught_up and quiet_s > self.config.watch.quiet_s)

            yield from _to_the_end(run, Arriving(growth_of(file, go_on)), path)
            yield run.opened(file, path)

    def _listen_to_stream(self, run: Run, pieces: Iterable[bytes], name: str) -> Generator[Report]:
        with tempfile.TemporaryFile() as copy:  # It has no name, so no crash leaves it behind.

            def copied() -> Iterator[bytes]:
                for piece in pieces:
                    copy.write(piece)
                    run.check_size(copy.tell())
                    yield piece

            yield from _to_the_end(run, Arriving(copied()), name)
            yield run.opened(copy, name)


def _to_the_end(run: Run, file: Arriving, name: str) -> Iterator[Report]:
    """What cannot be decoded as it comes, such as most MP4, is waited for."""
    try:
        yield from run.follow(file, name)
    except AudioError as error:
        if isinstance(error, LimitError) or not (file.ended or file.has_header):
            raise
    file.drain()
