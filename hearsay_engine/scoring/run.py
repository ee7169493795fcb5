"""One recording's way to a report, whether it is whole or still arriving."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import compress
from typing import IO, Any

import numpy as np

from hearsay_engine.archives import open_recording
from hearsay_engine.audio import Samples
from hearsay_engine.audio.arriving import Arriving
from hearsay_engine.audio.decode import Stream, array_stream, open_arriving, open_stream
from hearsay_engine.audio.source import Source
from hearsay_engine.audio.windows import Voice, Window, windows
from hearsay_engine.detectors.context import Context
from hearsay_engine.detectors.contract import Detector
from hearsay_engine.errors import LimitError
from hearsay_engine.files import digest_of
from hearsay_engine.fusion.looks import sure_enough
from hearsay_engine.models.weights import SMALL
from hearsay_engine.registry import GATE, GENERATOR, REPLACED_WORDS, SECOND_OPINION, VOTERS
from hearsay_engine.report import VERSION, Report
from hearsay_engine.scoring.blas import one_thread
from hearsay_engine.scoring.caveats import with_caveats
from hearsay_engine.scoring.decision import decide
from hearsay_engine.scoring.hearing import Hearing
from hearsay_engine.scoring.measured import Measured
from hearsay_engine.scoring.provisional import provisional
from hearsay_engine.wording import clock

# Seconds scored so far, and the length in the header if there is one. It may raise, to stop.
Progress = Callable[[float, float | None], None]

# Those that can change a verdict or that read the encoder. The rest wait for the end.
_LIVE = (GATE, *VOTERS, REPLACED_WORDS, GENERATOR, SECOND_OPINION, "speaker_drift")
_REPORT_EVERY = 0.01  # Of the length so far, since a report's cost and size grow with that.


@dataclass
class Run:
    context: Context
    voice: Voice
    load: Callable[[str], Detector[Any]]
    names: list[str]
    path: str | None
    found_at: str | None
    progress: Progress | None = None
    threads: int = 1
    measured: Measured | None = None
    sha256: str | None = None

    def file(self, path: str) -> Report:
        with open_recording(path, self.context.config.unpacking) as file:
            return self.opened(file, path)

    def opened(self, file: IO[bytes], name: str) -> Report:
        self.check_size(file.seek(0, os.SEEK_END))
        self.sha256 = digest_of(file)
        with open_stream(file, name) as stream:
            return self._whole(stream, self.sha256)

    def array(self, audio: Any, sample_rate: int) -> Report:
        stream = array_stream(audio, sample_rate)
        self.sha256 = hashlib.sha256(np.ascontiguousarray(audio).data).hexdigest()
        return self._whole(stream, self.sha256)

    def follow(
        self, file: Arriving, name: str, turn: Callable[[], AbstractContextManager[Any]] = nullcontext
    ) -> Iterator[Report]:
        """Provisional reports, until `file` ends. All costly work is done inside a `turn`."""
        hearing = self._hearing([each for each in self.names if each in _LIVE])
        due_s, was_sure = 0.0, False
        with open_arriving(file, name) as stream:
            source = stream.source
            for block in windows(self._within_limits(stream), self.voice, 0, hearing.named.to_prompts_end):
                if file.ended:
                    return
                with turn(), one_thread():
                    self._hear(hearing, block, source, map)
                    hearing.catch_up()
                    sure = was_sure or self._sure(hearing, source)
                    if source.decoded_s < due_s and sure == was_sure:
                        continue
                    report = self._report(hearing, source, "0" * 64)
                due_s, was_sure = source.decoded_s * (1 + _REPORT_EVERY), sure
                yield provisional(report, sure, self.context.rules.triage.flag_above)

    def check_size(self, size: int) -> None:
        if problem := self.context.config.limits.size_problem(size):
            raise LimitError(problem)

    @one_thread()
    def _whole(self, stream: Stream, sha256: str) -> Report:
        source, progress = stream.source, self.progress or (lambda *_: None)
        self._check(source.length_s or 0, source.channels)
        progress(0, source.length_s)
        hearing = self._hearing(self.names)
        blocks = windows(self._within_limits(stream), self.voice, shorten=hearing.named.to_prompts_end)
        with ThreadPoolExecutor(self.threads) as pool:
            block = next(blocks, None)
            while block:
                following = pool.submit(next, blocks, None)  # Decoded while this one is heard.
                self._hear(hearing, block, source, pool.map if len(block) > 1 else map)
                progress(max(span.end_s for span, _ in block), source.length_s)
                block = following.result()
            hearing.catch_up()
        return self._report(hearing, source, sha256)

    def _hearing(self, names: list[str]) -> Hearing:
        def load(name: str) -> Detector[Any]:
            return self.measured.through(name, self.load(name)) if self.measured else self.load(name)

        return Hearing(self.context, names, load, self.found_at)

    def _hear(self, hearing: Hearing, block: Sequence[Window], source: Source, mapper: Any) -> None:
        if self.context.config.device != "cpu":
            new = [clip for _, clip in block if not (self.measured and self.measured.has(GATE, clip))]
            for spec in self.context.encoders.keys() - {SMALL}:
                self.context.encoders[spec].run_together(new)
        source.distinct.update(span.channel for span, _ in block)
        hearing.hear(block, mapper)

    def _sure(self, hearing: Hearing, source: Source) -> bool:
        if not (hearing.speech and hearing.votes()):
            return False
        spans = list(compress(hearing.speech, hearing.counted(source)))
        return sure_enough(self.context.fusion, self.context.rules, spans, hearing.ballot(spans).ratios)

    def _report(self, hearing: Hearing, source: Source, sha256: str) -> Report:
        results = hearing.conclude(source)
        decision = decide(self.context, hearing, results, source, sha256)
        report = Report(
            path=self.path,
            sha256=sha256,
            duration_s=round(source.decoded_s, 3),
            verdict=decision.verdict,
            score=decision.score,
            flagged=decision.verdict == "synthetic",
            model=self.context.models.version,
            detectors=[decision.shown(result) for result in results],
            stretches=decision.stretches,
            log10_lr=decision.log10_lr,
            conditions=decision.conditions,
            expected=decision.expected,
            version=VERSION,
            segments=decision.segments,
            speakers=decision.speakers,
            generator=decision.generator,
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
        limits = self.context.config.limits
        if length_s > limits.max_hours * 3600:
            raise LimitError(
                f"The recording runs to at least {clock(length_s)}, past the limit of "
                f"{limits.max_hours:g} hours (limits.max_hours)."
            )
        if channels > limits.max_channels:
            raise LimitError(
                f"The recording has {channels} channels, past the limit of "
                f"{limits.max_channels} (limits.max_channels)."
            )
