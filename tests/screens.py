"""Someone at the dashboard, who presses keys and reads the screen."""

import asyncio
import os
import time
from contextlib import asynccontextmanager
from pathlib import Path
from string import ascii_letters

from hearsay_engine.settings.config import load_config
from hearsay_tui.dashboard.app import Dashboard

SNAPSHOTS = Path(__file__).parent / "snapshots"


class Operator:
    def __init__(self, pilot):
        self.pilot, self.press, self.screen = pilot, pilot.press, pilot.app.screen

    @property
    def text(self):
        strips = self.pilot.app.screen._compositor.render_strips()
        return "\n".join(strip.text.rstrip() for strip in strips) + "\n"

    @property
    def at(self):
        return self.screen.files.current.name

    async def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, self.text
            await asyncio.sleep(0.05)

    async def sees(self, *parts):
        await self.until(lambda: all(part in self.text for part in parts))

    async def lists(self, *names):
        files = self.screen.files
        await self.until(lambda: tuple(files._entry(i).name for i in range(len(files.ids))) == names)

    @property
    def picture(self):
        """The text; then the screen again, with a letter for each cell's style; then what those mean."""
        letters, rows = {}, []
        for strip in self.pilot.app.screen._compositor.render_strips():
            rows.append("")
            for segment in strip:
                style = str(segment.style.clear_meta_and_links()) if segment.style else ""
                rows[-1] += letters.setdefault(style, ascii_letters[len(letters)]) * segment.cell_length
        legend = [f"{letter} {style}" for style, letter in letters.items()]
        return "\n".join([self.text, *rows, "", *legend, ""])

    async def matches(self, name):
        await self.pilot.pause(0.5)
        if os.environ.get("UPDATE_SNAPSHOTS"):
            await self.pilot.pause(2)
            (SNAPSHOTS / f"{name}.txt").write_text(self.picture)
        await self.until(lambda: self.picture == (SNAPSHOTS / f"{name}.txt").read_text())


@asynccontextmanager
async def dashboard(state, size=(80, 24), notifications=True, config=None):
    async with Dashboard(state, (), config and load_config(config), config).run_test(
        size=size, notifications=notifications
    ) as pilot:
        yield Operator(pilot)
