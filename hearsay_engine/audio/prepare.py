"""The one preparation, shared by training and scoring."""

import numpy as np

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.spectrum import filtered

CUTOFF_HZ = 7250  # Above this, a spectrum shows the original sample rate, not the voice.
TRIM_DB = 35.0
TRIM_FRAME = RATE // 100
ENGINEERED_RMS = 0.1
MIN_SAMPLES = RATE // 4  # Trimming never leaves less, so every model has frames to pool.


def lowpass_taps(cutoff_hz: float, taps: int = 71, attenuation_db: float = 45.0) -> Samples:
    """A Kaiser-windowed sinc. Written out because importing scipy.signal costs half a second."""
    beta = 0.5842 * (attenuation_db - 21) ** 0.4 + 0.07886 * (attenuation_db - 21)
    kernel = np.sinc(2 * cutoff_hz / RATE * (np.arange(taps) - taps // 2)) * np.kaiser(taps, beta)
    return np.asarray(kernel / kernel.sum(), dtype=np.float32)


_TAPS = lowpass_taps(CUTOFF_HZ)


def rms(samples: Samples) -> float:
    return float(np.sqrt(np.mean(np.square(samples, dtype=np.float64)))) if samples.size else 0.0


def prepare(samples: Samples) -> tuple[Samples, int]:
    """Low-pass, trim quiet ends, and scale to zero mean and unit variance.

    Also gives the index of the first sample that was kept.
    """
    padded = np.pad(samples - samples.mean(), (0, max(0, MIN_SAMPLES - len(samples))))
    low = filtered(padded, _TAPS)
    start, end = _audible(low)
    centred = low[start:end] - low[start:end].mean()
    return np.asarray(centred / max(rms(centred), 1e-20), dtype=np.float32), start


def _audible(samples: Samples) -> tuple[int, int]:
    # Sliding sums, not a frame grid: leading silence then cannot shift where the cut falls.
    total = np.zeros(len(samples) + 1)
    np.cumsum(np.square(samples), dtype=np.float64, out=total[1:])
    energy = total[TRIM_FRAME:] - total[:-TRIM_FRAME]
    loud = energy >= energy.max() * 10 ** (-TRIM_DB / 10)
    start, end = int(loud.argmax()), len(samples) - int(loud[::-1].argmax())
    if end - start < MIN_SAMPLES:
        start = min(start, len(samples) - MIN_SAMPLES)
        end = start + MIN_SAMPLES
    return start, end
