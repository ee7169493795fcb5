"""How good a look the voters had at a clip, as far as plain measurements can tell."""

import numpy as np

from hearsay_engine.acoustics import Measures
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.prepare import rms
from hearsay_engine.audio.spectrum import band, decibels

# Each is 0 for 4 s of clean wideband speech, and at most 1.
PLAIN_CONDITIONS = ("shortness", "band_loss", "evenness")


def basics(clip: Clip) -> Measures:
    """The plain conditions, and what the gate needs to know before it asks its probe."""
    return clip.memo("basics", lambda: _measure(clip))


def _measure(clip: Clip) -> Measures:
    into = Measures()
    spectrum = clip.power.mean(axis=0)
    upper_db = decibels(np.asarray(spectrum[band(4500, 7000)].mean() / spectrum[band(2000, 3400)].mean()))
    range_db = np.subtract(*np.percentile(clip.loudness_db, [95, 5]))
    into.add("shortness", np.clip(np.log(4 / clip.audible_s) / np.log(4), 0, 1), "how short it is")
    into.add("band_loss", np.clip((-float(upper_db) - 20) / 15, 0, 1), "how much of the high band is lost")
    into.add("evenness", np.clip((40 - range_db) / 30, 0, 1), "how far noise fills the pauses")
    into.add("level_dbfs", 20 * np.log10(max(rms(clip.samples - clip.samples.mean()), 1e-10)), "level")
    into.add("loudness_deviation_db", clip.loudness_db.std(), "variation in loudness")
    into.add("audible_s", clip.audible_s, "length")
    return into
