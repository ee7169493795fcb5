"""Whether the same echoes run through a whole clip.

A room delays every sound by the same amounts, which ripples the spectrum of every part of a clip
alike. A synthesiser works from a spectrum too coarse to hold that ripple, and so does not make it.
"""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from hearsay_engine.acoustics import EMPTY_BAND, Band, Measures, in_band
from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.spectrum import band, fourier, power

DELAY_EDGES_MS = (4, 8, 16, 24, 32, 48, 64, 128, 256)

_PARTS, _PART_LENGTH = 4, 2**15
_DELAYS = 2**13
_DELAYS_PER_MS = round(_DELAYS * RATE / _PART_LENGTH / 1000)


def measure(signal: Samples, bands: Mapping[str, Band], into: Measures) -> None:
    """For each span of delays, the correlation between the parts' ripples: 0 by chance, at most 1."""
    parts = signal[: len(signal) // _PARTS * _PARTS].reshape(_PARTS, -1)
    magnitude = np.abs(fourier(parts, _PART_LENGTH))
    usual = magnitude.var()
    for name, band_hz in bands.items():
        inside = magnitude[:, band(*band_hz, _PART_LENGTH)]
        by_delay = fourier(inside - inside.mean(axis=1, keepdims=True, dtype=np.float32), _DELAYS)
        own = power(by_delay).sum(axis=0)
        shared = (power(by_delay.sum(axis=0)) - own) / (_PARTS - 1)
        own += EMPTY_BAND * usual * inside.size + 1e-9
        for first, last in pairwise(DELAY_EDGES_MS):
            at = slice(first * _DELAYS_PER_MS, last * _DELAYS_PER_MS)
            words = f"room echoes of {first} to {last} ms{in_band(band_hz)}"
            into.add(f"echo_{first}_ms_{name}", shared[at].sum() / own[at].sum(), words)
        # A line or a second microphone adds one tall echo, where a room adds many low ones.
        late = slice(DELAY_EDGES_MS[2] * _DELAYS_PER_MS, None)
        tallest = np.log1p(max(0, shared[late].max()) / np.median(own[late]))
        into.add(f"tallest_echo_{name}", tallest, f"the tallest single echo{in_band(band_hz)}")
