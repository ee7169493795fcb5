"""Attentive statistics pooling over a weighted sum of an encoder's layers, in numpy."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearsay_engine.audio import Samples


def run_heads(heads: Mapping[str, NDArray[Any]], steps: NDArray[np.int8]) -> tuple[Samples, Samples]:
    """Each head's logit, and its attention over `steps`. The first axis of every array is the head."""

    def layer(name: str, values: Samples) -> Samples:
        return np.asarray(values @ heads[f"{name}.weight"] + heads[f"{name}.bias"][:, None])

    scaled = (steps - heads["mean"]) / heads["deviation"]
    summed = (heads["layer_weights"] @ scaled).transpose(1, 0, 2)
    hidden = layer("project", summed).clip(min=0)
    energy = layer("attend", np.tanh(layer("bottleneck", hidden)))
    attention = np.exp(energy - energy.max(axis=1, keepdims=True))
    attention /= attention.sum(axis=1, keepdims=True)
    mean = (attention * hidden).sum(axis=1, keepdims=True)
    variance = (attention * (hidden - mean) ** 2).sum(axis=1, keepdims=True)
    logits = layer("decide", np.concatenate([mean, np.sqrt(variance + 1e-5)], axis=2))
    return logits[:, 0, 0], attention[..., 0]
