"""How verdicts, scores and times look. Each verdict has a word and a symbol as well as a colour."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from hearsay_engine.grouping import grouped
from hearsay_engine.report import JUDGED, Report, Segment
from hearsay_engine.wording import channel_name, clock


class Look(NamedTuple):
    symbol: str
    colour: str


VERDICT_LOOKS = {
    "synthetic": Look("▲", "red"),
    "uncertain": Look("?", "yellow"),
    "real": Look("·", "green"),
    "gated": Look("∅", "cyan"),
    "failed": Look("✗", "magenta"),
    "unscored": Look("-", "blue"),
}
SUSPECT_ABOVE = 0.5


def badge(verdict: str) -> str:
    return f"{VERDICT_LOOKS[verdict].symbol} {verdict}"


def shown_score(verdict: str | None, score: float | None) -> str:
    """Empty for gated and failed files, whose scores only order exports."""
    return f"{score:.2f}" if verdict in JUDGED and score is not None else ""


def outcome(verdict: str, score: float | None) -> str:
    return f"{badge(verdict)} {shown_score(verdict, score)}".strip()


def length(duration_s: float | None) -> str:
    return "" if duration_s is None else clock(duration_s)


def timestamp(when: float, layout: str = "%Y-%m-%d %H:%M:%S") -> str:
    return time.strftime(layout, time.localtime(when))


def by_channel(segments: Sequence[Segment]) -> dict[int, list[Segment]]:
    return dict(sorted(grouped(segments, lambda segment: segment.channel).items()))


def channel_names(report: Report) -> list[str]:
    """Reports from release 0.1.0 hold none, and are of one track."""
    if report.channel_names:
        return report.channel_names
    counts = [int(r.features["channels"]) for r in report.detectors if "channels" in r.features]
    count = max([1, *counts, *(segment.channel + 1 for segment in report.segments)])
    return [channel_name(channel, count) if count > 1 else "" for channel in range(count)]


def channel_label(name: str, channel: int) -> str:
    """In five letters: 'left', 'tr 2' or 'ch 3'."""
    short = {"": "score", channel_name(0, 2): "left", channel_name(1, 2): "right"}
    return short.get(name) or (name.replace("track", "tr") if name.startswith("track") else f"ch {channel}")


def heat(level: float) -> tuple[int, int, int]:
    """Black through purple and orange to pale yellow, for a level from 0 to 1."""
    stops = ((0, 0, 8), (70, 16, 110), (185, 55, 95), (250, 140, 40), (252, 250, 175))
    index, within = divmod(min(level, 0.999) * (len(stops) - 1), 1)
    pairs = zip(stops[int(index)], stops[int(index) + 1], strict=True)
    red, green, blue = (round(low + (high - low) * within) for low, high in pairs)
    return red, green, blue
