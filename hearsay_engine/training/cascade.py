"""Sets the bars under which the quick voters settle a window, on out-of-fold scores."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearsay_engine.fitting.folds import Folds
from hearsay_engine.fusion.cascade import Bars, Hurdles, Plainly
from hearsay_engine.fusion.logistic import Floats

# Of the synthetic windows that all the voters would find suspect, the share that each bar may let go.
LOST_ALONE, LOST_AMONG_REAL = 0.005, 0.04
# Of the real windows that all the voters would not flag, the share that may be, after a synthetic voice.
WRONGED_AMONG_SYNTHETIC = 0.001
MARGIN = 0.25  # For a window by itself, the bar is this far over the highest of them.
# A few hundred windows can put a bar anywhere, so these hold whatever they show.
HIGHEST_ALONE, HIGHEST_AMONG_REAL = -1.5, -0.5
OVER_FLAG_ALONE, OVER_FLAG_AMONG_SYNTHETIC = 1.25, 0.5


def fit_hurdles(
    quick: Floats, full: Floats, words: Floats, word_bars: Mapping[str, float], flag: float, data: Folds
) -> Hurdles:
    """Clean and damaged windows each keep to the shares.

    `words` is the strength of each one's word. Where that is not known it is NaN, and so saves no window.
    """
    word, parts = word_bars["alone"], (data.clean, ~data.clean)

    def real(lost: float, highest: float, word: float) -> float:
        heard = np.where(words >= word, quick.max(initial=0), quick)
        found = [heard[own] for part in parts if (own := part & data.labels & (full > 0)).any()]
        return round(min([highest, *(np.quantile(own, lost).item() for own in found)]), 3)

    def synthetic(wronged: float, margin: float, over_flag: float) -> float:
        heard = np.where(words < word, 0, quick)
        cleared = [heard[own] for part in parts if (own := part & ~data.labels & (full <= flag)).any()]
        bars = (np.quantile(own, 1 - wronged).item() + margin for own in cleared)
        return round(max([flag + over_flag, *bars]), 3)

    alone = Bars(real(LOST_ALONE, HIGHEST_ALONE, word), synthetic(0, MARGIN, OVER_FLAG_ALONE), word)
    eased = word_bars["among_real"]
    return Hurdles(
        alone,
        Bars(real(LOST_AMONG_REAL, HIGHEST_AMONG_REAL, eased), alone.synthetic, eased),
        Bars(alone.real, synthetic(WRONGED_AMONG_SYNTHETIC, 0, OVER_FLAG_AMONG_SYNTHETIC), word),
    )


def figures(plainly: NDArray[np.int_], ratios: Floats, data: Folds) -> dict[str, Any]:
    def shares(kind: Plainly, side: NDArray[np.bool_]) -> dict[str, float]:
        parts = {"clean": data.clean & side, "twins": ~data.clean & side}
        return {
            name: round(np.mean(plainly[own] == kind).item(), 3) for name, own in parts.items() if own.any()
        }

    return {
        "real_settled": shares(Plainly.REAL, ~data.labels),
        "synthetic_settled": shares(Plainly.SYNTHETIC, data.labels),
        **data.figures(ratios),
    }
