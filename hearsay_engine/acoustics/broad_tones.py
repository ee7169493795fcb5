"""Tones that last through a clip but not in phase, which is all that a change of tempo leaves of them."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from hearsay_engine.acoustics import Measures
from hearsay_engine.acoustics.tones import FRAME_RATES_HZ, INNER_RATES_HZ
from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.spectrum import band, power, stft

_FRAME, _HOP = 1024, 512
_FLOOR = 0.003  # About 50 dB under the speech, as for the fine tones.
_SURROUNDING_BINS = 7
_BAND_HZ = (1500, 7000)
_RATES_HZ = {"frame": tuple(rate for rate in FRAME_RATES_HZ if rate >= 50), "inner": INNER_RATES_HZ}


def measure(prepared: Samples, into: Measures) -> None:
    level = np.log(power(stft(prepared, _FRAME, _HOP)) + _FLOOR)
    mean = level.mean(axis=0)
    around = sliding_window_view(np.pad(mean, _SURROUNDING_BINS // 2, mode="reflect"), _SURROUNDING_BINS)
    relief = mean - np.median(around, axis=1)
    relief *= len(level) ** 0.5
    inside = relief[band(*_BAND_HZ, _FRAME)]
    into.add("broad_tallest", inside.max(), "the tallest lasting peak")
    into.add("broad_relief", np.abs(inside).mean(), "lasting peaks and dips")
    excess = relief - inside.mean()
    for name, rates_hz in _RATES_HZ.items():
        at_teeth = [excess[_teeth(rate)] for rate in rates_hz]
        strength = max(teeth.sum() / len(teeth) ** 0.5 for teeth in at_teeth)
        into.add(f"broad_comb_{name}", strength, f"lasting peaks at a decoder's {name} rate")


@cache
def _teeth(rate_hz: float) -> NDArray[np.intp]:
    multiples = np.arange(*np.ceil(np.divide(_BAND_HZ, rate_hz)))
    return np.asarray((multiples * rate_hz * _FRAME / RATE).round(), np.intp)
