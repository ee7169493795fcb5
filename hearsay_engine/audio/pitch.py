"""Fundamental frequency by YIN's cumulative mean normalised difference."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.spectrum import HOP, fourier, frames, power

LOW_HZ, HIGH_HZ = 60, 400
VOICED_HZ = (65, 390)  # Estimates at the ends of the search range are misses, not voices.
APERIODIC = 0.3
_FRAME, _FFT = 752, 1024  # The FFT leaves room for the longest lag, so nothing wraps round.
_STRIDE = 2  # Estimated every other spectral frame, at half the cost.


@dataclass(frozen=True)
class Pitch:
    """One value for each spectral frame."""

    hz: Samples
    aperiodicity: Samples
    voiced: NDArray[np.bool_]


def track(samples: Samples) -> Pitch:
    shortest, longest = RATE // HIGH_HZ, RATE // LOW_HZ
    framed = frames(samples, _FRAME, HOP * _STRIDE)
    lags = np.arange(1, longest + 2, dtype=np.float32)
    spectrum = fourier(framed, _FFT)
    correlation = np.fft.irfft(power(spectrum).astype(np.complex64))[:, : len(lags) + 1]
    # A lag leaves that many samples at each end without a partner.
    unpaired = np.cumsum(np.square(framed[:, : len(lags)]) + np.square(framed[:, : -len(lags) - 1 : -1]), 1)
    difference = (2 * (correlation[:, :1] - correlation[:, 1:]) - unpaired).clip(min=0) / (_FRAME - lags)
    difference += 1e-12
    curve = difference * lags / np.cumsum(difference, axis=1)

    before, at, after = (curve[:, shortest - 2 + n : longest - 1 + n] for n in range(3))
    # The first dip that is nearly as deep as the deepest: later ones are its multiples.
    dips = (at <= before) & (at < after) & (at < at.min(axis=1, keepdims=True) + 0.1)
    best = np.arange(len(at)), np.where(dips.any(axis=1), dips.argmax(axis=1), at.argmin(axis=1))
    bend = (before[best] - 2 * at[best] + after[best]).clip(min=1e-9)
    lag = shortest + best[1] + ((before[best] - after[best]) / (2 * bend)).clip(-0.5, 0.5)

    hz, aperiodicity = (
        np.repeat(values, _STRIDE)[: len(samples) // HOP + 1].astype(np.float32)
        for values in (RATE / lag, at[best])
    )
    voiced = (aperiodicity < APERIODIC) & (hz >= VOICED_HZ[0]) & (hz <= VOICED_HZ[1])
    return Pitch(hz, aperiodicity, voiced)
