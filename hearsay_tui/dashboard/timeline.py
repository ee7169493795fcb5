"""The spectrogram, with each channel's score under it and the suspect stretches under that."""

import time
from collections.abc import Sequence

from rich.color import Color
from rich.style import Style
from rich.text import Text
from textual import work
from textual.widget import Widget
from textual.worker import get_current_worker

from hearsay_engine.errors import AudioError
from hearsay_engine.report import Report, Segment, Stretch
from hearsay_engine.wording import clock, on_channel
from hearsay_tui import look

ROWS = 4
_MARGIN = 6
_LINGER_S = 0.15  # Files that the cursor only passes over are not decoded.


class Timeline(Widget):
    def __init__(self) -> None:
        super().__init__(classes="-empty")
        self._report: Report | None = None
        self._stretches: list[Stretch] = []
        self._index: int | None = None
        self._picture = Text()
        self._drawn: tuple[object, ...] = ()

    @property
    def chosen(self) -> Stretch | None:
        return None if self._index is None else self._stretches[self._index]

    def show(self, report: Report | None) -> None:
        self.set_class(not (report and report.duration_s), "-empty")
        if report != self._report:
            self._report, self._index = report, None
            self._stretches = report.stretches if report else []
            self.styles.height = ROWS + 2 + len(look.by_channel(report.segments) if report else [])
            self.on_resize()
            self.refresh()

    def step(self, way: int) -> bool:
        """Go round the stretches and the whole file. False if there are no stretches."""
        choices = [*range(len(self._stretches)), None]
        self._index = choices[(choices.index(self._index) + way) % len(choices)]
        self.refresh()
        return bool(self._stretches)

    def on_resize(self) -> None:
        report, columns = self._report, self.size.width - _MARGIN
        wanted = (report.path, report.sha256, columns) if report else ()
        if report and report.duration_s and columns > 0 and wanted != self._drawn:
            self._drawn, self._picture = wanted, Text("\n" * ROWS)
            self._draw(report, columns, self.app.no_color)

    def render(self) -> Text:
        report, columns = self._report, self.size.width - _MARGIN
        if not report or not report.duration_s or columns <= 0:
            return Text()
        text = Text(no_wrap=True, overflow="crop").append(self._picture)
        channels = look.channel_names(report)
        for channel, segments in look.by_channel(report.segments).items():
            label = look.channel_label(channels[channel], channel)
            text.append(f"{label:<{_MARGIN}}", "dim")
            for score in _by_column(segments, report.duration_s, columns):
                colour = "red" if (score or 0) > look.SUSPECT_ABOVE else "green"
                text.append(" " if score is None else "▁▂▃▄▅▆▇█"[min(7, int(score * 8))], colour)
            text.append("\n")
        marked = _by_column([self.chosen] if self.chosen else self._stretches, report.duration_s, columns)
        text.append(" " * _MARGIN + "".join("─" if score is None else "▲" for score in marked) + "\n", "dim")
        end = clock(report.duration_s, int(report.duration_s < 60))
        middle = columns - len(end) - 4
        return text.append(f"{'':<{_MARGIN}}0:00{self._caption(channels)[:middle]:^{middle}}{end}")

    def _caption(self, channels: list[str]) -> str:
        if stretch := self.chosen:
            where = on_channel(channels, stretch.channel)
            times = f"{clock(stretch.start_s)} to {clock(stretch.end_s)}"
            return f"{times}{where}, {stretch.score:.2f}: p plays it"
        return f"suspect stretches: {len(self._stretches)}; ] chooses" if self._stretches else ""

    @work(thread=True, exclusive=True)
    def _draw(self, report: Report, columns: int, no_colour: bool) -> None:
        worker = get_current_worker()
        time.sleep(_LINGER_S)
        if worker.is_cancelled:
            return
        from hearsay_engine.audio.overview import spectrogram

        try:
            bands = ROWS if no_colour else 2 * ROWS
            levels = spectrogram(report, columns, bands, lambda: worker.is_cancelled).tolist()
            picture = _painted(levels, no_colour)
        except AudioError as error:
            picture = Text(f"\nNo spectrogram. {error}" + "\n" * (ROWS - 1), "dim")
        if not worker.is_cancelled:
            self._picture = picture
            self.app.call_from_thread(self.refresh)


def _by_column(segments: Sequence[Segment | Stretch], duration_s: float, columns: int) -> list[float | None]:
    """The highest score that touches each column."""
    scores: list[float | None] = [None] * columns
    for segment in segments:
        first, last = (
            min(columns - 1, int(t / duration_s * columns)) for t in (segment.start_s, segment.end_s)
        )
        for column in range(first, last + 1):
            scores[column] = max(scores[column] or 0, segment.score)
    return scores


def _painted(levels: list[list[float]], no_colour: bool) -> Text:
    text = Text()
    for row in range(ROWS):
        text.append(f"{ {0: '8 kHz', ROWS - 1: '0 Hz'}.get(row, ''):<{_MARGIN}}", "dim")
        if no_colour:
            text.append("".join(" ░▒▓█"[min(4, int(level * 5))] for level in levels[row]))
        else:
            for pair in zip(levels[2 * row], levels[2 * row + 1], strict=True):
                upper, lower = (Color.from_rgb(*look.heat(round(level * 16) / 16)) for level in pair)
                text.append("▀", Style.from_color(upper, lower))
        text.append("\n")
    return text
