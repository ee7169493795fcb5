"""Short-time spectra and filter banks."""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from hearsay_engine.audio import RATE, Samples

HOP = RATE // 100
FRAME = 512  # 32 ms
BIN_HZ = np.fft.rfftfreq(FRAME, 1 / RATE)

Spectrum = NDArray[np.complexfloating[Any, Any]]


def frames(samples: Samples, length: int = FRAME, hop: int = HOP) -> Samples:
    """Overlapping frames, centred on multiples of `hop`, shaped (frames, length)."""
    return sliding_window_view(np.pad(samples, length // 2, mode="reflect"), length)[::hop]


@cache
def hann(length: int) -> Samples:
    return np.hanning(length + 1)[:-1].astype(np.float32)


def stft(samples: Samples, length: int = FRAME, hop: int = HOP) -> Spectrum:
    """Shaped (frames, bins)."""
    return np.fft.rfft(frames(samples, length, hop) * hann(length))


def power(spectrum: Spectrum) -> Samples:
    return np.asarray(np.square(spectrum.real) + np.square(spectrum.imag))


def decibels(energy: Samples) -> Samples:
    return np.asarray(10 * np.log10(energy.clip(min=1e-12)))


def band(low_hz: float, high_hz: float, length: int = FRAME) -> slice:
    """The bins from `low_hz` up to `high_hz`, in the spectrum of `length` samples."""
    return slice(math.ceil(low_hz * length / RATE), math.ceil(high_hz * length / RATE))


def flatness(energy: Samples) -> Samples:
    """Geometric over arithmetic mean along the last axis: 1 for white noise, near 0 for a tone."""
    return np.asarray(np.exp(np.log(energy).mean(axis=-1)) / energy.mean(axis=-1))


def triangular_bank(edges_hz: NDArray[np.float64], length: int) -> Samples:
    """Unit-area triangles between successive `edges_hz`, shaped (bins, len(edges_hz) - 2)."""
    hz = np.fft.rfftfreq(length, 1 / RATE)[:, None]
    low, centre, high = edges_hz[:-2], edges_hz[1:-1], edges_hz[2:]
    shape = np.minimum((hz - low) / (centre - low), (high - hz) / (high - centre)).clip(min=0)
    return np.asarray(shape * 2 / (high - low), dtype=np.float32)


@cache
def mel_bank(bands: int, length: int, top_hz: float = RATE / 2) -> Samples:
    """Slaney's mel scale, linear to 1 kHz and logarithmic above, as Whisper uses it."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(top_hz / 1000) / step, bands + 2)
    edges_hz = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    return triangular_bank(edges_hz, length)
