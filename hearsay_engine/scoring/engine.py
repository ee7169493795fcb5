"""The library's front door: a path or an array in, a report out."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from hearsay_engine.archives import open_recording
from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.decode import Stream, array_stream, open_stream
from hearsay_engine.audio.windows import windows
from hearsay_engine.detectors.context import Context
from hearsay_engine.detectors.contract import Detector
from hearsay_engine.detectors.loading import detector_class
from hearsay_engine.errors import AudioError
from hearsay_engine.files import digest_of
from hearsay_engine.fusion import defaults
from hearsay_engine.models.voice import VoiceDetector
from hearsay_engine.registry import DETECTORS, GATE, PROVENANCE, check_names
from hearsay_engine.report import VERSION, Report
from hearsay_engine.scoring.caveats import with_caveats
from hearsay_engine.scoring.decision import decide
from hearsay_engine.scoring.hearing import Hearing
from hearsay_engine.settings.config import Config, load_config
from hearsay_engine.settings.rules import Rules, load_rules
from hearsay_engine.wording import clock

# Seconds scored so far, and the length in the header if there is one. It may raise, to stop.
Progress = Callable[[float, float | None], None]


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
        self.voice = VoiceDetector()
        self._blas = ThreadpoolController()
        # A broken install must stop here, not show up as verdicts from the remaining voters.
        for spec in self.context.models.encoders:
            self.context.encoder(spec)
        for name in self.context.models.cards.keys() & DETECTORS.keys():
            self.context.models.load(name)
        _ = self.context.fusion
        self.detector(PROVENANCE)  # So must a wrong trust list.

    def score(
        self,
        audio: str | os.PathLike[str] | ArrayLike,
        *,
        sample_rate: int = RATE,
        detectors: Iterable[str] | None = None,
        progress: Progress | None = None,
        threads: int | None = None,
    ) -> Report:
        """Score a file, or samples at `sample_rate`, shaped (time,) or with a channel axis.

        `speech_gate` runs whatever `detectors` are named. A long recording uses `threads` cores.
        """
        names = check_names([GATE, *check_names(self._chosen(detectors))])
        path = os.fspath(audio) if isinstance(audio, str | os.PathLike) else None
        run = _Run(self, path, names, progress or (lambda *_: None), threads or self.config.workers)
        try:
            # Our threads and processes already fill the cores; BLAS's own would fight them.
            with self._blas.limit(limits=1, user_api="blas"):
                return run.array(audio, sample_rate) if path is None else run.file(path)
        except AudioError as error:
            return defaults.failure(path, str(error), self.model, run.sha256)
        except OSError as error:
            cause = f"The file cannot be read: {error.strerror}."
            return defaults.failure(path, cause, self.model, run.sha256)

    def detector(self, name: str) -> Detector[Any]:
        if name not in self._detectors:
            self._detectors[name] = detector_class(name)(self.context)
        return self._detectors[name]

    def _chosen(self, detectors: Iterable[str] | None) -> Iterable[str]:
        if detectors is None:
            return self.config.detectors or DETECTORS
        return [detectors] if isinstance(detectors, str) else detectors


class _Run:
    def __init__(
        self, engine: Engine, path: str | None, names: list[str], progress: Progress, threads: int
    ) -> None:
        self.engine, self.path, self.names = engine, path, names
        self.progress, self.threads = progress, threads
        self.limits = engine.config.limits
        self.sha256: str | None = None

    def file(self, path: str) -> Report:
        with open_recording(path, self.engine.config.unpacking) as file:
            if problem := self.limits.size_problem(file.seek(0, os.SEEK_END)):
                raise AudioError(problem)
            self.sha256 = digest_of(file)
            with open_stream(file, path) as stream:
                return self._report(stream, self.sha256)

    def array(self, audio: Any, sample_rate: int) -> Report:
        stream = array_stream(audio, sample_rate)
        self.sha256 = hashlib.sha256(np.ascontiguousarray(audio).data).hexdigest()
        return self._report(stream, self.sha256)

    def _report(self, stream: Stream, sha256: str) -> Report:
        context, source = self.engine.context, stream.source
        self._check(source.length_s or 0, source.channels)
        self.progress(0, source.length_s)
        hearing = Hearing(context, self.names, self.engine.detector)
        blocks = windows(self._within_limits(stream), self.engine.voice)
        with ThreadPoolExecutor(self.threads) as pool:
            block = next(blocks, None)
            while block:
                following = pool.submit(next, blocks, None)  # Decoded while this one is heard.
                if context.config.device != "cpu":
                    for encoder in context.encoders.values():
                        encoder.run_together([clip for _, clip in block])
                source.distinct.update(span.channel for span, _ in block)
                hearing.hear(block, pool.map if len(block) > 1 else map)
                self.progress(block[-1][0].end_s, source.length_s)
                block = following.result()
        results = hearing.conclude(source)
        decision = decide(context, hearing, results, source, sha256)
        report = Report(
            path=self.path,
            sha256=sha256,
            duration_s=round(source.decoded_s, 3),
            verdict=decision.verdict,
            score=decision.score,
            flagged=decision.verdict == "synthetic",
            model=self.engine.model,
            detectors=[replace(r, role="evidence") if r.name in decision.silent else r for r in results],
            stretches=decision.stretches,
            log10_lr=decision.log10_lr,
            conditions=decision.conditions,
            expected=decision.expected,
            version=VERSION,
            segments=decision.segments,
            speakers=decision.speakers,
            turns=decision.turns,
            voiceprints=decision.voiceprints,
            routing_log=decision.log,
            channel_names=source.channel_names,
        )
        return with_caveats(report, source)

    def _within_limits(self, stream: Stream) -> Iterator[Samples]:
        for chunk in stream.chunks:
            self._check(stream.source.decoded_s, len(chunk))
            yield chunk

    def _check(self, length_s: float, channels: int) -> None:
        if length_s > self.limits.max_hours * 3600:
            raise AudioError(
                f"The recording runs to at least {clock(length_s)}, past the limit of "
                f"{self.limits.max_hours:g} hours (limits.max_hours)."
            )
        if channels > self.limits.max_channels:
            raise AudioError(
                f"The recording has {channels} channels, past the limit of "
                f"{self.limits.max_channels} (limits.max_channels)."
            )
