"""Places synthetic speech among the generators that a model knows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearsay_engine.audio import Samples

TAPS = ("units", "first_units")  # Of the encoder's last layer.
_CHANCE_COMB_SD = 1.5
_MOST_WINDOWS = 4  # Confidence is fitted on up to this many.


def clues(pooled: Sequence[NDArray[Any]], combs: Samples) -> Samples:
    """The encoder's taps, and the strengths of the combs that give a decoder's frame rate away."""
    return np.concatenate([*pooled, np.log1p((combs - _CHANCE_COMB_SD).clip(min=0))], -1, dtype=np.float32)


def unit(vectors: Samples) -> Samples:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9))


def nearest(arrays: Mapping[str, NDArray[Any]], places: Samples) -> tuple[int, Samples]:
    """The nameable generator that these windows are most like, and what its confidence is fitted on."""
    cosines, nameable = arrays["centres"] @ places.mean(axis=0), arrays["nameable"]
    ranked = np.argsort(np.where(nameable, -cosines, 2))
    rivals = cosines[ranked[1]], cosines[~nameable].max(initial=0)
    length = np.log(min(len(places), _MOST_WINDOWS)) / 10
    return int(ranked[0]), 10 * np.array([0.1, cosines[ranked[0]], *rivals, length], np.float32)
