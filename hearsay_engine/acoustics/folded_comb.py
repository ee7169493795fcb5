"""A decoder's comb of tones, made plain enough to see."""

from collections.abc import Sequence

import numpy as np

from hearsay_engine.acoustics.fine_structure import phase_only
from hearsay_engine.acoustics.tones import heights
from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.clip import Clip

TEETH = 3  # More would leave fewer to average.
_POINTS = 31  # For each tooth. Odd, so that one lies exactly on it.
_BAND_HZ = (100, 7200)
_TALLEST = 20.0  # One loud line must not pass for a comb.


def folded_comb(windows: Sequence[Samples], rate_hz: float) -> Samples:
    """The fine spectrum, cut into lengths of `TEETH` teeth and averaged. Noise gives 1 all along."""
    multiples = np.arange(*np.ceil(np.divide(_BAND_HZ, rate_hz)))
    folded = multiples[: len(multiples) // TEETH * TEETH].reshape(-1, TEETH, 1)
    points_hz = (folded + (np.arange(_POINTS) - _POINTS // 2) / _POINTS) * rate_hz
    folds = []
    for window in windows:
        height = heights(phase_only(Clip(window).prepared)).clip(max=_TALLEST)
        folds.append(height[(points_hz * 2 * (len(height) - 1) / RATE).round().astype(int)].mean(axis=0))
    return np.asarray(np.mean(folds, axis=0), np.float32).ravel()
