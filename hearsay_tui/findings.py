"""What the detectors found, sorted by how much it mattered, and the voters' part in plain words."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from hearsay_engine.registry import GATE, VOTERS
from hearsay_engine.report import NEUTRAL, DetectorResult, Report
from hearsay_engine.wording import clock, listed

_MOST_REASONS = 3
_LEAST_PULL = 0.1  # Of the strongest reason's.
_SUREST = 0.999  # Past this, a voter's certainty moves nothing that a reader could see.
_SUBJECTS = {
    "screen": "At a first hearing, the voice is",
    "ssl_probe": "The texture of the voice is",
    "ssl_head": "Its most telling moments are",
    "handcrafted": "Its pitch, rhythm and timbre are",
    "fine_structure": "Its faintest tones and echoes are",
}
_REPLACED = "replaced_words"
_SOUGHT = {
    _REPLACED: "replaced words",
    "provenance": "a declaration of synthesis",
    "compression": "traces of compression",
    "enf": "mains hum",
    "splice": "marks of cutting",
    "speaker_drift": "a change of voice",
}


class Reason(NamedTuple):
    score: float | None
    text: str


@dataclass(frozen=True)
class Findings:
    reasons: list[Reason]  # What moved the score, the strongest first.
    told: list[DetectorResult]  # Those that have something to say, the heaviest voters first.
    quiet: list[DetectorResult]  # Those that looked and found nothing.
    missing: list[DetectorResult]  # Those that failed or were skipped.

    @classmethod
    def of(cls, report: Report) -> Findings:
        ran = sorted((result for result in report.detectors if result.status == "ok"), key=_precedence)
        pulls = [result for result in ran if result.role == "vote"]
        raising = [result for result in ran if _found_words(result) and result.role != "evidence"]
        moving = [result for result in pulls if _pull(result) >= _LEAST_PULL * _pull(pulls[0])]
        reasons = list(map(_reason, [*raising, *moving][:_MOST_REASONS]))
        quiet = [result for result in ran if _found_nothing(result)]
        missing = [result for result in report.detectors if result.status != "ok"]
        return cls(reasons, [result for result in ran if result not in quiet], quiet, missing)

    @property
    def noticed(self) -> str:
        describing = (result for result in self.told if result.role == "evidence" and result.score > NEUTRAL)
        found = [_SOUGHT[result.name] for result in describing if result.name in _SOUGHT]
        return f"Noticed, with no effect on the score: {listed(found)}." if found else ""

    @property
    def not_found(self) -> str:
        sought = [_SOUGHT[result.name] for result in self.quiet]
        return f"Not found: {listed(sought)}." if sought else ""

    @property
    def errors(self) -> str:
        names = [result.name for result in self.missing if result.status == "error"]
        return f"Failed, and left out of the verdict: {listed(names)}." if names else ""


def probability(result: DetectorResult) -> float | None:
    """The other detectors' scores say nothing to a reader."""
    return result.score if (result.name in VOTERS and result.status == "ok") or _found_words(result) else None


def part(result: DetectorResult) -> str:
    """What it was allowed to do."""
    if result.name in VOTERS and result.role != "vote":
        return "no vote"
    return result.role if result.share is None else f"{result.share:.0%} of vote"


def decoder_rate_hz(report: Report) -> float | None:
    """The spacing of the comb of tones, where one was heard."""
    rates = (result.features.get("decoder_rate_hz") for result in report.detectors)
    return next(filter(None, rates), None)


def _found_words(result: DetectorResult) -> bool:
    return result.name == _REPLACED and "start_s" in result.features


def _found_nothing(result: DetectorResult) -> bool:
    return result.name in _SOUGHT and result.score == NEUTRAL and not result.features.get("declarations")


def _precedence(result: DetectorResult) -> tuple[bool, float, bool]:
    return result.role != "vote", -_pull(result), result.name == GATE or result.role == "routing"


def _pull(result: DetectorResult) -> float:
    """Reports from release 0.1.0 hold no shares, so their voters count alike."""
    if result.role != "vote":
        return 0
    sureness = min(_SUREST, max(result.score, 1 - result.score))
    return math.log(sureness / (1 - sureness)) * (1 if result.share is None else result.share)


def _reason(result: DetectorResult) -> Reason:
    if _found_words(result):
        start, end = (clock(result.features[edge], 1) for edge in ("start_s", "end_s"))
        seems = "seem to" if round(result.score, 2) >= 0.6 else "may"
        return Reason(result.score, f"A word or two, from {start} to {end}, {seems} have been replaced.")
    if result.name not in _SUBJECTS:
        return Reason(probability(result), result.evidence)
    shown, subject = round(result.score, 2), _SUBJECTS[result.name]
    if shown >= 0.6 and (rate_hz := result.features.get("decoder_rate_hz")):
        text = f"It holds faint, perfectly steady tones every {rate_hz:.4g} Hz, as voice generators leave."
        return Reason(result.score, text)
    if shown >= 0.6 and "focus_s" in result.features:
        subject = f"Its most telling moments, such as {clock(result.features['focus_s'])}, are"
    if 0.4 < shown < 0.6:
        return Reason(result.score, f"{subject} about as much like synthetic speech as like real.")
    degree = "more" if 0.1 < shown < 0.9 else "much more"
    likeness = "synthetic speech than like real" if shown > NEUTRAL else "real speech than like synthetic"
    return Reason(result.score, f"{subject} {degree} like {likeness}.")
