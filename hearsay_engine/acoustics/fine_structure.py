"""What shows only when a whole clip's phase is added up: a decoder's tones, and a room's echoes."""

import numpy as np

from hearsay_engine.acoustics import Measures, broad_tones, echoes, tones
from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.prepare import CUTOFF_HZ
from hearsay_engine.audio.spectrum import hann, stft

BANDS_HZ = {"low": (100, 1000), "mid": (1000, 3600), "high": (3600, 7200)}

_FRAME, _HOP = 540, 135  # This analysis leaves tones of its own, so 118.5 Hz is no decoder's rate.
_FLOOR = 0.04  # 50 dB under the speech. Raising anything fainter would let rounding move the score.


def fine_structure(clip: Clip) -> Measures:
    return clip.memo("fine_structure", lambda: _measure(clip), keep=True)


def _measure(clip: Clip) -> Measures:
    measures = Measures()
    signal = phase_only(clip.prepared)
    for family in (tones, echoes):
        family.measure(signal, BANDS_HZ, measures)
    broad_tones.measure(clip.prepared, measures)
    return measures


def phase_only(samples: Samples) -> Samples:
    """The clip with every moment and frequency made equally loud, so that the speech masks less."""
    spectrum = stft(samples, _FRAME, _HOP)
    spectrum *= 1 / (np.abs(spectrum) + _FLOOR)
    spectrum[:, CUTOFF_HZ * _FRAME // RATE :] = 0
    hops = (np.fft.irfft(spectrum) * hann(_FRAME)).reshape(len(spectrum), -1, _HOP)
    added = np.zeros((len(hops) + hops.shape[1], _HOP), np.float32)
    for offset in range(hops.shape[1]):
        added[offset : offset + len(hops)] += hops[:, offset]
    return added.ravel()[_FRAME // 2 :][: len(samples)]
