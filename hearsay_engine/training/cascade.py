"""Sets the bars under which the quick voters settle a window, on out-of-fold scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearsay_engine.fitting.folds import Folds
from hearsay_engine.fusion.cascade import Bars
from hearsay_engine.fusion.logistic import Floats

# Of the synthetic windows that all the voters would find suspect, the share that each bar may let go.
LOST_ALONE, LOST_AMONG_REAL = 0.0015, 0.04
# A few hundred windows can put a bar anywhere, so these hold whatever they show.
HIGHEST_ALONE, HIGHEST_AMONG_REAL = -1.5, -0.5


def fit_bars(quick: Floats, full: Floats, words: Floats, word_bar: float, data: Folds) -> Bars:
    """Clean and damaged windows each keep to the shares. `words` is the strength of each one's word."""
    heard = np.where(words < word_bar, quick, max(0, quick.max()))
    found = [
        heard[own] for part in (data.clean, ~data.clean) if (own := part & data.labels & (full > 0)).any()
    ]

    def bar(lost: float, highest: float) -> float:
        return round(min([highest, *(np.quantile(own, lost).item() for own in found)]), 3)

    return Bars(bar(LOST_ALONE, HIGHEST_ALONE), bar(LOST_AMONG_REAL, HIGHEST_AMONG_REAL), word_bar)


def figures(settled: NDArray[np.bool_], ratios: Floats, data: Folds) -> dict[str, Any]:
    parts = {"clean": data.clean & ~data.labels, "twins": ~data.clean & ~data.labels}
    shares = {name: round(settled[own].mean().item(), 3) for name, own in parts.items() if own.any()}
    return {"real_settled": shares, **data.figures(ratios)}
