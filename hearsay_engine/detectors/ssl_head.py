"""Attentive statistics pooling over a weighted sum of the encoder's layers."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.source import Source
from hearsay_engine.detectors.ballot import Vote
from hearsay_engine.detectors.context import Context
from hearsay_engine.detectors.contract import Heard, moment
from hearsay_engine.detectors.voter import Voter
from hearsay_engine.models.heads import run_heads
from hearsay_engine.models.pooling import STEP_S

if TYPE_CHECKING:
    from hearsay_engine.fitting.bench import Bench
    from hearsay_engine.fitting.folds import Fitted, Folds

LAST_LAYERS = 2


class SslHead(Voter[float]):
    name = "ssl_head"
    hears = "unsettled"
    subject = "The attention head puts"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._encoder = context.encoder(self.model.encoder)
        self._heads = self.model.widened

    @classmethod
    def fit(cls, data: Folds, bench: Bench) -> Fitted:
        from hearsay_engine.fitting.head import fit_head

        layers = list(range(1, bench.encoder.layers + 1)[-LAST_LAYERS:])
        card = {
            "method": "Weighted layers into attentive statistics pooling; the mean of the folds' heads.",
            "encoders": [asdict(bench.encoder)],
            "layers": layers,
        }
        steps = bench.encoded(data.rows).steps(layers)
        return replace(fit_head(data, steps, bench.seed, bench.track), card=card)

    def vote(self, clip: Clip) -> tuple[float, float]:
        steps = self._encoder.steps(clip, self.model.card["layers"])
        logits, attention = run_heads(self._heads, steps)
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
