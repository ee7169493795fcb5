"""Whisper's input, made from prepared samples."""

import numpy as np

from hearsay_engine.audio import Samples
from hearsay_engine.audio.spectrum import mel_bank, power, stft

WHISPER_FRAME = 400
WHISPER_RMS = 0.1  # Whisper was trained on audio at its recorded level, not at unit variance.


def log_mel(prepared: Samples, bands: int) -> Samples:
    """Shaped (frames, bands)."""
    mel = power(stft(prepared * WHISPER_RMS, WHISPER_FRAME))[:-1] @ mel_bank(bands, WHISPER_FRAME)
    level = np.log10(mel.clip(min=1e-10))
    return np.asarray((level.clip(min=level.max() - 8) + 4) / 4, dtype=np.float32)
