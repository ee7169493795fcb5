"""One recording's pass through a set of detectors. No detector's failure escapes from here."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from hearsay_engine.audio.clip import Clip, Span
from hearsay_engine.audio.source import Source
from hearsay_engine.audio.windows import VOICE_PROBABILITY, Window
from hearsay_engine.detectors.context import Context
from hearsay_engine.detectors.contract import Detector, Heard
from hearsay_engine.detectors.voter import Vote, ratios
from hearsay_engine.errors import HearsayError, NotInstalledError
from hearsay_engine.registry import GATE, VOTERS
from hearsay_engine.report import NEUTRAL, DetectorResult, Status

T = TypeVar("T")

Mapper = Callable[[Callable[[Window], Any], Sequence[Window]], Iterable[Any]]


class Hearing:
    """`path` is where the recording was found, which decides whose speech counts."""

    def __init__(
        self,
        context: Context,
        names: Sequence[str],
        load: Callable[[str], Detector[Any]],
        path: str | None = None,
    ) -> None:
        self._context, self._names, self.path = context, names, path
        self._roles = context.rules.fusion.roles
        self._stopped: dict[str, DetectorResult] = {}
        self._detectors = {name: self._safely(name, load, name) for name in names}
        self._heard: dict[str, list[tuple[Span, Any]]] = {name: [] for name in names}
        self._suspects: list[tuple[float, Window]] = []
        self.speech: list[Span] = []

    def hear(self, windows: Sequence[Window], mapper: Mapper = map) -> None:
        """Measure one block's windows, through `mapper` so that threads can share them."""
        spoken = []
        for window, (speech, values) in zip(windows, mapper(self._measure, windows), strict=True):
            for name, value in values.items():
                self._heard[name].append((window[0], value))
            if speech:
                spoken.append(window)
        self.speech += [span for span, _ in spoken]
        if spoken and self._running("suspects"):
            self._keep_suspects(spoken)

    def conclude(self, source: Source) -> list[DetectorResult]:
        for name, detector in self._running("suspects").items():
            for _, (span, clip) in self._suspects:
                self._heard[name].append((span, self._safely(name, detector.measure, clip)))
        concluded = {
            name: self._safely(name, self._conclude, name, detector, source)
            for name, detector in self._running("all", "speech", "suspects").items()
        }
        return [concluded.get(name) or self._stopped[name] for name in self._names]

    def votes(self) -> dict[str, Heard[Vote[Any]]]:
        """The window votes of every voter that is allowed to vote and has not failed."""
        return {
            name: self._heard[name]
            for name in self._running("speech")
            if name in VOTERS and self._roles[name] == "vote"
        }

    def _running(self, *hears: str) -> dict[str, Detector[Any]]:
        return {
            name: detector
            for name, detector in self._detectors.items()
            if detector and name not in self._stopped and detector.hears in hears
        }

    def _measure(self, window: Window) -> tuple[bool, dict[str, Any]]:
        clip = window[1]
        values = self._measure_all(clip, "all")
        # If the gate has failed, Silero's word alone keeps silence away from the voters.
        gate = values.get(GATE)
        speech = gate.speech if gate else bool((clip.voice > VOICE_PROBABILITY).any())
        if speech:
            values |= self._measure_all(clip, "speech")
        clip.forget()
        return speech, values

    def _measure_all(self, clip: Clip, hears: str) -> dict[str, Any]:
        running = self._running(hears)
        return {name: self._safely(name, running[name].measure, clip) for name in running}

    def _keep_suspects(self, spoken: Sequence[Window]) -> None:
        latest = {name: heard[-len(spoken) :] for name, heard in self.votes().items()}
        scores = ratios(self._context.fusion, latest).tolist() if latest else [0.0] * len(spoken)
        self._suspects += [
            (score, (span, Clip(clip.samples.copy())))  # A view would keep its whole block alive.
            for score, (span, clip) in zip(scores, spoken, strict=True)
        ]
        self._suspects.sort(key=lambda item: -item[0])
        del self._suspects[self._context.config.second_opinion.windows :]

    def _conclude(self, name: str, detector: Detector[Any], source: Source) -> DetectorResult:
        role = self._roles[name]
        if not self._heard[name]:
            return DetectorResult(name, role, "skipped", NEUTRAL, "Not run: there is no speech.")
        finding = detector.conclude(self._heard[name], source)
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
