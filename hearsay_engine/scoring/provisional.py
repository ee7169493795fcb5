"""What a report may say while its recording is still arriving."""

from dataclasses import replace

from hearsay_engine.report import Report, Speaker, Stretch
from hearsay_engine.wording import clock


def provisional(report: Report, sure: bool, flag_above: float) -> Report:
    """A flag that is not `sure` is held back: one in many looks would be raised by chance."""
    *log, summary = report.routing_log
    log.append("Detectors that only give evidence wait until the recording is complete.")
    if report.flagged and not sure:
        log.append(f"As a whole recording: {summary}")
        summary = "There are signs of synthesis, but too few yet to flag a call that is still going on."
        report = replace(
            _held(report, flag_above),
            verdict="uncertain",
            flagged=False,
            stretches=[_held(stretch, flag_above) for stretch in report.stretches],
            speakers=[
                replace(_held(one, flag_above), verdict="uncertain") if one.verdict == "synthetic" else one
                for one in report.speakers
            ],
        )
    summary = f"Provisional, on the first {clock(report.duration_s or 0)}. {summary}"
    return replace(report, sha256=None, provisional=True, voiceprints={}, routing_log=[*log, summary])


def _held[Scored: (Report, Speaker, Stretch)](scored: Scored, flag_above: float) -> Scored:
    return replace(scored, score=min(scored.score or 0, flag_above))
