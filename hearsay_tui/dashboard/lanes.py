"""The timeline's rows of text: each channel's scores, and who speaks when."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich.text import Text

from hearsay_engine.report import Report, Segment, Speaker, Stretch, Turn
from hearsay_engine.wording import plain
from hearsay_tui import look
from hearsay_tui.brief import Brief

_MOST_SPEAKERS = 6


class Lane(NamedTuple):
    label: str
    scores: Sequence[Segment] = ()
    speaker: Speaker | None = None

    def drawn(self, report: Report, columns: int) -> Text:
        duration_s = report.duration_s or 1
        if speaker := self.speaker:
            turns = (turn for turn in report.turns if turn.speaker == speaker.speaker)
            spoken = touched(turns, duration_s, columns)
            stroke = "┅" if speaker.own or not speaker.counted else "━"
            cells = "".join(stroke if column in spoken else " " for column in range(columns))
            return Text(cells, look.VERDICT_LOOKS[speaker.verdict].colour)
        highest: dict[int, float] = {}
        for segment in sorted(self.scores, key=lambda segment: segment.score):
            highest |= dict.fromkeys(touched([segment], duration_s, columns), segment.score)
        text = Text()
        for score in map(highest.get, range(columns)):
            colour = "red" if (score or 0) > look.SUSPECT_ABOVE else "green"
            text.append(" " if score is None else "▁▂▃▄▅▆▇█"[min(7, int(score * 8))], colour)
        return text


def lanes_of(report: Report) -> list[Lane]:
    """Of a crowd, the suspect speakers and the longest."""
    names, cast = look.channel_names(report), Brief(report).cast
    channels = look.by_channel(report.segments).items()
    shown = sorted(cast, key=lambda s: (s.verdict != "synthetic", -s.speech_s))[:_MOST_SPEAKERS]
    return [
        *(Lane(look.channel_label(names[channel], channel), scores) for channel, scores in channels),
        *(Lane(_label(speaker), speaker=speaker) for speaker in cast if speaker in shown),
    ]


def touched(spans: Iterable[Segment | Stretch | Turn], duration_s: float, columns: int) -> set[int]:
    def column(time_s: float) -> int:
        return min(columns - 1, int(time_s / duration_s * columns))

    return {at for span in spans for at in range(column(span.start_s), column(span.end_s) + 1)}


def _label(speaker: Speaker) -> str:
    if speaker.own:
        return plain(f"own: {speaker.known_as}")
    name = f"{speaker.party} {speaker.speaker}" if speaker.party else speaker.name
    return f"{look.VERDICT_LOOKS[speaker.verdict].symbol} {plain(name)}"
