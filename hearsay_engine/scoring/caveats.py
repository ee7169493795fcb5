"""What a verdict must say beside the score: what was not heard, and what the file declares."""

from dataclasses import replace

from hearsay_engine.audio.source import Source
from hearsay_engine.grouping import grouped
from hearsay_engine.provenance.declarations import described
from hearsay_engine.report import Report
from hearsay_engine.wording import clock, counted, listed

LOST_S = 0.25  # Codec delay and padding make headers wrong by less than this.


def with_caveats(report: Report, source: Source) -> Report:
    *log, summary = report.routing_log
    # A verdict on part of a file must not pass for one on all of it.
    if losses := [loss for loss in source.losses if loss.length_s > LOST_S or loss.packets]:
        lost_s, packets = max(loss.length_s for loss in losses), sum(loss.packets for loss in losses)
        log.insert(0, _damage(lost_s, packets))
        lost = f"{lost_s:.1f} s, " if lost_s > LOST_S else ""
        first = clock(min(loss.first_s or 0 for loss in losses))
        summary += f" Part of the file could not be read ({lost}from {first})."
    for reason, things in grouped(source.unheard, source.unheard.__getitem__).items():
        names = listed([things[0], *map(str.lower, things[1:])], most=4)
        summary += f" {names} {'was' if len(things) == 1 else 'were'} not heard: {reason}."

    verdict = report.verdict
    if declared := next((found for found in source.declarations if found.declares_synthetic), None):
        summary = f"The file declares itself generated, in {described(declared)}. {summary}"
        if verdict in ("real", "gated"):
            log.append(f"The declaration leaves the score alone, and turns {verdict} into uncertain.")
            verdict = "uncertain"
    return replace(report, verdict=verdict, routing_log=[*log, summary], provenance=source.declarations)


def _damage(lost_s: float, packets: int) -> str:
    problems = []
    if lost_s > LOST_S:
        problems.append(f"{lost_s:.1f} s were lost")
    if packets:
        problems.append(f"{counted(packets, 'packet')} could not be decoded")
    return f"The file is cut short or damaged: {listed(problems)}."
