"""Combs of tones at any rate, since a change of speed moves a decoder's comb off its own.

On a logarithmic axis a comb has one shape, whatever its rate, so every rate is tried at once.
"""

import math
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hearsay_engine.acoustics import Band, Measures, in_band
from hearsay_engine.audio import RATE, Samples

RATE_EDGES_HZ = (43, 55, 69, 108, 260, 700)  # Decoders of 50; mains of 60; of 75 to 100; inner layers.
BANDS_HZ = {"mid": (1000, 3600), "high": (3600, 7200)}
FOUND_HZ = "found_comb_hz"
FOUND = "found_comb"

_STEP = 2e-5  # Of the logarithm of the rate. It moves the highest tone by about one bin.
_RATES_HZ = RATE_EDGES_HZ[0] * np.exp(np.arange(0, np.log(RATE_EDGES_HZ[-1] / RATE_EDGES_HZ[0]), _STEP))
_EDGES = np.searchsorted(_RATES_HZ, RATE_EDGES_HZ)
_FRAME_RATES = slice(_EDGES[0], _EDGES[3])
_LOW_HZ = (40, 1000)


def measure(excess: Samples, into: Measures) -> None:
    """`excess` is each fine bin's height above that of noise. Strengths are in standard deviations."""
    sums = {name: _sums(excess[_bins(band_hz, len(excess))], band_hz) for name, band_hz in BANDS_HZ.items()}
    teeth = {name: _teeth(band_hz) for name, band_hz in BANDS_HZ.items()}
    strengths = {name: sums[name] / np.sqrt(teeth[name]) for name in BANDS_HZ}
    both = (sums["mid"] + sums["high"]) / np.sqrt(teeth["mid"] + teeth["high"])
    for (low, high), (first, last) in zip(pairwise(RATE_EDGES_HZ), pairwise(_EDGES), strict=True):
        words = f"tones every {low} to {high} Hz"
        into.add(f"any_comb_{low}", both[first:last].max(), words)
        for name, band_hz in BANDS_HZ.items():
            into.add(f"any_comb_{low}_{name}", strengths[name][first:last].max(), words + in_band(band_hz))

    best = int(both[_FRAME_RATES].argmax())
    found = "the strongest comb at any rate"
    into.add(FOUND, both[best], found)
    into.add(FOUND_HZ, _RATES_HZ[best], f"the rate of {found}")
    into.add("found_comb_weaker_band", min(own[best] for own in strengths.values()), f"the reach of {found}")
    # Hum is strongest in its first harmonics. A decoder's tones are strongest at its inner layers' rates.
    low_hz = np.arange(*np.ceil(np.divide(_LOW_HZ, _RATES_HZ[best]))) * _RATES_HZ[best]
    low_teeth = excess[(low_hz * 2 * (len(excess) - 1) / RATE).round().astype(int)]
    into.add("found_comb_low", low_teeth.sum() / len(low_teeth) ** 0.5, f"the low tones of {found}")
    inner = best + (np.log([2, 3, 4, 5, 6, 8]) / _STEP).round().astype(int)
    into.add("found_comb_inner", both[inner[inner < len(both)]].max(), f"the multiples of {found}")


def _sums(along: Samples, band_hz: Band) -> Samples:
    """For each rate, the sum at its multiples. `along` covers the band in steps of the logarithm."""
    sums = np.zeros(len(_RATES_HZ), np.float32)
    for rates, multiples in _overlaps(band_hz):
        sums[rates] += along[multiples]
    return sums


@cache
def _overlaps(band_hz: Band) -> list[tuple[slice, slice]]:
    """For each multiple: the rates for which it falls in the band, and where in the band."""
    found, steps = [], len(_frequencies(band_hz))
    for multiple in range(1, band_hz[1] // RATE_EDGES_HZ[0] + 1):
        shift = round(np.log(band_hz[0] / (multiple * RATE_EDGES_HZ[0])) / _STEP)
        first, last = max(0, shift), min(len(_RATES_HZ), shift + steps)
        if first < last:
            found.append((slice(first, last), slice(first - shift, last - shift)))
    return found


@cache
def _teeth(band_hz: Band) -> Samples:
    return _sums(np.ones(len(_frequencies(band_hz)), np.float32), band_hz)


@cache
def _bins(band_hz: Band, count: int) -> NDArray[np.intp]:
    return np.asarray((_frequencies(band_hz) * 2 * (count - 1) / RATE).round(), np.intp)


def _frequencies(band_hz: Band) -> NDArray[np.float64]:
    return np.asarray(np.exp(np.arange(math.log(band_hz[0]), math.log(band_hz[1]), _STEP)))
