"""What every detector is: it measures each clip, then concludes once for the recording."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from hearsay_engine.audio.clip import Clip, Span
from hearsay_engine.audio.source import Source
from hearsay_engine.detectors.context import Context
from hearsay_engine.grouping import grouped
from hearsay_engine.report import NEUTRAL
from hearsay_engine.wording import clock

type Heard[T] = Sequence[tuple[Span, T]]

NOTICED = 0.6  # The score of an evidence detector that found what it looks for.


@dataclass(frozen=True)
class Finding:
    evidence: str
    features: Mapping[str, float] = field(default_factory=dict)
    score: float = NEUTRAL


class Detector[T](ABC):
    """Built on first use, which is when it loads its models.

    `measure` may run on several threads at once, and must keep nothing between calls. What it
    returns is held until the recording ends, so it should be small.
    """

    # Every window; those that the gate passed; those of them that the quick voters did not settle as real;
    # those that they settled neither way; or the few that the voters suspect most.
    hears: ClassVar[Literal["all", "speech", "doubted", "unsettled", "suspects"]] = "speech"

    def __init__(self, context: Context) -> None:
        self.context = context

    @abstractmethod
    def measure(self, clip: Clip) -> T: ...

    @abstractmethod
    def conclude(self, heard: Heard[T], source: Source) -> Finding:
        """`heard` is never empty, and is in order of time within each channel."""


def by_channel[T](heard: Heard[T]) -> dict[int, list[tuple[Span, T]]]:
    return grouped(heard, lambda item: item[0].channel)


def moment(time_s: float, channel: int, source: Source, decimals: int = 1) -> str:
    """'0:03.2', with the channel when the recording has several."""
    return clock(time_s, decimals) + source.on(channel)
