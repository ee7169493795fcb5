"""Marks that cutting leaves: single-sample clicks, and jumps in the DC level."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.clip import Clip, Span
from hearsay_engine.audio.prepare import rms
from hearsay_engine.audio.source import Source
from hearsay_engine.audio.spectrum import filtered
from hearsay_engine.detectors.contract import NOTICED, Detector, Finding, Heard, by_channel, moment
from hearsay_engine.wording import counted, listed, short_of

_ORDER = 48
_MS = RATE // 1000
_GUARD_MS, _AROUND_MS = (2, 20)  # The surroundings span a pitch period, so glottal pulses are not clicks.
_QUIET = 0.002  # Of the RMS level. Steps in the last bits of a pause are not cuts.
_DC_WINDOW = RATE // 10
_DC_SIDE = 5  # Windows on each side of a jump.


@dataclass(frozen=True)
class Marks:
    clicks: list[tuple[float, float]]  # Time in the clip, and ratio.
    highest_ratio: float
    dc: Samples  # The mean of each 100 ms.
    level: float


class Splice(Detector[Marks]):
    hears = "all"

    def measure(self, clip: Clip) -> Marks:
        samples = clip.samples
        centred = samples - samples.mean()
        level = rms(centred)
        ratios = _click_ratios(centred / level) if level and len(samples) > _DC_WINDOW else np.zeros(1)
        over = np.flatnonzero(ratios > self.context.rules.evidence.click_ratio)
        firsts = over[np.diff(over, prepend=-_AROUND_MS) >= _AROUND_MS]
        whole = samples[: len(samples) // _DC_WINDOW * _DC_WINDOW].reshape(-1, _DC_WINDOW)
        taper = np.hanning(_DC_WINDOW).astype(np.float32)  # Keeps the voice out of the mean.
        clicks = [(ms / 1000, float(ratios[ms : ms + _GUARD_MS + 1].max())) for ms in firsts.tolist()]
        return Marks(clicks, float(ratios.max()), whole @ (taper / taper.sum()), level)

    def conclude(self, heard: Heard[Marks], source: Source) -> Finding:
        clicks = [
            (ratio, span.start_s + time_s, span.channel)
            for span, marks in heard
            for time_s, ratio in marks.clicks
        ]
        jumps = [jump for parts in by_channel(heard).values() for jump in self._jumps(parts)]
        highest = max(marks.highest_ratio for _, marks in heard)
        features = {"clicks": len(clicks), "dc_jumps": len(jumps), "highest_click_ratio": highest}
        if not clicks and not jumps:
            sharpest, needed = short_of(highest, self.context.rules.evidence.click_ratio)
            return Finding(
                f"No clicks or DC jumps: the sharpest sample is {sharpest} times its surroundings, "
                f"and a click would need {needed}.",
                features,
            )
        parts = []
        for key, noun, size, marks in (
            ("click", "click", "{:.1f} times its surroundings", clicks),
            ("dc_jump", "DC jump", "{:.1%} of the RMS level", jumps),
        ):
            if marks:
                marks.sort(reverse=True)
                features[f"{key}_s"] = marks[0][1]
                times = (f"{moment(t, c, source, 2)} ({size.format(s)})" for s, t, c in marks)
                parts.append(f"{counted(len(marks), noun)} at {listed(times, most=2)}")
        return Finding(
            f"{'; '.join(parts)}. Cuts leave these, but so do knocks and dropouts.", features, NOTICED
        )

    def _jumps(self, parts: list[tuple[Span, Marks]]) -> list[tuple[float, float, int]]:
        rules = self.context.rules.evidence
        dc = np.concatenate([marks.dc for _, marks in parts])
        level = float(np.sqrt(np.mean([marks.level**2 for _, marks in parts])))
        if len(dc) <= 2 * _DC_SIDE or not level:
            return []
        times = np.concatenate([span.start_s + (np.arange(len(m.dc)) + 0.5) / 10 for span, m in parts])
        runs = sliding_window_view(dc, _DC_SIDE)
        middle = np.median(runs, axis=1)
        variation = np.abs(runs - middle[:, None]).mean(axis=1)
        gap = _DC_SIDE + 1  # The window that holds the jump belongs to neither side.
        step = np.abs(middle[gap:] - middle[:-gap]) / level
        ratio = step / ((variation[gap:] + variation[:-gap]) / 2 / level + 1e-6)
        found = np.flatnonzero((ratio > rules.dc_jump_ratio) & (step > rules.dc_jump_floor))
        groups = np.split(found, np.flatnonzero(np.diff(found) > _DC_SIDE) + 1) if found.size else []
        best = (group[ratio[group].argmax()] for group in groups)
        return [(float(step[at]), float(times[at + _DC_SIDE]), parts[0][0].channel) for at in best]


def _click_ratios(samples: Samples) -> Samples:
    """For each millisecond, the worst prediction error over the worst in its surroundings."""
    signal = samples.astype(np.float64)
    correlation = np.array([signal[lag:] @ signal[: len(signal) - lag] for lag in range(_ORDER + 1)])
    correlation[0] *= 1 + 1e-7
    lags = np.arange(_ORDER)
    whitener = np.r_[1, -np.linalg.solve(correlation[np.abs(lags[:, None] - lags)], correlation[1:])]
    # Predicting each sample from both sides gives a click one sharp, symmetric peak.
    kernel = np.convolve(whitener, whitener[::-1]) / (whitener @ whitener)
    error = np.abs(filtered(samples, kernel.astype(np.float32)))
    peaks = error[: len(error) // _MS * _MS].reshape(-1, _MS).T.copy().max(axis=0)  # Long rows are quick.
    padded = np.pad(peaks, _AROUND_MS, constant_values=np.inf)  # The clip's own edges are cuts.
    sides = sliding_window_view(padded, _AROUND_MS - _GUARD_MS).T.copy().max(axis=0)
    around = np.maximum(sides[: len(peaks)], sides[-len(peaks) :])
    return np.asarray(peaks / np.maximum(around, _QUIET * np.abs(kernel).sum()))
