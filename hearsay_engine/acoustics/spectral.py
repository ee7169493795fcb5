"""The shape of the spectrum: balance, contrast, and mel, linear and constant-Q cepstra."""

from functools import cache
from itertools import pairwise

import numpy as np

from hearsay_engine.acoustics import Measures
from hearsay_engine.audio import Samples, spectrum
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.spectrum import BIN_HZ, FRAME, HOP, band, decibels

TOP_HZ = 7000
CONTRAST_EDGES_HZ = (60, 250, 500, 1000, 2000, 4000, TOP_HZ)
_CQ_FRAME = 2048  # 128 ms resolves the lowest constant-Q bands.
_FLOOR_DB = 80  # Digital silence must not count as a very unusual spectrum.


def measure(clip: Clip, into: Measures) -> None:
    _balance(clip, into)
    _contrast(clip, into)
    mel = clip.power @ spectrum.mel_bank(40, FRAME, TOP_HZ)
    _cepstrum(into, "mfcc", mel, 20, "mel-scale spectral shape", change=False)
    _cepstrum(into, "lfcc", clip.power @ _linear_bank(), 20, "linear-scale spectral shape")
    fine = spectrum.power(spectrum.stft(clip.engineered, _CQ_FRAME, 4 * HOP))
    _cepstrum(into, "cqcc", fine @ _constant_q_bank(), 24, "musical-scale spectral shape")


def _balance(clip: Clip, into: Measures) -> None:
    share = clip.power / clip.power.sum(axis=1, keepdims=True)
    hz = BIN_HZ.astype(np.float32)
    for khz in (4, 6, 7):
        above = decibels(share[:, band(khz * 1000, 7250)].sum(axis=1))
        into.spread(f"above_{khz}khz_db", above, f"the share of energy above {khz} kHz")
    cumulative = share.cumsum(axis=1)
    for percent in (85, 95):
        edge = hz[(cumulative >= percent / 100).argmax(axis=1)]
        into.spread(f"rolloff_{percent}_hz", edge, f"the frequency under which {percent}% of energy lies")
    centroid = share @ hz
    into.spread("centroid_hz", centroid, "brightness")
    into.spread("bandwidth_hz", np.sqrt((share @ hz**2 - centroid**2).clip(min=0)), "spectral width")
    flatness = spectrum.flatness(clip.power[:, band(60, TOP_HZ)])
    into.spread("flatness_db", decibels(flatness), "how noise-like the spectrum is")
    flux = np.linalg.norm(np.diff(np.sqrt(share), axis=0), axis=1)
    into.spread("flux", flux, "the speed of spectral change")


def _contrast(clip: Clip, into: Measures) -> None:
    for low, high in pairwise(CONTRAST_EDGES_HZ):
        ordered = np.sort(clip.power[:, band(low, high)], axis=1)
        fifth = max(1, ordered.shape[1] // 5)
        contrast = decibels(ordered[:, -fifth:].mean(axis=1) / ordered[:, :fifth].mean(axis=1))
        words = f"peak-to-valley contrast at {low} to {high} Hz"
        into.add(f"contrast_{low}_{high}_db", contrast.mean(), words)


def _cepstrum(
    into: Measures, name: str, bands: Samples, count: int, words: str, *, change: bool = True
) -> None:
    level = decibels(bands)
    cepstra = level.clip(min=level.max() - _FLOOR_DB) @ _dct(bands.shape[1], count)
    statistics = {"mean": ("", cepstra.mean(axis=0)), "sd": ("variation in ", cepstra.std(axis=0))}
    if change:
        steps = np.abs(np.diff(cepstra, axis=0)).mean(axis=0)
        statistics["change"] = ("frame-to-frame change in ", steps)
    for suffix, (prefix, values) in statistics.items():
        for index, value in enumerate(values.tolist()):
            into.add(f"{name}_{index}_{suffix}", value, f"{prefix}{words} ({name.upper()} {index})")


@cache
def _dct(bands: int, count: int) -> Samples:
    angles = np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(count))
    return np.asarray(np.cos(angles) * np.sqrt(2 / bands), dtype=np.float32)


@cache
def _linear_bank() -> Samples:
    return spectrum.triangular_bank(np.linspace(0, TOP_HZ, 42), FRAME)


@cache
def _constant_q_bank() -> Samples:
    return spectrum.triangular_bank(np.geomspace(65, TOP_HZ, 66), _CQ_FRAME)
