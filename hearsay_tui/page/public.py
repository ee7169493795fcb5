"""A report as it may be published: with nothing that tells where the file lay, or whom the desk watches."""

import re
from dataclasses import replace

from hearsay_engine.registry import PROVENANCE
from hearsay_engine.report import DetectorResult, Report

_WITHHELD = "(name withheld)"


def published(report: Report) -> Report:
    """`report` is a run's own, without the line on duplicates that the store adds."""
    names = sorted({s.known_as for s in report.speakers if s.known_as}, key=len, reverse=True)
    named = re.compile("|".join(rf"(?<!\w){re.escape(name)}(?!\w)" for name in names) or "(?!)")

    def shown(result: DetectorResult) -> DetectorResult:
        # A cause can name a folder, and the container and provenance quote the file's own tags.
        if result.status != "ok" or result.role == "routing" or result.name == PROVENANCE:
            return replace(result, evidence="Left out of this page.")
        return replace(result, evidence=named.sub(_WITHHELD, result.evidence))

    log = ["The file could not be read or scored."] if report.verdict == "failed" else report.routing_log
    return replace(
        report,
        path=None,
        metadata={},
        detectors=list(map(shown, report.detectors)),
        routing_log=[named.sub(_WITHHELD, line) for line in log],
        provenance=[declared for declared in report.provenance if declared.declares_synthetic],
        speakers=[replace(s, known_as=_WITHHELD if s.own else None, likeness=None) for s in report.speakers],
    )
