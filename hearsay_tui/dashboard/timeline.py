"""The spectrogram, with the scores, the speakers and the suspect stretches under it."""

import time

from rich.cells import cell_len, set_cell_size
from rich.color import Color
from rich.style import Style
from rich.text import Text
from textual import work
from textual.widget import Widget
from textual.worker import get_current_worker

from hearsay_engine.errors import AudioError
from hearsay_engine.report import Report, Stretch
from hearsay_engine.wording import clock, on_channel
from hearsay_tui import look
from hearsay_tui.dashboard.lanes import Lane, lanes_of, touched
from hearsay_tui.decoder import Decoder
from hearsay_tui.layout import shortened

ROWS = 4
_LEAST_MARGIN, _MOST_MARGIN = 6, 16
_LINGER_S = 0.15  # Files that the cursor only passes over are not decoded.


class Timeline(Widget):
    def __init__(self, decoder: Decoder) -> None:
        super().__init__(classes="-empty")
        self._decoder = decoder
        self._report: Report | None = None
        self._stretches: list[Stretch] = []
        self._index: int | None = None
        self._lanes: list[Lane] = []
        self._margin = _LEAST_MARGIN
        self._picture = Text()
        self._drawn: tuple[object, ...] = ()

    @property
    def chosen(self) -> Stretch | None:
        return None if self._index is None else self._stretches[self._index]

    def show(self, report: Report | None) -> None:
        self.set_class(not (report and report.duration_s), "-empty")
        if report != self._report:
            chosen = self.chosen if report and self._report and report.path == self._report.path else None
            self._report, self._stretches = report, report.stretches if report else []
            # The choice follows a stretch of a live call as it grows.
            places = [(stretch.start_s, stretch.channel) for stretch in self._stretches]
            place = chosen and (chosen.start_s, chosen.channel)
            self._index = places.index(place) if place and place in places else None
            self._lanes = lanes_of(report) if report else []
            labels = (cell_len(lane.label) + 1 for lane in self._lanes)
            self._margin = min(_MOST_MARGIN, max([_LEAST_MARGIN, *labels]))
            self.styles.height = ROWS + 2 + len(self._lanes)
            self.on_resize()
            self.refresh()

    def step(self, way: int) -> bool:
        """Go round the stretches and the whole file. False if there are no stretches."""
        choices = [*range(len(self._stretches)), None]
        self._index = choices[(choices.index(self._index) + way) % len(choices)]
        self.refresh()
        return bool(self._stretches)

    def on_unmount(self) -> None:
        self._decoder.kill()

    def on_resize(self) -> None:
        report, columns = self._report, self.size.width - self._margin
        wanted = (report.path, columns, report.sha256, report.duration_s) if report else ()
        if report and report.duration_s and columns > 0 and wanted != self._drawn:
            if wanted[:2] != self._drawn[:2]:  # A live call keeps its picture until the next is ready.
                self._picture = Text("\n" * ROWS)
            self._drawn = wanted
            self._draw(report, columns, self._margin, self.app.no_color)

    def render(self) -> Text:
        report, margin = self._report, self._margin
        if not report or not report.duration_s or (columns := self.size.width - margin) <= 0:
            return Text()
        text = Text(no_wrap=True, overflow="crop").append(self._picture)
        for lane in self._lanes:
            text.append(set_cell_size(shortened(lane.label, margin - 1), margin), "dim")
            text.append(lane.drawn(report, columns)).append("\n")
        marked = touched([self.chosen] if self.chosen else self._stretches, report.duration_s, columns)
        text.append(
            " " * margin + "".join("▲" if at in marked else "─" for at in range(columns)) + "\n", "dim"
        )
        end = clock(report.duration_s, int(report.duration_s < 60)) + (
            " ● live" if report.provisional else ""
        )
        middle = max(0, columns - len(end) - 4)
        return text.append(
            f"{'':<{margin}}0:00{self._caption(look.channel_names(report))[:middle]:^{middle}}{end}"
        )

    def _caption(self, channels: list[str]) -> str:
        if stretch := self.chosen:
            where = on_channel(channels, stretch.channel)
            times = f"{clock(stretch.start_s)} to {clock(stretch.end_s)}"
            return f"{times}{where}, {stretch.score:.2f}: p plays it"
        return f"suspect stretches: {len(self._stretches)}; ] chooses" if self._stretches else ""

    @work(thread=True, exclusive=True)
    def _draw(self, report: Report, columns: int, margin: int, no_colour: bool) -> None:
        worker = get_current_worker()
        time.sleep(_LINGER_S)
        if worker.is_cancelled:
            return
        try:
            levels = self._decoder.spectrogram(report, columns, ROWS if no_colour else 2 * ROWS)
            picture = _painted(levels, margin, no_colour)
        except AudioError as error:
            picture = Text(f"\nNo spectrogram. {error}" + "\n" * (ROWS - 1), "dim")
        if not worker.is_cancelled:
            self._picture = picture
            self.app.call_from_thread(self.refresh)


def _painted(levels: list[list[float]], margin: int, no_colour: bool) -> Text:
    text = Text()
    for row in range(ROWS):
        text.append(f"{ {0: '8 kHz', ROWS - 1: '0 Hz'}.get(row, ''):<{margin}}", "dim")
        if no_colour:
            text.append("".join(" ░▒▓█"[min(4, int(level * 5))] for level in levels[row]))
        else:
            for pair in zip(levels[2 * row], levels[2 * row + 1], strict=True):
                upper, lower = (Color.from_rgb(*look.heat(round(level * 16) / 16)) for level in pair)
                text.append("▀", Style.from_color(upper, lower))
        text.append("\n")
    return text
