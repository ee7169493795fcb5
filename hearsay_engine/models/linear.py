"""A linear model over encoders' pooled taps, with its standardisation folded in."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearsay_engine.audio import Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.models.cards import Model
from hearsay_engine.models.encoder import Encoder
from hearsay_engine.models.weights import EncoderSpec


class Probe:
    """One weight vector for each tap. The mean of the taps' logits is the model's answer."""

    def __init__(self, model: Model, encoder: Callable[[EncoderSpec], Encoder]) -> None:
        self.arrays, self.taps = model.arrays, taps_of(model.arrays)
        self._encoders = [encoder(spec) for spec in model.encoders]

    def pooled(self, clip: Clip) -> dict[str, NDArray[np.float16]]:
        places = {name: place_of(name) for name in self.taps}
        return {
            name: self._encoders[number].pooled(clip, [tap])[tap] for name, (number, tap) in places.items()
        }

    def logits(self, clip: Clip) -> Samples:
        return tap_logits(self.arrays, self.pooled(clip))


def tap_logits(arrays: Mapping[str, NDArray[Any]], pooled: Mapping[str, NDArray[Any]]) -> Samples:
    return np.array(
        [
            pooled[tap].astype(np.float32) @ arrays[f"{tap}.weight"] + arrays[f"{tap}.bias"][0]
            for tap in taps_of(arrays)
        ]
    )


def taps_of(arrays: Mapping[str, NDArray[Any]]) -> list[str]:
    return sorted(key.removesuffix(".weight") for key in arrays if key.endswith(".weight"))


def tap_name(encoder: int, tap: str) -> str:
    """`units_4` in the first of a model's encoders, and `units_4@1` in the second."""
    return f"{tap}@{encoder}" if encoder else tap


def place_of(name: str) -> tuple[int, str]:
    tap, _, encoder = name.partition("@")
    return int(encoder or 0), tap
