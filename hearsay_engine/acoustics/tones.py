"""Steady tones in a very fine spectrum.

A neural decoder repeats the same arithmetic for every frame, which leaves a faint comb of tones at
exact multiples of its frame rate. Mains hum is a comb too, but is seldom exactly on its frequency.
"""

from collections.abc import Mapping
from functools import cache

import numpy as np
from numpy.typing import NDArray

from hearsay_engine.acoustics import EMPTY_BAND, Band, Measures, comb_search, in_band
from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.spectrum import band, fourier, power

# Sample rate over hop, for the vocoders and neural codecs in common use.
FRAME_RATES_HZ = (
    16_000 / 256,
    *(24_000 / hop for hop in (1920, 1024, 960, 600, 512, 480, 320, 300, 256, 240)),
    *(44_100 / hop for hop in (2048, 1024, 512)),
)
INNER_RATES_HZ = (160, 200, 250, 375, 400, 600, 2000, *(22_050 / hop for hop in (64, 32, 16, 8)))
MAINS_HZ = (50, 60, 100, 120)  # The last two come from rectifiers.
GSM_BUZZ_HZ, USB_WHINE_HZ = 1300 / 6, 1000

_LENGTH = 2**17  # 8.2 s, so bins of 0.12 Hz.
_SURROUNDING_BINS = 257
_TALLEST = 20.0  # One loud line must not pass for a whole comb.
_LINE = 6.0  # Noise reaches this height in one bin of 400.
_WHOLE_BAND, _MAINS_BAND = (100, 7200), (40, 3600)
_MAINS_DRIFTS = (0.0, *(sign * step * 5e-5 for step in range(1, 41) for sign in (-1, 1)))


def comb_name(rate_hz: float) -> str:
    return f"comb_{rate_hz:.4g}_hz"


def measure(signal: Samples, bands: Mapping[str, Band], into: Measures) -> None:
    """A comb's strength is in standard deviations above what noise would give."""
    height = heights(signal)
    excess = height.clip(max=_TALLEST) - 1

    def combs(rates_hz: tuple[float, ...], band_hz: Band, suffix: str, where: str) -> float:
        strengths = [_strength(excess[_teeth(rate, band_hz)])[0] for rate in rates_hz]
        for rate, strength in zip(rates_hz, strengths, strict=True):
            into.add(comb_name(rate) + suffix, strength, f"tones every {rate:.4g} Hz{where}")
        return float(max(strengths))

    strongest = "the strongest comb of tones"
    into.add("comb", combs(FRAME_RATES_HZ, _WHOLE_BAND, "", ""), strongest)
    combs((GSM_BUZZ_HZ,), _WHOLE_BAND, "", "")
    for name, band_hz in bands.items():
        where = in_band(band_hz)
        into.add(f"comb_{name}", combs(FRAME_RATES_HZ, band_hz, f"_{name}", where), strongest + where)
        combs((*INNER_RATES_HZ, 60, USB_WHINE_HZ), band_hz, f"_{name}", where)
        inside = height[band(*band_hz, _LENGTH)]
        into.add(f"tallest_line_{name}", np.log1p(inside.max()), f"the tallest tone{where}")
        into.add(f"lines_{name}", np.log((inside - _LINE).clip(min=0).mean() + 1e-4), f"tones{where}")
        into.add(f"ripple_{name}", np.log(np.square(inside).mean() + 1e-3), f"fine ripple{where}")
    for nominal in MAINS_HZ:
        teeth, hum = _teeth(nominal, _MAINS_BAND, _MAINS_DRIFTS), f"{nominal} Hz hum"
        strengths = _strength(excess[teeth])
        drifted = strengths[1:].max()
        into.add(f"mains_{nominal}_hz", drifted, hum)
        into.add(f"mains_{nominal}_hz_drift", drifted - strengths[0], f"{hum} that is off its frequency")
        into.add(f"mains_{nominal}_hz_low", np.log1p(height[teeth[:, :3]]).sum(axis=1).max(), f"deep {hum}")
    comb_search.measure(excess, into)


def heights(signal: Samples) -> Samples:
    """Each bin's power over that of the 31 Hz around it: for noise, mean 1 and deviation 1."""
    energy = power(fourier(signal, _LENGTH))
    total = np.pad(energy, _SURROUNDING_BINS // 2 + 1, mode="reflect").cumsum(dtype=np.float64)
    surrounding = (total[_SURROUNDING_BINS:-1] - total[: -_SURROUNDING_BINS - 1]) / _SURROUNDING_BINS
    return np.asarray(energy / (surrounding.astype(np.float32) + EMPTY_BAND * energy.mean() + 1e-9))


def _strength(at_teeth: Samples) -> Samples:
    return np.asarray(at_teeth.sum(axis=1) / max(at_teeth.shape[1], 1) ** 0.5)


@cache
def _teeth(rate_hz: float, band_hz: Band, drifts: tuple[float, ...] = (0.0,)) -> NDArray[np.intp]:
    """The bins of the rate's multiples, shaped (drifts, multiples)."""
    multiples = np.arange(*np.ceil(np.divide(band_hz, rate_hz)))
    return np.asarray(np.outer(np.add(drifts, 1), multiples * rate_hz * _LENGTH / RATE).round(), np.intp)
