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
_BLOCK = 64
_DB_PER_E = 10 / math.log(10)

Spectrum = NDArray[np.complexfloating[Any, Any]]


def frames(samples: Samples, length: int = FRAME, hop: int = HOP) -> Samples:
    """Overlapping frames, centred on multiples of `hop`, shaped (frames, length)."""
    return sliding_window_view(np.pad(samples, length // 2, mode="reflect"), length)[::hop]


@cache
def hann(length: int) -> Samples:
    return np.hanning(length + 1)[:-1].astype(np.float32)


def fourier(values: Samples, length: int | None = None, taper: Samples | float = 1) -> Spectrum:
    """The spectrum along the last axis, of `values` times `taper`, padded with zeros to `length`."""
    # numpy takes twice as long if it does the padding, or with its default `norm`, which means float64.
    padded = np.zeros((*values.shape[:-1], length := length or values.shape[-1]), np.float32)
    np.multiply(values[..., :length], taper * length, out=padded[..., : values.shape[-1]])
    return np.fft.rfft(padded, norm="forward")


def stft(samples: Samples, length: int = FRAME, hop: int = HOP) -> Spectrum:
    """Shaped (frames, bins)."""
    return fourier(frames(samples, length, hop), taper=hann(length))


def filtered(samples: Samples, taps: Samples) -> Samples:
    """`np.convolve(samples, taps, "same")` for an odd number of taps, as one quick matrix product."""
    reach = len(taps) // 2
    padded = np.pad(samples, (reach, reach + -len(samples) % _BLOCK))
    blocks = np.ascontiguousarray(sliding_window_view(padded, _BLOCK + 2 * reach)[::_BLOCK])
    shifted = sliding_window_view(np.pad(taps, _BLOCK - 1), _BLOCK)[::-1]
    return np.asarray(blocks @ np.ascontiguousarray(shifted)).ravel()[: len(samples)]


def power(spectrum: Spectrum) -> Samples:
    return np.asarray(np.square(spectrum.real) + np.square(spectrum.imag))


def decibels(energy: Samples) -> Samples:
    return np.asarray(_DB_PER_E * np.log(np.maximum(energy, 1e-12)))  # Four times as quick as log10.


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
