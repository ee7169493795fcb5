"""One recording's pass through a set of detectors. No detector's failure escapes from here."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hearsay_engine.audio.clip import Clip, Span
from hearsay_engine.audio.source import Source
from hearsay_engine.audio.windows import VOICE_PROBABILITY, Window
from hearsay_engine.detectors.ballot import Ballot, Vote
from hearsay_engine.detectors.context import Context
from hearsay_engine.detectors.contract import Detector, Heard
from hearsay_engine.errors import HearsayError, InvalidResultError, NotInstalledError
from hearsay_engine.fusion.cascade import Cascade, Plainly
from hearsay_engine.registry import GATE, SCREEN, VOTERS
from hearsay_engine.report import NEUTRAL, DetectorResult, Status
from hearsay_engine.settings.rules import Parties
from hearsay_engine.speakers.cast import Cast, Casting
from hearsay_engine.speakers.named import named_voices
from hearsay_engine.speakers.prompts import Mask

Mapper = Callable[..., Iterable[Any]]  # As `map`.

EMBEDDER = "speaker_drift"  # What it measures also tells the speakers apart.

_OF_SPEECH = "speech", "doubted", "unsettled"
# Who else hears a window, once the quick voters have.
_AFTER = {Plainly.REAL: (), Plainly.SYNTHETIC: ("doubted",), Plainly.NEITHER: ("doubted", "unsettled")}

_Values = list[tuple[str, Span, Any]]  # With the detector's name.


class _Measured(NamedTuple):
    values: _Values
    spoken: list[Window]
    playings: list[tuple[Span, str]]


class Hearing:
    """`path` is where the recording was found, which decides whose speech counts.

    Only `hear` and `catch_up` add anything, so a recording that is still arriving can be concluded again
    and again.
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
        self.settled: Counter[Plainly] = Counter()
        # A GPU hears every window in batches, for less than it would cost to choose among them.
        screened = context.config.device == "cpu" and SCREEN in self.votes() and self._running("unsettled")
        self._cascade = Cascade(hurdles) if screened and (hurdles := context.fusion.hurdles) else None
        self._behind: tuple[Sequence[Window], Iterable[_Values]] = (), ()

    def hear(self, windows: Sequence[Window], mapper: Mapper = map) -> None:
        """Measure one block's windows, through `mapper` so that threads can share them.

        The unsettled ones are left running, so that no thread waits for another, until `catch_up`.
        """
        measuring = mapper(partial(self._measure, alone=len(windows) == 1), windows)
        self.catch_up()
        spoken = []
        for measured in measuring:
            self._keep(measured.values)
            spoken += measured.spoken
            self.playings += measured.playings
        self.speech += [span for span, _ in spoken]
        self._behind = spoken, mapper(self._look_closer, spoken, self._settle(spoken))

    def catch_up(self) -> None:
        (spoken, looking), self._behind = self._behind, ((), ())
        for values in looking:
            self._keep(values)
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
            for name, detector in self._running("all", *_OF_SPEECH, "suspects").items()
            if name in self._names
        }
        return [concluded.get(name) or self._stopped[name] for name in self._names]

    def votes(self) -> dict[str, Heard[Vote[Any]]]:
        """The window votes of every voter that is allowed to vote and has not failed."""
        return {
            name: self._heard[name]
            for name in self._running(*_OF_SPEECH)
            if name in VOTERS and self._roles[name] == "vote"
        }

    def ballot(self, spans: Sequence[Span]) -> Ballot:
        return Ballot(self._context, self.votes(), spans)

    def heard_by(self, name: str) -> tuple[Any, Heard[Any]] | None:
        """A detector of speech, and its measurement of each window that it heard, if it ran."""
        detector = self._running(*_OF_SPEECH).get(name)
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

    def _measure(self, window: Window, alone: bool) -> _Measured:
        """Only a window that is `alone` in its block keeps its spectra for a closer look: they are large."""
        playings, pieces = self.named.cut(window)
        others = self._running("all")  # They describe the recording, prompts and all.
        gate = {GATE: others.pop(GATE)} if GATE in others else {}
        found = _Measured(self._values(window, others), [], playings)
        hearing = ("speech",) if self._cascade else _OF_SPEECH
        for piece in pieces:
            found.values.extend(gated := self._values(piece, gate))
            reading = gated[0][2] if gated else None
            # If the gate has failed, Silero's word alone keeps silence away from the voters.
            if reading.speech if reading else (piece[1].voice > VOICE_PROBABILITY).any():
                found.values.extend(self._values(piece, self._running(*hearing)))
                found.spoken.append(piece)
        for _, clip in () if alone else (window, *pieces):
            clip.forget()
        return found

    def _settle(self, spoken: Sequence[Window]) -> list[Plainly]:
        """Empty with no cascade, since every detector has then heard them already."""
        if not (self._cascade and spoken):
            return []
        if SCREEN in self._stopped:
            return [Plainly.NEITHER] * len(spoken)
        screened = zip(self._latest(spoken), self._heard[SCREEN][-len(spoken) :], strict=True)
        found = [self._cascade.settle(span.channel, ratio, vote.detail) for ratio, (span, vote) in screened]
        self.settled.update(filter(None, found))
        return found

    def _look_closer(self, window: Window, plainly: Plainly) -> _Values:
        values = self._values(window, self._running(*_AFTER[plainly]))
        window[1].forget()
        return values

    def _values(self, window: Window, detectors: dict[str, Detector[Any]]) -> _Values:
        span, clip = window
        return [
            (name, span, self._safely(name, _measure, name, each, clip)) for name, each in detectors.items()
        ]

    def _keep(self, values: _Values) -> None:
        for name, span, value in values:
            self._heard[name].append((span, value))

    def _latest(self, spoken: Sequence[Window]) -> list[float]:
        """The ratios of the last block's windows, from the votes that are in."""
        votes = {name: heard[-len(spoken) :] for name, heard in self.votes().items()}
        return list(Ballot(self._context, votes, [span for span, _ in spoken]).ratios.tolist())

    def _keep_suspects(self, spoken: Sequence[Window]) -> None:
        for score, (span, clip) in zip(self._latest(spoken), spoken, strict=True):
            rank = bool(self.rule and not self.rule.counted(span.channel)), -score
            self._suspects.append((rank, (span, Clip(clip.samples.copy()))))  # A view would keep more alive.
        self._suspects.sort(key=lambda item: item[0])
        del self._suspects[self._context.config.second_opinion.windows :]

    def _conclude(
        self, name: str, detector: Detector[Any], heard: Heard[Any], source: Source
    ) -> DetectorResult:
        role = self._roles[name]
        waits = detector.hears in _AFTER[Plainly.NEITHER]
        spared = sorted(kind for kind in self.settled if waits and detector.hears not in _AFTER[kind])
        found = " or ".join(f"plainly {plainly.name.lower()}" for plainly in spared)
        if not heard:
            why = f"the quick voters found the speech {found}" if spared else "there is no speech"
            return DetectorResult(name, role, "skipped", NEUTRAL, f"Not run: {why}.")
        finding = detector.conclude(heard, source)
        # It could otherwise seem to deny a flag that rests on windows which it never heard.
        part = f" It did not hear what was {found}." if Plainly.SYNTHETIC in spared else ""
        features = {key: float(f"{value:.7g}") for key, value in finding.features.items()}
        return DetectorResult(name, role, "ok", round(finding.score, 6), finding.evidence + part, features)

    def _safely[T](self, name: str, call: Callable[..., T], *arguments: Any) -> T | None:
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


def _measure(name: str, detector: Detector[Any], clip: Clip) -> Any:
    value = detector.measure(clip)
    if name in VOTERS and not isinstance(value, Vote):  # Votes are read before any detector concludes.
        raise InvalidResultError("it gave no vote")
    return value
