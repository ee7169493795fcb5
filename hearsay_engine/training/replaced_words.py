"""Fits the detector of replaced words and the screen's, where the data holds enough to make them from."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial

from hearsay_engine.fitting.bench import Bench
from hearsay_engine.fitting.folds import Fitted, Folds
from hearsay_engine.fitting.word_head import WordHeads, calibrated, for_screening, train_word_heads
from hearsay_engine.labelled.manifest import Example
from hearsay_engine.registry import REPLACED_WORDS, SCREEN_WORDS
from hearsay_engine.training.splices import make_splices, plan_splices
from hearsay_engine.training.stages import staged

LEAST_RESYNTHESES = 200
LAST_LAYERS = 2
# How often each plan is spliced, and each head updated. The small encoder is cheap enough for more.
EFFORT, SCREENS_EFFORT = (1, 700), (3, 1500)
METHOD = "Convolutions over the encoder's steps, trained on spliced clips; the mean of the folds' heads."


def fit(examples: Sequence[Example], data: Folds, bench: Bench, flag: float) -> dict[str, Fitted]:
    if not (plans := plan_splices(examples, bench, LEAST_RESYNTHESES)):
        return {}

    def one(
        finish: Callable[[WordHeads], Fitted], takes: int, updates: int, data: Folds, bench: Bench
    ) -> Fitted:
        layers = list(range(1, bench.encoder.layers + 1)[-LAST_LAYERS:])
        seeded = (replace(bench, seed=bench.seed + take) for take in range(takes))
        splices = [splice for own in seeded for splice in make_splices(plans, layers, own)]
        steps = bench.encoded(data.rows).steps(layers)
        fitted = finish(train_word_heads(data, steps, splices, updates, bench.seed, bench.track))
        card = {"method": METHOD, "encoders": [asdict(bench.encoder)], "layers": layers, **fitted.card}
        return replace(fitted, card=card)

    given = [plan.key for plan in plans], flag
    return {
        name: staged(name, __name__, partial(one, finish, *effort), data, own, given)
        for name, finish, effort, own in (
            (REPLACED_WORDS, partial(calibrated, flag), EFFORT, bench),
            (SCREEN_WORDS, for_screening, SCREENS_EFFORT, bench.small),
        )
    }
