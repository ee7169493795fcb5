"""A linear model over the encoder's pooled taps, with its standardisation folded in."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearsay_engine.audio import Samples


def tap_logits(arrays: Mapping[str, NDArray[Any]], pooled: Mapping[str, NDArray[Any]]) -> Samples:
    """One logit for each tap that the model reads. Their mean is the model's answer."""
    return np.array(
        [
            pooled[tap].astype(np.float32) @ arrays[f"{tap}.weight"] + arrays[f"{tap}.bias"][0]
            for tap in taps_of(arrays)
        ]
    )


def taps_of(arrays: Mapping[str, NDArray[Any]]) -> list[str]:
    return sorted(key.removesuffix(".weight") for key in arrays if key.endswith(".weight"))
