"""When a call that is still going on may be flagged, however often it is looked at."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hearsay_engine.audio.clip import Span
from hearsay_engine.fusion.judge import Fusion, flag_ratio
from hearsay_engine.fusion.logistic import Floats
from hearsay_engine.fusion.runs import SearchCost, best_run
from hearsay_engine.settings.rules import Rules


@dataclass(frozen=True)
class LiveCost(SearchCost):
    """A run pays as if `foresight` times the speech so far had been searched, for the looks still to come.

    So the first looks are the cheapest, and each later one adds less to the chance of a false alarm.
    """

    foresight: float


_UNFITTED = LiveCost(height=2.0, decay=0.0, foresight=2.0)  # For a model that was trained with none.


def look(spans: Sequence[Span], ratios: Floats, cost: LiveCost) -> float:
    """The score of the best run on any channel."""
    lengths_s, channels = np.array([s.length_s for s in spans]), np.array([s.channel for s in spans])
    searched_s = cost.foresight * lengths_s.sum()
    own = (channels == channel for channel in set(channels.tolist()))
    return max(
        (best_run(ratios[each], lengths_s[each], searched_s, cost)[0] for each in own), default=-np.inf
    )


def sure_enough(fusion: Fusion, rules: Rules, spans: Sequence[Span], ratios: Floats) -> bool:
    fitted = fusion.model.card.get("live_cost")
    return look(spans, ratios, LiveCost(**fitted) if fitted else _UNFITTED) > flag_ratio(rules)
