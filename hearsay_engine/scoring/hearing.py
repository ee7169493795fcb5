"""One recording's pass through a set of detectors. No detector's failure escapes from here."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from hearsay_engine.audio.clip import Clip, Span
from hearsay_engine.audio.source import Source
from hearsay_engine.audio.windows import VOICE_PROBABILITY, Window
from hearsay_engine.detectors.context import Context
from hearsay_engine.detectors.contract import Detector, Heard
from hearsay_engine.detectors.voter import Vote, ratios
from hearsay_engine.errors import HearsayError, NotInstalledError
from hearsay_engine.registry import GATE, VOTERS
from hearsay_engine.report import NEUTRAL, DetectorResult, Status
from hearsay_engine.settings.rules import Parties
from hearsay_engine.speakers.cast import Cast, Casting
from hearsay_engine.speakers.named import named_voices
from hearsay_engine.speakers.prompts import Mask

T = TypeVar("T")

Mapper = Callable[[Callable[[Window], Any], Sequence[Window]], Iterable[Any]]

EMBEDDER = "speaker_drift"  # What it measures also tells the speakers apart.


class _Measured(NamedTuple):
    values: list[tuple[str, Span, Any]]  # With the detector's name.
    spoken: list[Window]
    playings: list[tuple[Span, str]]


class Hearing:
    """`path` is where the recording was found, which decides whose speech counts.

    Only `hear` adds anything, so a recording that is still arriving can be concluded again and again.
    """

    def __init__(
        self,
        context: Context,
        names: Sequence[str],
        load: Callable[[str], Detector[Any]],
        path: str | None = None,
    ) -> None:
        self._context, self._names = context, names
        self._roles = context.rules.fusion.roles
        self._stopped: dict[str, DetectorResult] = {}
        needed = dict.fromkeys([*names, EMBEDDER] if set(names) & set(VOTERS) else names)
        self._detectors = {name: self._safely(name, load, name) for name in needed}
        self._heard: dict[str, list[tuple[Span, Any]]] = {name: [] for name in needed}
        self._suspects: list[tuple[tuple[bool, float], Window]] = []
        cosines = context.rules.speakers.same_voice_cosine
        self._casting = Casting(getattr(cosines, context.config.speaker_drift.embedder))
        self.named = named_voices(context.config.state_dir)
        self.rule = context.rules.speakers.parties_for(path) if path else None
        self.speech: list[Span] = []
        self.playings: list[tuple[Span, str]] = []  # Of own prompts, by name.

    def hear(self, windows: Sequence[Window], mapper: Mapper = map) -> None:
        """Measure one block's windows, through `mapper` so that threads can share them."""
        spoken = []
        for measured in mapper(self._measure, windows):
            for name, span, value in measured.values:
                self._heard[name].append((span, value))
            spoken += measured.spoken
            self.playings += measured.playings
        self.speech += [span for span, _ in spoken]
        if spoken and self._running("suspects"):
            self._keep_suspects(spoken)

    def conclude(self, source: Source) -> list[DetectorResult]:
        heard, parties = dict(self._heard), self.parties(source)
        for name, detector in self._running("suspects").items():
            heard[name] = [(s, self._safely(name, detector.measure, clip)) for _, (s, clip) in self._suspects]
        for name in (*self.votes(), *self._running("suspects")) if parties else ():
            heard[name] = [item for item in heard[name] if parties and parties.counted(item[0].channel)]
        concluded = {
            name: self._safely(name, self._conclude, name, detector, heard[name], source)
            for name, detector in self._running("all", "speech", "suspects").items()
            if name in self._names
        }
        return [concluded.get(name) or self._stopped[name] for name in self._names]

    def votes(self) -> dict[str, Heard[Vote[Any]]]:
        """The window votes of every voter that is allowed to vote and has not failed."""
        return {
            name: self._heard[name]
            for name in self._running("speech")
            if name in VOTERS and self._roles[name] == "vote"
        }

    def heard_by(self, name: str) -> tuple[Any, Heard[Any]] | None:
        """A detector of speech, and its measurement of each window in `speech`, if it ran."""
        detector = self._running("speech").get(name)
        return (detector, self._heard[name]) if detector else None

    def parties(self, source: Source) -> Parties | None:
        """The rule, if it fits. Were a channel that counts only a copy, its party would hide on another."""
        if not self.rule or source.channels != len(self.rule.channels):
            return None
        wanted = {channel for channel in range(source.channels) if self.rule.counted(channel)}
        return self.rule if not self.rule.counts or wanted <= source.distinct else None

    def counted(self, source: Source) -> Mask:
        """Which windows of `speech` count towards the verdict."""
        parties = self.parties(source)
        return np.array([not parties or parties.counted(span.channel) for span in self.speech], bool)

    def cast(self) -> Cast:
        """Who speaks when. It has no voices if the embedder cannot run."""
        found = self.heard_by(EMBEDDER)
        return self._casting.cast(found[1] if found else [])

    def _running(self, *hears: str) -> dict[str, Detector[Any]]:
        return {
            name: detector
            for name, detector in self._detectors.items()
            if detector and name not in self._stopped and detector.hears in hears
        }

    def _measure(self, window: Window) -> _Measured:
        playings, pieces = self.named.cut(window)
        found = _Measured([], [], playings)

        def measure(heard: Window, detectors: dict[str, Detector[Any]]) -> dict[str, Any]:
            values = {name: self._safely(name, each.measure, heard[1]) for name, each in detectors.items()}
            found.values.extend((name, heard[0], value) for name, value in values.items())
            return values

        others = self._running("all")  # They describe the recording, prompts and all.
        gate = {GATE: others.pop(GATE)} if GATE in others else {}
        measure(window, others)
        for piece in pieces:
            reading = measure(piece, gate).get(GATE)
            # If the gate has failed, Silero's word alone keeps silence away from the voters.
            if reading.speech if reading else (piece[1].voice > VOICE_PROBABILITY).any():
                measure(piece, self._running("speech"))
                found.spoken.append(piece)
            piece[1].forget()
        window[1].forget()
        return found

    def _keep_suspects(self, spoken: Sequence[Window]) -> None:
        latest = {name: heard[-len(spoken) :] for name, heard in self.votes().items()}
        scores = ratios(self._context.fusion, latest).tolist() if latest else [0.0] * len(spoken)
        for score, (span, clip) in zip(scores, spoken, strict=True):
            rank = bool(self.rule and not self.rule.counted(span.channel)), -score
            self._suspects.append((rank, (span, Clip(clip.samples.copy()))))  # A view would keep more alive.
        self._suspects.sort(key=lambda item: item[0])
        del self._suspects[self._context.config.second_opinion.windows :]

    def _conclude(
        self, name: str, detector: Detector[Any], heard: Heard[Any], source: Source
    ) -> DetectorResult:
        role = self._roles[name]
        if not heard:
            return DetectorResult(name, role, "skipped", NEUTRAL, "Not run: there is no speech.")
        finding = detector.conclude(heard, source)
        features = {key: float(f"{value:.7g}") for key, value in finding.features.items()}
        return DetectorResult(name, role, "ok", round(finding.score, 6), finding.evidence, features)

    def _safely(self, name: str, call: Callable[..., T], *arguments: Any) -> T | None:
        status: Status
        try:
            return call(*arguments)
        except NotInstalledError as error:
            status, evidence = "skipped", f"Not run: {error}"
        except MemoryError:
            raise  # Says nothing about the detector; a verdict from the others would be luck.
        except Exception as error:
            cause = str(error) if isinstance(error, HearsayError) else repr(error)
            status, evidence = "error", f"This detector failed: {cause.rstrip('.')}."
        result = DetectorResult(name, self._roles[name], status, NEUTRAL, evidence)
        self._stopped.setdefault(name, result)
        return None
