"""When a call that is still going on may be flagged, however often it is looked at."""

from collections.abc import Sequence

import numpy as np

from hearsay_engine.audio.clip import Span
from hearsay_engine.fusion.judge import Fusion
from hearsay_engine.fusion.logistic import Floats, logit
from hearsay_engine.fusion.runs import SearchCost, best_run
from hearsay_engine.settings.rules import Rules

HORIZON_S = 600
_UNFITTED_HEIGHT = 2.0  # Times the search cost's, for a model that was trained with no rule for calls.


def look(ratios: Floats, lengths_s: Floats, total_s: float, cost: SearchCost) -> float:
    """The best run on one channel, which from the first look pays for a search of the whole horizon.

    A run so scores the same at every look, and many looks flag no more than the last one would.
    """
    return best_run(ratios, lengths_s, max(total_s, HORIZON_S), cost)[0]


def sure_enough(fusion: Fusion, rules: Rules, spans: Sequence[Span], ratios: Floats) -> bool:
    card = fusion.model.card
    search = SearchCost(**card["search_cost"])
    unfitted = SearchCost(_UNFITTED_HEIGHT * search.height, search.decay)
    cost = SearchCost(**card["live_cost"]) if "live_cost" in card else unfitted
    lengths_s, channels = np.array([s.length_s for s in spans]), np.array([s.channel for s in spans])
    flag = logit(rules.triage.flag_above) - logit(rules.fusion.prior)
    return any(
        look(ratios[channels == channel], lengths_s[channels == channel], lengths_s.sum(), cost) > flag
        for channel in set(channels.tolist())
    )
