"""A small loudspeaker, and the rectangular room that it plays in."""

import numpy as np
from numpy.random import Generator

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.evaluation.signals import filtered, peaking_at

SOUND_M_S = 343.0
_FINER = 4  # Arrivals are placed to a quarter of a sample.
_TREBLE_HZ = 2500  # Above about this, furnishings absorb more...
_TREBLE_DECAY = 0.7  # ...and the sound lasts this share of the time.


def loudspeaker(samples: Samples, random: Generator) -> Samples:
    """A phone's or a laptop's: no bass, a cone that saturates unevenly, and a few resonances."""
    driven = peaking_at(random.uniform(0.6, 1.6), filtered(samples, f"highpass=f={random.uniform(120, 400)}"))
    resonances = [
        f"equalizer=f={hz}:t=q:w={random.uniform(1, 3)}:g={random.uniform(-5, 5)}"
        for hz in random.uniform([500, 1200, 3000], [1200, 3000, 6000])
    ]
    return filtered(np.tanh(driven + random.uniform(0, 0.1) * driven**2), "highpass=f=80", *resonances)


def room_response(decay_s: float, distance_m: float, random: Generator) -> Samples:
    """By the image-source method. The sound falls by 60 dB in `decay_s`, and starts with its direct path."""
    size_m = random.uniform([3.5, 3, 2.4], [7, 5, 3.2])
    angle = random.uniform(0, 2 * np.pi)
    half = distance_m / 2 * np.array([np.cos(angle), np.sin(angle), 0])
    middle = random.uniform(np.abs(half) + 0.4, size_m - np.abs(half) - 0.4)
    reach_m = SOUND_M_S * decay_s * 0.75  # Later images are more than 45 dB down.

    squares, bounces = np.zeros(()), np.zeros((), int)
    for wall_m, speaker_m, microphone_m in zip(size_m, middle + half, middle - half, strict=True):
        images = np.arange(-int(reach_m / wall_m) - 1, int(reach_m / wall_m) + 2)
        along_m = images * wall_m + np.where(images % 2, wall_m - speaker_m, speaker_m) - microphone_m
        squares, bounces = np.add.outer(squares, along_m**2), np.add.outer(bounces, np.abs(images))
    near = squares < reach_m**2
    path_m, bounces = np.sqrt(squares[near]), bounces[near]
    # No wall is quite flat or square, and perfect ones would make the echoes sweep.
    path_m += (bounces > 0) * random.uniform(0, 0.05, len(path_m))
    arrivals = ((path_m - distance_m) / SOUND_M_S * RATE * _FINER).round().astype(int) + 16 * _FINER

    length = 1 << int(arrivals.max() // _FINER).bit_length()
    treble = 1 / (1 + (_TREBLE_HZ / np.fft.rfftfreq(length, 1 / RATE).clip(min=1)) ** 2)
    spectrum = np.zeros(length // 2 + 1, complex)
    for share, band_s in ((1 - treble, decay_s), (treble, _TREBLE_DECAY * decay_s)):
        heights = _reflection(size_m, band_s) ** bounces / path_m
        spectrum += share * np.fft.rfft(np.bincount(arrivals, heights), length * _FINER)[: len(spectrum)]
    # Every image is positive, so together they build a swell that no microphone would pass.
    return filtered(np.fft.irfft(spectrum)[: arrivals.max() // _FINER], "highpass=f=80")


def _reflection(size_m: np.ndarray, decay_s: float) -> float:
    """Eyring's formula, with an allowance for the paths along the room that meet fewer walls."""
    bounces_per_s = 0.9 * SOUND_M_S * float((0.5 / size_m).sum())
    return float(10 ** (-3 / (bounces_per_s * decay_s)))
