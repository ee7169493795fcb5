"""Class-blind damage: what rooms, lines and codecs do to real and synthetic speech alike."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.signal import fftconvolve

from hearsay_engine.acoustics.tones import GSM_BUZZ_HZ, MAINS_HZ, USB_WHINE_HZ
from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.codecs import Codec, round_trip
from hearsay_engine.audio.prepare import lowpass_taps, rms

MU_LAW = Codec("pcm_mulaw", "wav", 8000)
TELEPHONE = (
    *[MU_LAW] * 3,
    Codec("pcm_alaw", "wav", 8000),
    Codec("pcm_s16le", "wav", 8000),
    Codec("g726", "wav", 8000, 32_000),
    Codec("libopus", "ogg", 8000, 12_000),
    # These two model the voice as a mobile network's codecs do, and blur its echoes as much.
    Codec("libopus", "ogg", 8000, 7000),
    Codec("real_144", "rm", 8000),
)
VOICE_NOTE = (
    *(Codec("libopus", "ogg", RATE, kbit * 1000) for kbit in (12, 16, 16, 20, 24)),
    *(Codec("libmp3lame", "mp3", RATE, kbit * 1000) for kbit in (24, 32, 48)),
    *(Codec("aac", "adts", RATE, kbit * 1000) for kbit in (24, 40)),
    Codec("g722", "wav"),
)
MAINS_WANDER = 5e-4  # A grid's usual deviation from its nominal frequency.


def mixed(samples: Samples, other: Samples, snr_db: float) -> Samples:
    gain = rms(samples) / (rms(other) or 1) * 10 ** (-snr_db / 20)
    return np.asarray(samples + gain * np.resize(other, len(samples)), dtype=np.float32)


def noise(length: int, random: Generator, slope: float = 0) -> Samples:
    """White noise at `slope` 0, pink at 1, brown at 2."""
    white = random.standard_normal(length, np.float32)
    return _shaped(white, lambda hz: -10 * slope * np.log10(hz + 50)) if slope else white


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
    nominal_hz = random.choice((50, *MAINS_HZ))  # 50 Hz twice: it is also a decoder's rate.
    rates_hz = (mains_hz(nominal_hz, random), GSM_BUZZ_HZ, USB_WHINE_HZ, 40 * 150 ** random.random())
    rate_hz = random.choice(rates_hz, p=(0.55, 0.1, 0.1, 0.25))
    return mixed(samples, buzz(len(samples), rate_hz, random.uniform(0.2, 2), random), random.uniform(22, 52))


def coded(samples: Samples, codec: Codec, peak: float = 0.9) -> Samples:
    return round_trip(samples * np.float32(peak / (np.abs(samples).max() or 1)), codec)


def reverberant(samples: Samples, random: Generator) -> Samples:
    decay_s = random.uniform(0.1, 0.7)
    time = np.arange(int(decay_s * RATE)) / RATE
    tail = noise(len(time), random, random.uniform(0, 1)) * 10 ** (-3 * time / decay_s)
    tail *= 10 ** (-random.uniform(0, 15) / 20) / np.linalg.norm(tail)
    tail[0] = 1
    return np.asarray(fftconvolve(samples, tail)[: len(samples)], dtype=np.float32)


def equalised(samples: Samples, random: Generator) -> Samples:
    """A random tilt, and RawBoost-style bumps and notches."""
    tilt, bumps = random.uniform(-2.5, 2.5), random.integers(0, 5)
    centres, widths = random.uniform(100, 7000, bumps), random.uniform(100, 1000, bumps)
    gains = random.uniform(-12, 6, bumps)

    def response_db(hz: np.ndarray) -> np.ndarray:
        shape = np.exp(-(((hz[:, None] - centres) / widths) ** 2)) @ gains
        return np.asarray(tilt * np.log2((hz + 100) / 1000) + shape)

    return _shaped(samples, response_db)


def twin(samples: Samples, random: Generator, bed: Callable[[], Samples] | None = None) -> Samples:
    """A randomly damaged copy. `bed` gives music or other sound to lay under the speech."""
    chance = random.random
    if chance() < 0.5 and len(samples) > 1.5 * RATE:
        length = int(random.uniform(1.2 * RATE, len(samples)))
        start = random.integers(len(samples) - length + 1)
        samples = samples[start : start + length]
    if chance() < 0.15:
        samples = reverberant(samples, random)
    if chance() < 0.4:
        samples = equalised(samples, random)
    if chance() < 0.07:
        limit = np.abs(samples).max() * random.uniform(0.2, 0.7) + 1e-9
        samples = samples.clip(-limit, limit) if chance() < 0.5 else np.tanh(samples / limit)
    if (draw := chance()) < 0.4:
        slope = 0 if chance() < 0.5 else random.uniform(0, 2)
        samples = mixed(samples, noise(len(samples), random, slope), random.uniform(10, 35))
    elif draw < 0.52 and bed:
        samples = mixed(samples, bed(), random.uniform(8, 28))
    if chance() < 0.15:
        samples = interfered(samples, random)
    if (draw := chance()) < 0.3:
        if chance() < 0.4:
            samples = _shaped(
                samples, lambda hz: -10 * np.log10(1 + (300 / (hz + 1)) ** 8 + (hz / 3400) ** 24)
            )
        return coded(samples, TELEPHONE[random.integers(len(TELEPHONE))], random.uniform(0.2, 0.95))
    if draw < 0.6:
        return coded(samples, VOICE_NOTE[random.integers(len(VOICE_NOTE))])
    if draw < 0.68:
        return np.convolve(samples, lowpass_taps(random.uniform(4500, 7000)), mode="same")
    return samples.astype(np.float32)


def _shaped(samples: Samples, response_db: Callable[[np.ndarray], np.ndarray]) -> Samples:
    size = -(-len(samples) // 4096) * 4096 + 4096
    gain = 10 ** (response_db(np.fft.rfftfreq(size, 1 / RATE)) / 20)
    return np.fft.irfft(np.fft.rfft(samples, size) * gain)[: len(samples)].astype(np.float32)
