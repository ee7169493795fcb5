"""Music to speak over: the labelled audio's own, or else a generated backing track."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.decode import decode_mono
from hearsay_engine.audio.prepare import rms

_SCALE = np.array([0, 2, 4, 5, 7, 9, 11, 12, 14, 16, 17, 19, 21])  # Major, in semitones.


def backing(length: int, tracks: Sequence[Path], random: Generator) -> Samples:
    parts: list[Samples] = []
    beat_s, key_hz = 60 / random.uniform(80, 130), 110 * 2 ** (random.integers(12) / 12)
    while (missing := length - sum(map(len, parts))) > 0:
        part = (
            decode_mono(tracks[int(random.integers(len(tracks)))]) if tracks else _bar(beat_s, key_hz, random)
        )
        start = random.integers(max(1, len(part) - missing)) if tracks else 0
        part = part[start : start + missing]
        parts.append(part / np.float32(rms(part) or 1))
    return np.concatenate(parts)


def _bar(beat_s: float, key_hz: float, random: Generator) -> Samples:
    """Four beats: a held chord, a bass, plucked notes of the chord, a kick drum and a hi-hat."""
    time = np.arange(int(beat_s / 2 * RATE)) / RATE
    chord_hz = key_hz * 2 ** (_SCALE[random.integers(6) + np.array([0, 2, 4])] / 12)
    steps = []
    for step in range(8):
        sound = 0.6 * _note(random.choice(chord_hz) * random.choice([2, 4]), time) * np.exp(-9 * time)
        sound += 0.5 * _note(chord_hz[0] / 2, time) * np.exp(-5 * time)
        sound += 0.15 * np.diff(random.standard_normal(len(time) + 1)) * np.exp(-50 * time)
        if step % 2 == 0:
            sound += np.sin(2 * np.pi * (50 * time + 3 * (1 - np.exp(-30 * time)))) * np.exp(-18 * time)
        steps.append(sound * np.minimum(1, 200 * time[::-1]))
    whole = np.arange(8 * len(time)) / RATE
    held = sum(_note(hz, whole) for hz in 2 * chord_hz) * np.sin(np.pi * whole / whole[-1]) ** 2
    return np.asarray(np.concatenate(steps) + 0.15 * held, np.float32)


def _note(hz: float, time: np.ndarray) -> np.ndarray:
    partials = np.arange(1, min(7, RATE / 2 / hz), dtype=np.float32)
    return np.asarray(partials**-1.3 @ np.sin(np.outer(2 * np.pi * hz * partials, time), dtype=np.float32))
