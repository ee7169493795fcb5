"""How good a look the voters had at a clip. Calibration trusts them accordingly."""

import numpy as np

from hearsay_engine.audio import Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.spectrum import band, decibels


def conditions(clip: Clip) -> Samples:
    """Shortness, narrowness of band and noisiness: 0 for 4 s of clean wideband speech, up to 1."""
    return clip.memo("conditions", lambda: _measure(clip))


def _measure(clip: Clip) -> Samples:
    shortness = np.log(4 / clip.audible_s) / np.log(4)
    spectrum = clip.power.mean(axis=0)
    upper_db = decibels(spectrum[band(4500, 7000)].mean() / spectrum[band(2000, 3400)].mean())
    range_db = np.subtract(*np.percentile(clip.loudness_db, [95, 5]))
    return np.array([shortness, (-upper_db - 20) / 15, (40 - range_db) / 30], np.float32).clip(0, 1)
