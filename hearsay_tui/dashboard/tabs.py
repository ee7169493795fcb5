"""The row of tabs, each with its count."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from textual.content import Content
from textual.style import Style
from textual.widgets import Static

from hearsay_engine.store.records import TO_REVIEW, Query


class Tab(NamedTuple):
    title: str
    key: str  # In the store's counts.

    def narrow(self, query: Query) -> Query:
        if self.key == "to_review":
            return replace(query, verdicts=TO_REVIEW, marks=("",))
        return replace(query, verdicts=() if self.key == "all" else (self.key,), marks=())


TABS = [
    Tab("All", "all"),
    Tab("Flagged", "synthetic"),
    Tab("Uncertain", "uncertain"),
    Tab("Gated", "gated"),
    Tab("Failed", "failed"),
    Tab("To review", "to_review"),
]
ALL, WORK_LIST = 0, 5


class TabRow(Static):
    def show(self, chosen: int, counts: Counter[str]) -> None:
        tabs = (
            Content.styled(
                f" {tab.title} {_short(counts[tab.key])} ", "bold reverse" if index == chosen else ""
            ).stylize(_click(index))
            for index, tab in enumerate(TABS)
        )
        self.update(Content("").join(tabs), layout=False)


def _click(index: int) -> Style:
    return Style.from_meta({"@click": f"screen.tab({index})"})


def _short(count: int) -> str:
    if count >= 10**6:
        return f"{count // 10**5 / 10}M"
    return str(count) if count < 10_000 else f"{count // 1000}k"
