"""A linear probe on each early layer of a frozen speech encoder."""

import numpy as np

from hearsay_engine.audio import Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.source import Source
from hearsay_engine.detectors.context import Context
from hearsay_engine.detectors.contract import Heard
from hearsay_engine.detectors.voter import Vote, Voter
from hearsay_engine.models.linear import tap_logits, taps_of


class SslProbe(Voter[Samples]):
    name = "ssl_probe"
    subject = "The speech-encoder probe puts"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._encoder = context.encoder(self.model.encoder)

    def vote(self, clip: Clip) -> tuple[float, Samples]:
        logits = tap_logits(self.model.arrays, self._encoder.pooled(clip, taps_of(self.model.arrays)))
        return float(logits.mean()), logits

    def explain(self, deciding: Heard[Vote[Samples]], source: Source) -> tuple[str, dict[str, float]]:
        logits = np.mean([vote.detail for _, vote in deciding], axis=0)
        named = zip(taps_of(self.model.arrays), logits.tolist(), strict=True)
        return (
            f"{(logits > 0).sum()} of its {len(logits)} readings of the encoder lean synthetic",
            {f"{tap}_logit": logit for tap, logit in named},
        )
