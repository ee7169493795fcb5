"""Silero's voice activity detector, which says where in a recording the speech is."""

from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.spectrum import fourier, hann
from hearsay_engine.audio.windows import FRAME
from hearsay_engine.models.runtime import open_session

GRAPH = Path(__file__).with_name("silero") / "silero.onnx"  # `recipes/silero.py` wrote it.
SPECTRA = 4  # For each frame.

_CONTEXT = 64
_HOP = FRAME // SPECTRA
# The samples of each spectrum, counted from the start of a frame's context. The last one's end is mirrored.
_PARTS = sliding_window_view(np.pad(np.arange(_CONTEXT + FRAME), (0, _CONTEXT), "reflect"), 2 * _HOP)[::_HOP]
_LEVEL_STEP = RATE // 2
_LEVELS = 120  # A minute of them sets the gain, so that a pause is not raised to the level of speech.
_FORGET_S = 60  # Silero's state drifts on long input.


class VoiceDetector:
    def __init__(self) -> None:
        self._session = open_session(GRAPH)

    def __call__(self, samples: Samples) -> Samples:
        """The probability of voice in each 32 ms, whatever the recording's gain."""
        return self.following()(samples)

    def following(self) -> Callable[[Samples], Samples]:
        """The same for one piece after another. All but the last must be whole frames."""
        return _Follower(self._session)


class _Follower:
    def __init__(self, session: Any) -> None:
        self._session = session
        self._levels: deque[float] = deque(maxlen=_LEVELS)
        self._context = np.zeros(_CONTEXT, np.float32)
        self._age = 0

    def __call__(self, samples: Samples) -> Samples:
        centred = samples - samples.mean()
        ranked = np.sort(np.abs(centred[::8]))  # `np.percentile` is slow to call, and this is called often.
        level = float(np.interp(0.999 * (len(ranked) - 1), np.arange(len(ranked)), ranked))
        self._levels += [level] * max(1, len(samples) // _LEVEL_STEP)
        loud = max(level, sorted(self._levels)[-2:][0])  # The second loudest, which no one click sets.
        levelled = (centred * (0.5 / max(loud, 1e-20))).clip(-1, 1).astype(np.float32, copy=False)
        padded = np.concatenate([self._context, levelled, np.zeros(-len(samples) % FRAME, np.float32)])
        if not self._age:
            self._state = dict.fromkeys("hc", np.zeros((1, 1, 128), np.float32))
        voice, *state = self._session.run(None, {"spectra": _spectra(padded), **self._state})
        self._state, self._context = dict(zip("hc", state, strict=True)), padded[-_CONTEXT:]
        # It starts afresh only in a pause, where that costs no speech.
        self._age = 0 if self._age > _FORGET_S * RATE and voice.max() < 0.5 else self._age + len(samples)
        return np.asarray(voice).reshape(-1)


def _spectra(samples: Samples) -> Samples:
    starts = np.arange(0, len(samples) - _CONTEXT, FRAME)
    parts = samples.take(starts[:, None, None] + _PARTS)
    return np.abs(fourier(parts, taper=hann(2 * _HOP))).reshape(len(starts), -1)
