"""From window scores to one score for a recording, and the stretches that earned it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hearsay_engine.audio.clip import Span
from hearsay_engine.fusion.logistic import Floats

Indices = NDArray[np.intp]

MOST_STRETCHES = 20
FULL_WINDOW_S = 3.5  # A shorter window counts as part of one.
SHARED = 0.6  # Of the variance of windows' ratios, what one voice in one recording has in common.


@dataclass(frozen=True)
class SearchCost:
    """What it costs to have looked in many places.

    A run of k windows out of n scores its mean ratio times `gain`, less `height * log(n / k) / k ** decay`.
    The whole recording pays nothing, and a long one needs a stronger passage to be flagged,
    so length alone raises no false alarms.
    """

    height: float
    decay: float
    shared: float = field(default=1.0, kw_only=True)  # At 1, length adds no evidence.

    def score(self, mean: Floats, run_s: ArrayLike, size: ArrayLike, total_s: ArrayLike) -> Floats:
        return np.asarray(mean * self.gain(run_s, size) - self.paid(run_s, total_s))

    def paid(self, run_s: ArrayLike, total_s: ArrayLike) -> Floats:
        windows = np.divide(run_s, FULL_WINDOW_S)
        return np.asarray(self.height * np.log(np.divide(total_s, run_s)) / windows**self.decay)

    def gain(self, run_s: ArrayLike, size: ArrayLike) -> Floats:
        """How much more the mean of `size` windows says than one window of the same ratio."""
        return np.asarray(
            1 / (self.shared + (1 - self.shared) / np.clip(np.divide(run_s, FULL_WINDOW_S), 1, size))
        )


def best_run(ratios: Floats, lengths_s: Floats, total_s: float, cost: SearchCost) -> tuple[float, slice]:
    """The highest-scoring run of consecutive windows on one channel, out of `total_s` searched."""
    seconds, mass = (np.r_[0, np.cumsum(values)] for values in (lengths_s, ratios * lengths_s))
    best = -np.inf, slice(0, 0)
    for size in run_sizes(len(ratios)):
        run_s = seconds[size:] - seconds[:-size]
        scores = cost.score((mass[size:] - mass[:-size]) / run_s, run_s, size, total_s)
        first = int(scores.argmax())
        if scores[first] >= best[0]:
            best = float(scores[first]), slice(first, first + size)
    return best


def ranked_runs(spans: Sequence[Span], ratios: Floats, cost: SearchCost) -> Iterator[tuple[float, Indices]]:
    """Separate runs, the strongest first. The first one's score is the recording's."""
    lengths_s = np.array([span.length_s for span in spans])
    channels = np.array([span.channel for span in spans])

    def search(part: Indices) -> tuple[float, slice, Indices]:
        return *best_run(ratios[part], lengths_s[part], lengths_s.sum(), cost), part

    found = [search(np.flatnonzero(channels == channel)) for channel in sorted(set(channels))]
    while found:
        score, run, part = found.pop(max(range(len(found)), key=lambda index: found[index][0]))
        run = _to_edges(ratios[part], run)
        yield score, part[run]
        found += [search(rest) for rest in (part[: run.start], part[run.stop :]) if rest.size]


def speakers_runs(
    spans: Sequence[Span], ratios: Floats, owners: Indices, cost: SearchCost
) -> dict[int, tuple[float, Indices]]:
    """Each speaker's best run, through their own windows only, so that others' turns do not break it."""
    lengths_s, found = np.array([span.length_s for span in spans]), {}
    for speaker in sorted(set(owners.tolist())):
        own = np.flatnonzero(owners == speaker)
        score, run = best_run(ratios[own], lengths_s[own], lengths_s.sum(), cost)
        found[speaker] = score, own[_to_edges(ratios[own], run)]
    return found


def unbroken(spans: Sequence[Span], windows: Indices) -> list[Indices]:
    """`windows` of one channel, split wherever another of that channel's lies between them."""
    place = np.cumsum([span.channel == spans[windows[0]].channel for span in spans])[windows]
    return np.split(windows, np.flatnonzero(np.diff(place) > 1) + 1)


def run_sizes(count: int) -> list[int]:
    """Those that are searched among so many windows."""
    sizes = [1]
    while sizes[-1] < count:
        sizes.append(min(count, max(sizes[-1] + 1, round(sizes[-1] * 1.3))))
    return sizes


def _to_edges(ratios: Floats, run: slice) -> slice:
    """Move the ends of a run to where the evidence for synthesis stops adding up."""
    peak = run.start + int(ratios[run].argmax())
    if ratios[peak] <= 0:
        return run
    # Weak leanings must not stretch a strong passage, so a window has to show a share of its strength.
    gain = ratios - max(0.0, 0.25 * float(ratios[run].mean()))
    before, after = np.cumsum(gain[peak::-1]), np.cumsum(gain[peak:])
    return slice(peak - _reach(before), peak + _reach(after) + 1)


def _reach(totals: Floats) -> int:
    """How far the running total is worth following: to its peak, short of any deep fall."""
    fallen = np.flatnonzero(np.maximum.accumulate(totals) - totals > 12)
    return int(totals[: fallen[0] if fallen.size else None].argmax())
