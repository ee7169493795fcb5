"""The fine structure that vocoders find hardest: phase, and the regularity of glottal cycles."""

import numpy as np

from hearsay_engine.acoustics import Measures
from hearsay_engine.audio import RATE, Samples, spectrum
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.spectrum import HOP, band

PHASE_BANDS_HZ = ((100, 1000), (1000, 2500), (2500, 4000), (4000, 7000))
_LPC_ORDER = 18
_LPC_FRAMES = 48  # Enough voiced frames for steady medians, at a fixed cost.


def measure(clip: Clip, into: Measures) -> None:
    voiced = np.flatnonzero(clip.pitch.voiced)
    if len(voiced) < 4:  # Whispers: the loudest frames stand in.
        voiced = np.sort(np.argsort(clip.loudness_db)[-4:])
    _phase(clip, voiced, into)
    _residual(clip, voiced, into)
    _cycles(clip, into)
    into.spread("aperiodicity", clip.pitch.aperiodicity[voiced], "the roughness of the voice")


def _phase(clip: Clip, voiced: np.ndarray, into: Measures) -> None:
    stft, energy = clip.stft[voiced], clip.power[voiced]
    turn = -stft[:, 1:] * stft[:, :-1].conj()  # Negated, so that delay counts from the frame's centre.
    turn /= np.abs(turn) + 1e-20
    peaks = (energy[:, 1:-1] > energy[:, :-2]) & (energy[:, 1:-1] > energy[:, 2:])
    coherence = (turn[:, 1:] * turn[:, :-1].conj()).real
    for low, high in PHASE_BANDS_HZ:
        bins, where = band(low, high), f"at {low} to {high} Hz"
        spread = 1 - np.abs(turn[:, bins].mean(axis=1))
        into.add(f"group_delay_spread_{low}", spread.mean(), f"the spread of group delay {where}")
        at_peaks = coherence[:, bins][peaks[:, bins]]
        value = at_peaks.mean() if at_peaks.size else 0
        into.add(f"peak_coherence_{low}", value, f"phase coherence at harmonics {where}")


def _residual(clip: Clip, voiced: np.ndarray, into: Measures) -> None:
    """A real glottis leaves sharp, one-sided pulses once the vocal tract is filtered out."""
    chosen = voiced[np.linspace(0, len(voiced) - 1, min(_LPC_FRAMES, len(voiced))).astype(int)]
    correlation = np.fft.irfft(clip.power[chosen].astype(np.float64))[:, : _LPC_ORDER + 1]
    correlation[:, 0] *= 1 + 1e-6
    order = np.arange(_LPC_ORDER)
    toeplitz = correlation[:, np.abs(order[:, None] - order)]
    predictor = np.linalg.solve(toeplitz, correlation[:, 1:, None])[..., 0]
    inverse = np.fft.rfft(np.c_[np.ones(len(chosen)), -predictor], spectrum.FRAME)
    whitened = clip.stft[chosen] * inverse
    for name, bins in (("low", band(60, 3400)), ("high", band(3400, 7000))):
        part = np.zeros_like(whitened)
        part[:, bins] = whitened[:, bins]
        residual = np.fft.irfft(part)[:, 96:-96] / spectrum.hann(spectrum.FRAME)[96:-96]
        residual /= residual.std(axis=1, keepdims=True) + 1e-20
        squared = residual * residual
        sharpness = np.log((squared * squared).mean(axis=1) + 1e-6)
        into.spread(f"pulse_sharpness_{name}", sharpness, f"glottal pulse sharpness, {name} band")
        if name == "low":  # The high band spans about an octave, and so is always symmetric.
            into.add("pulse_asymmetry", abs((squared * residual).mean()), "glottal pulse asymmetry")


def _cycles(clip: Clip, into: Measures) -> None:
    samples = clip.engineered
    # Upright whatever the recording's polarity, so that inverting it changes nothing.
    samples = samples if np.dot(samples * samples, samples) >= 0 else -samples
    jitter, shimmer = [np.zeros(0)], [np.zeros(0)]
    hz = clip.pitch.hz.tolist()
    edges = np.flatnonzero(np.diff(np.r_[False, clip.pitch.voiced, False]))
    for first, last in edges.reshape(-1, 2).tolist():
        peaks = _cycle_peaks(samples, hz, first * HOP, min(last * HOP, len(samples)) - 1)
        if len(peaks) >= 4:
            periods, heights = np.diff(peaks), np.abs(samples[peaks]) + 1e-6
            jitter.append(np.abs(np.diff(periods)) / periods[1:])
            shimmer.append(np.abs(np.diff(np.log(heights))))
    for name, parts, words in (("jitter", jitter, "timing"), ("shimmer", shimmer, "strength")):
        values = np.concatenate(parts).clip(max=0.5)
        words = f"cycle-to-cycle irregularity of {words} ({name})"
        into.spread(name, values, words)
        into.add(f"{name}_median", np.median(values) if values.size else 0, f"typical {words}")


def _cycle_peaks(samples: Samples, hz: list[float], start: int, end: int) -> list[int]:
    peaks: list[int] = []
    low, high = start, start + int(RATE / hz[start // HOP])
    while high < end:
        peaks.append(low + int(samples[low:high].argmax()))
        period = RATE / hz[peaks[-1] // HOP]
        low, high = peaks[-1] + int(0.8 * period), peaks[-1] + int(1.2 * period) + 1
    return peaks
