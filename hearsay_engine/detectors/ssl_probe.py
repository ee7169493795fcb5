"""A linear probe on each early layer of one or more frozen speech encoders."""

from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from hearsay_engine.audio import Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.source import Source
from hearsay_engine.detectors.ballot import Vote
from hearsay_engine.detectors.context import Context
from hearsay_engine.detectors.contract import Heard
from hearsay_engine.detectors.voter import Voter
from hearsay_engine.models.linear import Probe, tap_name

if TYPE_CHECKING:
    from hearsay_engine.fitting.bench import Bench
    from hearsay_engine.fitting.folds import Fitted, Folds

LAST_LAYERS = 2  # Earlier ones do harm.


class SslProbe(Voter[Samples]):
    name = "ssl_probe"
    hears = "unsettled"
    subject = "The speech-encoder probe puts"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.probe = Probe(self.model, context.encoder)

    @classmethod
    def fit(cls, data: Folds, bench: Bench) -> Fitted:
        from hearsay_engine.fitting.linear import fit_probe

        taps = {}
        for number, spec in enumerate(bench.graphs):
            encoded = bench.encoded(data.rows, spec)
            layers = tuple(f"_{n}" for n in range(1, spec.layers + 1)[-LAST_LAYERS:])
            deep = [tap for tap in encoded.taps if tap.endswith(layers)]
            # Feed-forward activations tell more than states, where an encoder gives them.
            for tap in [tap for tap in deep if "units" in tap] or deep:
                taps[tap_name(number, tap)] = partial(encoded.pooled, tap)
        card = {
            "method": "Logistic regression on each pooled tap; the mean of the taps.",
            "encoders": [asdict(spec) for spec in bench.graphs],
        }
        return replace(fit_probe(data, taps, bench.track), card=card)

    def vote(self, clip: Clip) -> tuple[float, Samples]:
        logits = self.probe.logits(clip)
        return float(logits.mean()), logits

    def explain(self, deciding: Heard[Vote[Samples]], source: Source) -> tuple[str, dict[str, float]]:
        logits = np.mean([vote.detail for _, vote in deciding], axis=0)
        return (
            f"{(logits > 0).sum()} of its {len(logits)} readings of the encoder lean synthetic",
            {f"{tap}_logit": logit for tap, logit in zip(self.probe.taps, logits.tolist(), strict=True)},
        )
