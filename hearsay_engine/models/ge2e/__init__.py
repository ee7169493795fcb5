"""Resemblyzer's GE2E speaker encoder. `recipes/ge2e.py` wrote the graph."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hearsay_engine.audio import Samples
from hearsay_engine.audio.spectrum import FRAME, mel_bank
from hearsay_engine.models.runtime import open_session

GRAPH = Path(__file__).with_name("ge2e.onnx")
BANDS, FRAMES = 40, 160

# It reads power, not decibels, so the level matters. It was trained at -30 dBFS, on frames of 400 samples.
# This is the sum of a frame's spectrum at that level.
_FRAME_POWER = 1e-3 * (3 / 8 * 400) * 400 / 2


class Ge2e:
    def __init__(self) -> None:
        self._session = open_session(GRAPH)

    def __call__(self, spectra: Sequence[Samples]) -> Samples:
        """An embedding of each power spectrogram. A short one is repeated, and a long one cut."""
        mel = np.zeros((FRAMES, len(spectra), BANDS), np.float32)
        for row, spectrum in enumerate(spectra):
            bands = spectrum @ mel_bank(BANDS, FRAME) * (_FRAME_POWER / spectrum.sum(axis=1).mean())
            mel[:, row] = bands[np.arange(FRAMES) % len(bands)]
        mean = self._session.run(None, {"mel": mel})[0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean, axis=1, keepdims=True).clip(min=1e-6))
