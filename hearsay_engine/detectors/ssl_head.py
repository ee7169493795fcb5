"""Attentive statistics pooling over a weighted sum of the encoder's layers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearsay_engine.audio import Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.source import Source
from hearsay_engine.detectors.context import Context
from hearsay_engine.detectors.contract import Heard, moment
from hearsay_engine.detectors.voter import Vote, Voter
from hearsay_engine.models.pooling import STEP_S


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


class SslHead(Voter[float]):
    name = "ssl_head"
    subject = "The attention head puts"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._encoder = context.encoder(self.model.encoder)

    def vote(self, clip: Clip) -> tuple[float, float]:
        steps = self._encoder.steps(clip, self.model.card["layers"])
        logits, attention = run_heads(self.model.arrays, steps)
        focus_s = clip.trimmed_s + (int(attention.mean(axis=0).argmax()) + 0.5) * STEP_S
        return float(logits.mean()), focus_s

    def explain(self, deciding: Heard[Vote[float]], source: Source) -> tuple[str, dict[str, float]]:
        span, vote = max(deciding, key=lambda item: item[1].logit)
        focus_s = span.start_s + vote.detail
        where = "in the highest-scoring window " if len(deciding) > 1 else ""
        return (
            f"{where}it gave most weight to the sound at {moment(focus_s, span.channel, source)}",
            {"focus_s": focus_s},
        )
