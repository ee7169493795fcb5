"""A report as it may be published: with nothing that tells where the file lay, or whom the desk watches."""

import re
from dataclasses import replace
from itertools import filterfalse

from hearsay_engine.registry import PROVENANCE
from hearsay_engine.report import DetectorResult, Report

_WITHHELD = "(name withheld)"
_PRIVATE = re.compile(r"\0|\s/")  # A watched name, once it has been marked, or a path.


def published(report: Report) -> Report:
    """The routing log goes, since its lines may name anything: a folder, a copy, a voice."""
    return replace(
        report,
        path=None,
        metadata={},
        detectors=list(map(_shown, report.detectors)),
        routing_log=[_summary(report)],
        provenance=[declared for declared in report.provenance if declared.declares_synthetic],
        speakers=[replace(s, known_as=_WITHHELD if s.own else None, likeness=None) for s in report.speakers],
    )


def _shown(result: DetectorResult) -> DetectorResult:
    """A cause can name a folder, and the container and provenance quote the file's own tags."""
    if result.status != "ok" or result.role == "routing" or result.name == PROVENANCE:
        return replace(result, evidence="Left out of this page.")
    return result


def _summary(report: Report) -> str:
    """It stays, for what it says was not heard."""
    if report.verdict == "failed":
        return "The file could not be read or scored."
    text = report.summary
    for speaker in sorted(report.speakers, key=lambda speaker: -len(speaker.known_as or "")):
        if speaker.known_as:
            name = rf"(?<!\w){re.escape(speaker.known_as)}(?!\w)"
            text = re.sub(name, _WITHHELD if speaker.own else "\0", text)
    return " ".join(filterfalse(_PRIVATE.search, re.split(r"(?<=\.) (?=[A-Z])", text)))
