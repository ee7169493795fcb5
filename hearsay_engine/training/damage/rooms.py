"""Rooms, loudspeakers and echoes."""

import numpy as np
from numpy.random import Generator
from scipy.signal import fftconvolve

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.training.damage.sound import at_peak, band_passed, equalised, noise, shaped

SOUND_M_S = 343.0
_IMAGES = 4  # Rooms mirrored along each axis. Later reflections are too dense to tell from noise.
_EARLY_S = 0.05


def in_room(samples: Samples, random: Generator) -> Samples:
    return np.asarray(fftconvolve(samples, room_response(random))[: len(samples)], dtype=np.float32)


def room_response(random: Generator) -> Samples:
    """A box's first reflections, then a tail whose high notes die first."""
    size = random.uniform((2.5, 2.5, 2.3), (9, 7, 3.6))
    decay_s = 0.15 * 6 ** random.random()
    source = random.uniform(0.15, 0.85, 3) * size
    step = random.standard_normal(3) * (1, 1, 0.3)
    microphone = (source + step / np.linalg.norm(step) * 0.25 * 14 ** random.random()).clip(0.1, size - 0.1)
    surface = 2 * size @ np.roll(size, 1)
    absorbed = 0.161 * size.prod() / (surface * decay_s)  # Eyring: each bounce keeps exp(-this).
    mirrors = np.stack(np.meshgrid(*[np.arange(-_IMAGES, _IMAGES + 1)] * 3), -1).reshape(-1, 3)
    images = mirrors * size + np.where(mirrors % 2, size - source, source)
    metres = np.linalg.norm(images - microphone, axis=1) + 0.05
    gains = np.exp(-absorbed / 2 * np.abs(mirrors).sum(axis=1)) / metres
    time = np.arange(int(decay_s * RATE)) / RATE
    delays = ((metres - metres.min()) / SOUND_M_S * RATE).round().astype(int)
    early = np.bincount(delays, gains * (delays < _EARLY_S * RATE), len(time))[: len(time)]
    hiss = noise(len(time), random)
    low = shaped(hiss, lambda hz: -20 * np.log10(1 + (hz / 2500) ** 2))
    fall = 10 ** (-3 * (time + metres.min() / SOUND_M_S) / decay_s)
    tail = low * fall + (hiss - low) * fall ** random.uniform(1, 1.8)
    tail *= np.sqrt(4 * np.pi * SOUND_M_S / size.prod() / RATE) * (time >= _EARLY_S)
    return np.asarray(early + tail, dtype=np.float32)


def through_loudspeaker(samples: Samples, random: Generator) -> Samples:
    """Anything from a phone's to a bookshelf's: little bass, resonances, and some distortion."""
    driven = at_peak(samples, random.uniform(0.4, 2.2))
    bent = np.tanh(driven + random.uniform(0, 0.15) * driven**2)
    limits = 80 * 7 ** random.random(), random.uniform(4500, 9000)
    return equalised(band_passed(bent, *limits, (int(random.integers(2, 5)), 3)), random)


def echoed(samples: Samples, random: Generator) -> Samples:
    """One late copy, or now and then a few: a line's echo, or a second microphone in the room."""
    result = samples.copy()
    for _ in range(random.choice((1, 1, 1, 2, 3))):
        delay = int(RATE * 0.015 * 25 ** random.random())
        copy = equalised(samples, random) if random.random() < 0.3 else samples
        gain = 10 ** (-random.uniform(2, 16) / 20) * samples.std() / (copy.std() or 1)
        result[delay:] += gain * copy[:-delay]
    return result
