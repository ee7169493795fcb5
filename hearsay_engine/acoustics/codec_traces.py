"""What lossy codecs leave between 3 and 7 kHz: holes in the spectrum, which come and go."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hearsay_engine.acoustics import Measures
from hearsay_engine.audio import Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.spectrum import BIN_HZ, band, decibels

BAND = band(3000, 7000)
DEEP_DB = 25  # Under the frame's strong bins.
LOCAL_DB = 12  # Under the surrounding 530 Hz.
ACTIVE_DB = 35


def codec_traces(clip: Clip) -> Measures:
    into = Measures()
    active = clip.loudness_db > clip.loudness_db.max() - ACTIVE_DB
    active[:3] |= active.sum() < 3
    energy = clip.power[active]
    # Three bins together: one alone dips by chance in any noise.
    fine = energy[:, BAND]
    level = decibels(fine[:, :-2] + fine[:, 1:-1] + fine[:, 2:])
    ordered = np.sort(level, axis=1)
    floor, middle, strong = (ordered[:, int(share * level.shape[1])] for share in (0.05, 0.5, 0.9))
    relief = level - level @ _surroundings(level.shape[1])

    for name, holes in (("deep", level < strong[:, None] - DEEP_DB), ("local", relief < -LOCAL_DB)):
        count = holes.sum() + 1
        into.spread(f"{name}_holes", holes.mean(axis=1), f"the share of {name} holes")
        into.add(f"{name}_flicker", (holes[1:] != holes[:-1]).sum() / count, f"flicker of {name} holes")
        starts = (holes[:, 1:] & ~holes[:, :-1]).sum() + 1
        into.add(f"{name}_run_bins", count / starts, f"the width of {name} holes")
    into.spread("floor_depth_db", middle - floor, "the depth of the spectral floor")
    into.add("relief_sd_db", relief.std(), "the roughness of the spectrum")
    into.add("relief_skew", (relief * relief * relief).mean() / (relief.std() + 1e-6) ** 3, "its skew")
    change = np.diff(relief, axis=0)
    into.add("relief_change_db", np.abs(change).mean(), "how fast it changes")
    together = (change[:, 4:] * change[:, :-4]).mean() / (change.var() + 1e-6)
    into.add("band_change", together, "how far neighbouring bins change together")
    into.add("steady_relief_db", relief.mean(axis=0).std(), "lasting peaks and holes")

    long_term = decibels(energy.mean(axis=0))
    reach = np.flatnonzero(long_term > long_term[band(2000, 3400)].mean() - 35)
    into.add("bandwidth_hz", BIN_HZ[reach[-1]], "effective bandwidth")
    upper, lower = band(5000, 7000), band(3000, 5000)
    into.add("high_tilt_db", long_term[upper].mean() - long_term[lower].mean(), "high-band tilt")
    ratio = decibels(energy[:, upper].sum(axis=1) / energy[:, lower].sum(axis=1))
    into.add("tilt_change_db", np.abs(np.diff(ratio)).mean(), "how fast the tilt changes")
    into.add("high_level_db", long_term[BAND].mean() - long_term.max(), "the level of the high band")
    return into


@cache
def _surroundings(bins: int) -> Samples:
    """The matrix that averages 17 neighbouring bins."""
    padded = np.pad(np.eye(bins, dtype=np.float32), ((0, 0), (8, 8)), mode="reflect")
    return np.asarray(sliding_window_view(padded, 17, axis=1).mean(axis=2))
