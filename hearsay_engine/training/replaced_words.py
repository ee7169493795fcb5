"""Fits the detector of replaced words, where the data holds enough to make them from."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from hearsay_engine.fitting.bench import Bench
from hearsay_engine.fitting.folds import Fitted, Folds
from hearsay_engine.fitting.word_head import fit_word_head
from hearsay_engine.labelled.manifest import Example
from hearsay_engine.training.splices import make_splices

LEAST_RESYNTHESES = 200
LAST_LAYERS = 2


def fit(examples: Sequence[Example], data: Folds, bench: Bench, flag: float) -> Fitted | None:
    layers = list(range(1, bench.encoder.layers + 1)[-LAST_LAYERS:])
    if not (splices := make_splices(examples, layers, bench, LEAST_RESYNTHESES)):
        return None
    fitted = fit_word_head(
        data, bench.encoded(data.rows).steps(layers), splices, flag, bench.seed, bench.track
    )
    method = "Convolutions over the encoder's steps, trained on spliced clips; the mean of the folds' heads."
    return replace(
        fitted, card={"method": method, "encoders": [asdict(bench.encoder)], "layers": layers, **fitted.card}
    )
