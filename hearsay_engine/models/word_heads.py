"""Small networks that say, for each 60 ms step of a window, whether it is synthetic. In numpy."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from hearsay_engine.audio import Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.models.cards import Model
from hearsay_engine.models.encoder import Encoder
from hearsay_engine.models.weights import EncoderSpec

REACH = 5  # Steps that each convolution, and the smoothing, take in.
CONTRAST = 0.5  # How far a word must stand out from its sentence, beside being synthetic itself.
NOTHING = -20.0


class Word(NamedTuple):
    """The most suspect run of steps in a window."""

    strength: float
    first: int
    last: int


class WordFinder:
    def __init__(self, model: Model, encoder: Callable[[EncoderSpec], Encoder]) -> None:
        self._heads, self._layers, self._encoder = model.widened, model.card["layers"], encoder(model.encoder)

    def logits(self, clip: Clip) -> Samples:
        return step_logits(self._heads, self._encoder.steps(clip, self._layers))


def step_logits(heads: Mapping[str, NDArray[Any]], steps: NDArray[np.int8]) -> Samples:
    """The mean over the heads, which are the first axis of every array."""

    def layer(name: str, values: Samples) -> Samples:
        return np.asarray(values @ heads[f"{name}.weight"] + heads[f"{name}.bias"][:, None])

    def around(values: Samples) -> Samples:
        padded = np.pad(values, ((0, 0), (REACH // 2, REACH // 2), (0, 0)))
        return sliding_window_view(padded, REACH, axis=1).reshape(*values.shape[:2], -1)

    hidden = layer("project", (steps.reshape(len(steps), -1) - heads["mean"]) / heads["deviation"]).clip(
        min=0
    )
    both = np.concatenate([hidden, hidden - hidden.mean(axis=1, keepdims=True)], axis=2)
    return np.asarray(
        layer("decide", around(layer("compare", around(both)).clip(min=0)))[..., 0].mean(axis=0)
    )


def suspect_word(logits: Samples) -> Word:
    """A window that seems synthetic throughout has none: that is for the voters to judge."""
    smooth = _smoothed(logits)
    peak, usual = int(smooth.argmax()), float(np.median(smooth))
    outside = np.r_[-1, np.flatnonzero(smooth < min(0, (smooth[peak] + usual) / 2)), len(smooth)]
    after = np.searchsorted(outside, peak)
    strength = _strength(float(smooth[peak]), usual) if usual < 0 < smooth[peak] else NOTHING
    return Word(strength, int(outside[after - 1]) + 1, int(outside[after]))


def strongest(logits: Samples) -> float:
    """The strength of the most suspect word, even if it seems real or all its sentence seems synthetic."""
    smooth = _smoothed(logits)
    return _strength(float(smooth.max()), min(0, float(np.median(smooth))))


def _strength(peak: float, usual: float) -> float:
    return peak - CONTRAST * usual


def _smoothed(logits: Samples) -> NDArray[np.floating[Any]]:
    return np.convolve(np.pad(logits, REACH // 2, mode="edge"), np.ones(REACH) / REACH, "valid")
