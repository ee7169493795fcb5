"""Silero's voice activity detector, which says where in a recording the speech is."""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hearsay_engine.audio import Samples
from hearsay_engine.audio.windows import FRAME
from hearsay_engine.models.runtime import open_session

_CONTEXT = 64
_MODEL = Path(__file__).with_name("silero") / "silero_vad_16k_sequence.onnx"  # From silero-vad 6.3.


class VoiceDetector:
    def __init__(self) -> None:
        self._session = open_session(_MODEL)

    def __call__(self, samples: Samples) -> Samples:
        """The probability of voice in each 32 ms, whatever the recording's gain."""
        centred = samples - samples.mean()
        loud = np.percentile(np.abs(centred[::8]), 99.9)
        levelled = (centred * (0.5 / max(loud, 1e-20))).clip(-1, 1).astype(np.float32)
        padded = np.pad(levelled, (_CONTEXT, -len(samples) % FRAME))
        state = np.zeros((1, 1, 128), np.float32)
        frames = sliding_window_view(padded, _CONTEXT + FRAME)[::FRAME].copy()
        (voice,) = self._session.run(["speech_probs"], {"input": frames, "h": state, "c": state})
        return np.asarray(voice).reshape(-1)
