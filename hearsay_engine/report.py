"""What scoring gives back. The field names are the public JSON format."""

import json
import math
from dataclasses import dataclass, field, is_dataclass, replace
from typing import Any, Literal, get_args

from hearsay_engine.errors import InvalidResultError

Verdict = Literal["synthetic", "uncertain", "real", "gated", "failed", "unscored"]
Role = Literal["gate", "vote", "raise", "suppress", "routing", "evidence"]
Status = Literal["ok", "skipped", "error"]
Trust = Literal["valid", "untrusted", "altered", "unchecked", "remote", "unsigned"]

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
JUDGED: tuple[Verdict, ...] = ("synthetic", "uncertain", "real")
NEUTRAL = 0.5
VERSION = "0.2.0"  # Hearsay's own, which every report carries.


@dataclass(frozen=True)
class DetectorResult:
    """One detector's answer for a whole recording. An invalid one cannot be made."""

    name: str
    role: Role
    status: Status
    score: float
    evidence: str
    features: dict[str, float] = field(default_factory=dict)
    share: float | None = None  # A voter's share of the vote.

    def __post_init__(self) -> None:
        if not 0 <= self.score <= 1:
            raise InvalidResultError(f"its score {self.score} is outside 0 to 1")
        if not self.evidence.strip():
            raise InvalidResultError("it gave no evidence sentence")
        for name, value in self.features.items():
            if not math.isfinite(value):
                raise InvalidResultError(f"its feature {name} is {value}")


@dataclass(frozen=True)
class Stretch:
    """A suspect run of speech: one that would earn the recording's verdict by itself, with that score."""

    start_s: float
    end_s: float
    channel: int
    speaker: int | None
    score: float


@dataclass(frozen=True)
class Expected:
    """The shares of synthetic and of real speech that are flagged, in conditions like the recording's."""

    recall: float
    false_alarms: float


@dataclass(frozen=True)
class Segment:
    """A stretch of speech on one channel, counted from 0, and its own probability of synthesis."""

    start_s: float
    end_s: float
    channel: int
    score: float
    speaker: int | None = None  # Whoever speaks most in it.


@dataclass(frozen=True)
class Speaker:
    """One voice on one channel, numbered from 1 in order of appearance, and the verdict on its speech.

    Each own prompt that was heard is listed as a speaker too, `unscored`.
    """

    speaker: int
    channel: int
    speech_s: float
    verdict: Verdict
    score: float | None
    known_as: str | None = None  # The own prompt that it is, or the watched voice that it resembles.
    likeness: float | None = None  # To that watched voice: the base-10 logarithm of a likelihood ratio.
    own: bool = False
    party: str | None = None  # What the rules call its channel.
    counted: bool = True  # Whether its speech counts towards the recording's verdict.

    @property
    def name(self) -> str:
        if self.own:
            return f"own prompt {self.known_as}"
        return f"speaker {self.speaker}" + (f" ({self.party})" if self.party else "")


@dataclass(frozen=True)
class Turn:
    """A run of one speaker's speech, or one playing of an own prompt."""

    start_s: float
    end_s: float
    channel: int
    speaker: int


@dataclass(frozen=True)
class Generator:
    """The known generator that the suspect speech is most like."""

    name: str
    confidence: float


@dataclass(frozen=True)
class Declaration:
    """Something that the file says about where it came from."""

    kind: Literal["c2pa", "aigc", "tag", "watermark"]
    producer: str
    declares_synthetic: bool
    trust: Trust


@dataclass(frozen=True)
class Report:
    path: str | None
    sha256: str | None
    duration_s: float | None
    verdict: Verdict
    score: float | None
    flagged: bool
    model: str
    detectors: list[DetectorResult] = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    routing_log: list[str] = field(default_factory=list)
    channel_names: list[str] = field(default_factory=list)  # Empty where a channel needs none.
    provenance: list[Declaration] = field(default_factory=list)
    metadata: dict[str, str] = field(default_factory=dict)  # Set by whoever found the file; never scored.
    stretches: list[Stretch] = field(default_factory=list)
    log10_lr: float | None = None
    conditions: list[str] = field(default_factory=list)
    expected: Expected | None = None
    version: str | None = None
    speakers: list[Speaker] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)  # In order of time.
    generator: Generator | None = None
    provisional: bool = False  # The recording is still arriving.
    # By speaker. Biometric data, so no part of the JSON; the store keeps them only if it is told to.
    voiceprints: dict[int, bytes] = field(default_factory=dict, repr=False, compare=False)

    @property
    def summary(self) -> str:
        """One plain sentence on the verdict, or the cause of a failure: the log's last line."""
        return self.routing_log[-1]

    @property
    def watched(self) -> list[str]:
        """The names on the watchlist that its speakers resemble."""
        return sorted({found.known_as for found in self.speakers if found.known_as and not found.own})

    def to_fields(self) -> dict[str, Any]:
        """As JSON has them."""
        return {name: _as_data(value) for name, value in vars(self).items() if name != "voiceprints"}

    def to_json(self, indent: int | None = None) -> str:
        return json.dumps(self.to_fields(), indent=indent, allow_nan=False)

    @classmethod
    def from_json(cls, text: str) -> Report:
        return cls.from_fields(json.loads(text))

    @classmethod
    def from_fields(cls, given: dict[str, Any]) -> Report:
        fields = dict(given)
        fields["detectors"] = [DetectorResult(**result) for result in fields["detectors"]]
        fields["segments"] = [Segment(**segment) for segment in fields["segments"]]
        fields["provenance"] = [Declaration(**found) for found in fields.get("provenance", [])]
        if "stretches" in fields:
            fields["stretches"] = [Stretch(**stretch) for stretch in fields["stretches"]]
        else:
            fields["stretches"] = _stretches_of_version_0_1(fields["segments"])
        fields["expected"] = Expected(**expected) if (expected := fields.get("expected")) else None
        fields["speakers"] = [Speaker(**speaker) for speaker in fields.get("speakers", [])]
        fields["turns"] = [Turn(**turn) for turn in fields.get("turns", [])]
        fields["generator"] = Generator(**generator) if (generator := fields.get("generator")) else None
        # The store adds fields of its own, such as `reviews`.
        return cls(**{name: value for name, value in fields.items() if name in cls.__dataclass_fields__})


def _as_data(value: object) -> object:
    if isinstance(value, list | tuple):
        return list(map(_as_data, value))
    if is_dataclass(value):
        return {name: _as_data(each) for name, each in vars(value).items()}
    return dict(value) if isinstance(value, dict) else value


def _stretches_of_version_0_1(segments: list[Segment]) -> list[Stretch]:
    """Its reports held none. It showed neighbouring segments above even odds, with their top score."""
    joined: list[Stretch] = []
    for segment in sorted((s for s in segments if s.score > 0.5), key=lambda s: (s.channel, s.start_s)):
        last = joined[-1] if joined else None
        if last and last.channel == segment.channel and segment.start_s - last.end_s < 2:
            joined[-1] = replace(last, end_s=segment.end_s, score=max(last.score, segment.score))
        else:
            joined.append(Stretch(segment.start_s, segment.end_s, segment.channel, None, segment.score))
    return sorted(joined, key=lambda stretch: stretch.start_s)
