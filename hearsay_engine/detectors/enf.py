"""Mains hum at 50 or 60 Hz, and how steady it is."""

from functools import cache

import numpy as np

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.source import Source
from hearsay_engine.audio.spectrum import decibels, fourier, hann, power
from hearsay_engine.detectors.contract import NOTICED, Detector, Finding, Heard, by_channel, moment
from hearsay_engine.wording import counted, short_of

FRAME_S = 2
LINES = ((50, 1), (50, 2), (50, 3), (60, 1), (60, 2), (60, 3))  # Mains frequency, and harmonic.
_GROUP = 16  # Summing this many samples keeps everything under 200 Hz, at a sixteenth of the cost.
_BIN_HZ = 0.125
_WANDER_HZ = 0.25  # How far from nominal the fundamental is looked for.
_NEIGHBOURS_HZ = (1.25, 5.0)


class Enf(Detector[Samples]):
    hears = "all"

    def measure(self, clip: Clip) -> Samples:
        """Shaped (frames, lines, 3): the frame's start, and the line's prominence and frequency."""
        slow = clip.samples[: len(clip.samples) // _GROUP * _GROUP].reshape(-1, _GROUP).sum(axis=1)
        rate = RATE // _GROUP
        size = FRAME_S * rate
        if len(slow) < size:
            return np.zeros((0, len(LINES), 3), np.float32)
        starts = np.linspace(0, len(slow) - size, round((len(slow) - size) / rate) + 1).astype(int)
        frames = slow[starts[:, None] + np.arange(size)] - slow.mean()
        energy = power(fourier(frames / (slow.std() + 1e-20), round(rate / _BIN_HZ), hann(size)))
        found = np.zeros((len(starts), len(LINES), 3), np.float32)
        found[..., 0] = starts[:, None] / rate
        for index, (mains_hz, harmonic) in enumerate(LINES):
            near, around = _bins(mains_hz, harmonic)
            peak = energy[:, near].max(axis=1)
            found[:, index, 1] = decibels((peak + 1e-6) / (np.median(energy[:, around], axis=1) + 1e-6))
            found[:, index, 2] = near[energy[:, near].argmax(axis=1)] * _BIN_HZ / harmonic
        return found

    def conclude(self, heard: Heard[Samples], source: Source) -> Finding:
        rules = self.context.rules.evidence
        channels = {
            channel: np.concatenate([found + np.array([span.start_s, 0, 0]) for span, found in parts])
            for channel, parts in by_channel(heard).items()
        }
        candidates = [
            (float(np.median(frames[:, line, 1])), line, channel)
            for channel, frames in channels.items()
            for line in range(len(LINES) if len(frames) else 0)
        ]
        if not candidates:
            return Finding(f"Too short to measure mains hum, which takes {FRAME_S} s.", {"hum": 0})
        prominence_db, line, channel = max(candidates)
        (mains_hz, harmonic), (starts_s, heights_db, hz) = LINES[line], channels[channel][:, line].T
        features = {"hum": 0, "prominence_db": prominence_db, "frames": len(hz)}
        # Chance peaks average out, so more frames need less height.
        needed_db = rules.hum_prominence_db + rules.hum_short_db / np.sqrt(len(hz))
        if prominence_db < needed_db:
            height, needed = short_of(prominence_db, needed_db)
            return Finding(
                f"No steady mains hum: the strongest line, at {mains_hz * harmonic} Hz, stands "
                f"{height} dB over its neighbours, and hum would need {needed} dB.",
                features,
            )
        present = heights_db >= rules.hum_prominence_db
        wander_hz = float(hz[present].std())
        steadiness = "steady" if wander_hz < rules.hum_stable_hz else "unsteady for mains"
        spread = f", {steadiness} (deviation {wander_hz:.2f} Hz)" if present.sum() > 1 else ""
        gap = moment(starts_s[present.argmin()], channel, source, 0)
        return Finding(
            f"{mains_hz} Hz hum: a line at {np.median(hz[present]) * harmonic:.1f} Hz stands "
            f"{prominence_db:.0f} dB over its neighbours{spread}, in {present.sum()} of "
            f"{counted(len(hz), 'frame')}{'' if present.all() else f'; first absent or masked at {gap}'}.",
            features | {"hum": 1, "mains_hz": mains_hz, "deviation_hz": wander_hz, "share": present.mean()},
            NOTICED,
        )


@cache
def _bins(mains_hz: int, harmonic: int) -> tuple[np.ndarray, np.ndarray]:
    distance = np.abs(np.arange(2000) * _BIN_HZ - mains_hz * harmonic)
    around = (distance >= _NEIGHBOURS_HZ[0]) & (distance <= _NEIGHBOURS_HZ[1])
    return np.flatnonzero(distance <= _WANDER_HZ * harmonic), np.flatnonzero(around)
