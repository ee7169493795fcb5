"""How the voice moves: pitch, loudness, pauses, rhythm and breath."""

from itertools import pairwise

import numpy as np

from hearsay_engine.acoustics import Measures
from hearsay_engine.audio import RATE, spectrum
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.spectrum import HOP, band

FRAMES_PER_S = RATE / HOP
PAUSE_DB = 30
RHYTHM_EDGES_HZ = (0.5, 4, 8, 16, 50)


def measure(clip: Clip, into: Measures) -> None:
    _pitch(clip, into)
    _dynamics(clip, into)
    _rhythm(clip, into)
    _breath(clip, into)


def _pitch(clip: Clip, into: Measures) -> None:
    voiced = clip.pitch.voiced
    semitones = 12 * np.log2(clip.pitch.hz / 100)
    heard = semitones[voiced] if voiced.any() else np.zeros(1)
    moves = np.abs(semitones[2:] - semitones[:-2])[voiced[2:] & voiced[:-2]]
    into.add("pitch_median", np.median(heard), "pitch")
    into.add("pitch_spread", np.subtract(*np.percentile(heard, [90, 10])), "pitch range")
    into.add("pitch_slope", np.median(moves) if moves.size else 0, "the speed of pitch change")
    into.add("voiced_fraction", voiced.mean(), "the share of voiced sound")


def _dynamics(clip: Clip, into: Measures) -> None:
    level = (clip.loudness_db - clip.loudness_db.max()).clip(min=-70)
    pause = level < -PAUSE_DB
    into.add("loudness_sd_db", level.std(), "variation in loudness")
    into.add("loudness_range_db", np.subtract(*np.percentile(level, [95, 5])), "loudness range")
    into.add("loudness_change_db", np.abs(np.diff(level)).mean(), "the speed of loudness change")
    into.add("pause_fraction", pause.mean(), "the share of pauses")
    into.add("pauses_per_s", (pause[1:] & ~pause[:-1]).mean() * FRAMES_PER_S, "the rate of pauses")
    crossings = np.diff(np.signbit(clip.engineered))
    per_frame = crossings[: len(crossings) // HOP * HOP].reshape(-1, HOP).mean(axis=1)
    into.spread("zero_crossings", per_frame, "the zero-crossing rate")


def _rhythm(clip: Clip, into: Measures) -> None:
    for name, bins in (("low", band(60, 2000)), ("high", band(2000, 7000))):
        envelope = np.sqrt(clip.power[:, bins].sum(axis=1))
        envelope = (envelope - envelope.mean()) * np.hanning(len(envelope))
        energy = np.abs(np.fft.rfft(envelope, 1024)) ** 2 + 1e-12
        hz = np.fft.rfftfreq(1024, 1 / FRAMES_PER_S)
        for low, high in pairwise(RHYTHM_EDGES_HZ):
            share = energy[(hz >= low) & (hz < high)].sum() / energy.sum()
            words = f"loudness rhythm at {low:g} to {high:g} Hz in the {name} band"
            into.add(f"modulation_{name}_{low:g}_{high:g}_db", 10 * np.log10(share), words)


def _breath(clip: Clip, into: Measures) -> None:
    level = clip.loudness_db - clip.loudness_db.max()
    flatness = spectrum.flatness(clip.power[:, band(300, 4000)])
    breath = ~clip.pitch.voiced & (level < -20) & (level > -50) & (flatness > 0.1)
    starts = int((breath[1:] & ~breath[:-1]).sum())
    into.add("breath_fraction", breath.mean(), "the share of breath-like sound")
    into.add("breath_length_s", breath.sum() / max(starts, 1) / FRAMES_PER_S, "the length of breaths")
    into.add("breath_level_db", level[breath].mean() if breath.any() else -50, "the level of breaths")
