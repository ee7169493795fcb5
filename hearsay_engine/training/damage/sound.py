"""Added sound, filters and distortion."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from hearsay_engine.acoustics.tones import GSM_BUZZ_HZ, MAINS_HZ, USB_WHINE_HZ
from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.prepare import rms

MAINS_WANDER = 5e-4  # A grid's usual deviation from its nominal frequency.


def at_peak(samples: Samples, peak: float) -> Samples:
    return np.asarray(samples * (peak / (np.abs(samples).max() or 1)), dtype=np.float32)


def mixed(samples: Samples, other: Samples, snr_db: float) -> Samples:
    other = np.resize(other, len(samples))
    gain = rms(samples) / (rms(other) or 1) * 10 ** (-snr_db / 20)
    return np.asarray(samples + gain * other, dtype=np.float32)


def shaped(samples: Samples, response_db: Callable[[np.ndarray], np.ndarray]) -> Samples:
    size = -(-len(samples) // 4096) * 4096 + 4096
    gain = 10 ** (response_db(np.fft.rfftfreq(size, 1 / RATE)) / 20)
    return np.fft.irfft(np.fft.rfft(samples, size) * gain)[: len(samples)].astype(np.float32)


def band_passed(samples: Samples, low_hz: float, high_hz: float, orders: tuple[int, int]) -> Samples:
    def response_db(hz: np.ndarray) -> np.ndarray:
        stopped = (low_hz / (hz + 1)) ** (2 * orders[0]) + (hz / high_hz) ** (2 * orders[1])
        return np.asarray(-10 * np.log10(1 + stopped))

    return shaped(samples, response_db)


def noise(length: int, random: Generator, slope: float = 0) -> Samples:
    """White noise at `slope` 0, pink at 1, brown at 2."""
    white = random.standard_normal(length, np.float32)
    return shaped(white, lambda hz: -10 * slope * np.log10(hz + 50)) if slope else white


def buzz(length: int, rate_hz: float, slope: float, random: Generator) -> Samples:
    """Steady harmonics of `rate_hz`, the nth about `n ** -slope` as high as the first."""
    size = max(2**18, length)
    harmonics = np.arange(1, RATE / 2 / rate_hz)
    spectrum = np.zeros(size // 2 + 1, np.complex64)
    heights = harmonics**-slope * random.random(len(harmonics))
    bins = (harmonics * rate_hz * size / RATE).round().astype(int)
    spectrum[bins] = heights * np.exp(2j * np.pi * random.random(len(harmonics)))
    return np.fft.irfft(spectrum, size)[:length].astype(np.float32)


def mains_hz(nominal_hz: float, random: Generator) -> float:
    return nominal_hz * (1 + MAINS_WANDER * random.standard_normal())


def interfered(samples: Samples, random: Generator) -> Samples:
    """With the tones of real equipment, which must not be taken for a decoder's."""
    nominal_hz = float(random.choice((50, *MAINS_HZ)))  # 50 Hz twice: it is also a decoder's rate.
    rates_hz = (mains_hz(nominal_hz, random), GSM_BUZZ_HZ, USB_WHINE_HZ, 40 * 150 ** random.random())
    rate_hz = random.choice(rates_hz, p=(0.55, 0.1, 0.1, 0.25))
    return mixed(samples, buzz(len(samples), rate_hz, random.uniform(0.2, 2), random), random.uniform(22, 52))


def equalised(samples: Samples, random: Generator) -> Samples:
    """A random tilt, with bumps and notches."""
    tilt, bumps = random.uniform(-2.5, 2.5), random.integers(0, 5)
    centres, widths = random.uniform(100, 7000, bumps), random.uniform(100, 1000, bumps)
    gains = random.uniform(-12, 8, bumps)

    def response_db(hz: np.ndarray) -> np.ndarray:
        shape = np.exp(-(((hz[:, None] - centres) / widths) ** 2)) @ gains
        return np.asarray(tilt * np.log2((hz + 100) / 1000) + shape)

    return shaped(samples, response_db)


def overdriven(samples: Samples, random: Generator) -> Samples:
    driven = at_peak(samples, random.uniform(1.2, 4))
    return driven.clip(-1, 1) if random.random() < 0.4 else np.tanh(driven)
