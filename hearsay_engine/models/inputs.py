"""What each kind of encoder reads, made from prepared samples."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.prepare import CUTOFF_HZ
from hearsay_engine.audio.spectrum import HOP, band, fourier, mel_bank, power, stft

FRAME = 400
WHISPER_RMS = 0.1  # Whisper was trained on audio at its recorded level, not at unit variance.

_KALDI_FFT = 512
_EMPHASIS = 0.97
_POVEY = (np.hanning(FRAME) ** 0.85).astype(np.float32)
# w2v-BERT scales every band to unit variance. Without these two, an empty band's rounding noise
# would be scaled up with the rest, and a change of format or level would move the score.
_FLOOR_DB = -65
_LEAST_VARIANCE = 0.05


def log_mel(prepared: Samples, bands: int) -> Samples:
    """Whisper's input, shaped (frames, bands)."""
    mel = power(stft(prepared * WHISPER_RMS, FRAME))[:-1] @ mel_bank(bands, FRAME)
    level = np.log10(mel.clip(min=1e-10))
    return np.asarray((level.clip(min=level.max() - 8) + 4) / 4, dtype=np.float32)


def filterbank(prepared: Samples, width: int) -> Samples:
    """w2v-BERT's input: pairs of Kaldi's frames, normalised over the clip, shaped (pairs, width)."""
    energy = kaldi_power(prepared)
    energy[:, band(CUTOFF_HZ, RATE, _KALDI_FFT)] = 0
    level = np.log((energy + _floor()) @ kaldi_bank(width // 2))
    level = (level - level.mean(axis=0)) / np.sqrt(level.var(axis=0) + _LEAST_VARIANCE)
    return np.asarray(level[: len(level) // 2 * 2].reshape(-1, width), dtype=np.float32)


def kaldi_power(samples: Samples) -> Samples:
    """Kaldi emphasises each frame's first sample differently, but its window is zero there."""
    means = sliding_window_view(samples, FRAME)[::HOP].mean(axis=1, keepdims=True)
    emphasised = samples - _EMPHASIS * np.roll(samples, 1)
    frames = sliding_window_view(emphasised, FRAME)[::HOP] - (1 - _EMPHASIS) * means
    return power(fourier(frames, _KALDI_FFT, _POVEY))


@cache
def kaldi_bank(bands: int) -> Samples:
    """Triangles of height 1, straight on the mel scale, shaped (bins, bands)."""
    mels = np.log1p(np.fft.rfftfreq(_KALDI_FFT, 1 / RATE) / 700)
    edges, step = np.linspace(np.log1p(20 / 700), mels[-1], bands + 2, retstep=True)
    return np.asarray((1 - np.abs(mels[:, None] - edges[1:-1]) / step).clip(min=0), dtype=np.float32)


@cache
def _floor() -> Samples:
    """The mean power of faint white noise in each bin."""
    emphasis = power(np.fft.rfft([1, -_EMPHASIS], _KALDI_FFT))
    return np.asarray(emphasis * np.square(_POVEY).sum() * 10 ** (_FLOOR_DB / 10), dtype=np.float32)
