"""Keeps each fitted model in the cache, so that training resumes, under a key of all that made it."""

import hashlib
import json
from collections.abc import Callable

from safetensors import safe_open
from safetensors.numpy import save_file

from hearsay_engine.files import replacing, sha256_of
from hearsay_engine.fitting.bench import Bench
from hearsay_engine.fitting.folds import Fitted, Folds
from hearsay_engine.labelled.fingerprint import fingerprint


def staged(
    name: str, module: str, fit: Callable[[Folds, Bench], Fitted], data: Folds, bench: Bench, *given: object
) -> Fitted:
    """`fit`, unless this very code in `module` has already run on these rows, encoders, seed and `given`."""
    graphs = [(spec, sha256_of(graph)) for spec, graph in {**bench.graphs, **bench.small.graphs}.items()]
    rows = [(row.sound.key, row.view, sorted(row.damage)) for row in data.rows]
    key = hashlib.sha256(repr((fingerprint(module), graphs, bench.seed, rows, *given)).encode())
    for array in (data.labels, data.folds, data.weights):
        key.update(array.tobytes())
    file = bench.measurements.cache / "fitted" / f"{name}-{key.hexdigest()[:16]}.safetensors"
    if not file.exists():
        fitted = fit(data, bench)
        arrays = fitted.arrays | {"out_of_fold": fitted.out_of_fold}
        with replacing(file) as draft:
            ordered = {name: array.copy(order="C") for name, array in arrays.items()}
            save_file(ordered, draft, {"card": json.dumps(fitted.card)})
    with safe_open(file, "numpy") as kept:
        arrays = {name: kept.get_tensor(name) for name in sorted(kept.keys())}
        card = json.loads(kept.metadata()["card"])
    return Fitted(out_of_fold=arrays.pop("out_of_fold"), arrays=arrays, card=card)
