"""Learns the projection that tells generators apart, and how sure a name is on a page that it never saw."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray

from hearsay_engine.acoustics.fine_structure import fine_structure
from hearsay_engine.audio import Samples
from hearsay_engine.fitting.bench import Bench
from hearsay_engine.fitting.measurements import Arrays
from hearsay_engine.fitting.rows import Row
from hearsay_engine.fusion.logistic import fit_logistic, sigmoid
from hearsay_engine.grouping import grouped
from hearsay_engine.models.cards import Model
from hearsay_engine.models.generators import TAPS, clues, nearest, unit

LEAST_GENERATORS = 100  # Fewer cannot teach what tells generators in general apart.
LEAST_PAGES, LEAST_ROWS = 2, 35  # To be named. From one page, its voices would be learned instead.
COMPONENTS, DIMENSIONS, FOLDS = 1536, 128, 8
COMB_WEIGHT, RIDGE, OFFSET_RIDGE = 8.0, 6000.0, 3.0


def fit_generators(rows: Sequence[Row], bench: Bench, sure: float) -> Model | None:
    """`rows` are synthetic. Its figures are for names with a confidence of `sure`."""
    names, who = np.unique([row.example.generator for row in rows], return_inverse=True)
    pages = np.array([row.example.page for row in rows])
    taps, encoded = [f"{tap}_{bench.encoder.layers}" for tap in TAPS], bench.encoded(rows)
    if len(names) < LEAST_GENERATORS or len(set(pages)) < LEAST_GENERATORS or set(taps) - set(encoded.taps):
        return None
    measured, values = bench.measurements.named(rows, fine_structure)
    combs = [name for name in measured if name.startswith("comb_")]
    given = clues([encoded.pooled(tap) for tap in taps], values[:, [measured.index(n) for n in combs]])
    mean = given.mean(axis=0)
    given -= mean
    basis = _basis(given, len(combs))
    reduced = given @ basis

    random, trials = np.random.default_rng(bench.seed), []
    folds = np.array([zlib.crc32(page.encode()) % FOLDS for page in pages.tolist()])
    for fold in bench.track(range(FOLDS), "Telling generators apart", FOLDS):
        own = _fit(reduced[folds != fold], who[folds != fold], pages[folds != fold], len(names))
        for chosen in _recordings(rows, np.flatnonzero(folds == fold), random):
            index, terms = nearest(own, unit(reduced[chosen] @ own["projection"]))
            trials.append((terms, index, index == who[chosen[0]], own["nameable"][who[chosen[0]]]))
    terms, named, right, known = map(np.array, zip(*trials, strict=True))
    # Some generators are named more reliably than others.
    columns, count = np.c_[terms, np.eye(len(names), dtype=np.float32)[named]], terms.shape[1]
    ridge = np.r_[np.full(count, 0.01), np.full(len(names), OFFSET_RIDGE)]
    fitted = fit_logistic(columns, right, np.ones(len(right)), ridge).astype(np.float32)
    said = sigmoid(columns @ fitted) >= sure

    arrays = _fit(reduced, who, pages, len(names))
    arrays |= {"projection": (basis @ arrays["projection"]).astype(np.float16), "mean": mean}
    shares = {"known_named": said[known], "names_right": right[said], "unknown_named": said[~known]}
    card = {
        "method": "Linear discriminant analysis of pooled activations and combs; the nearest centre.",
        "encoders": [asdict(bench.encoder)],
        "taps": taps,
        "combs": combs,
        "names": names.tolist(),
        "on_unseen_pages": {name: round(float(own.mean()), 3) for name, own in shares.items() if own.size},
    }
    return Model(arrays | {"confidence": fitted[:count], "offsets": fitted[count:]}, card)


def _basis(centred: Samples, combs: int) -> Samples:
    """The main components of the standardised taps, beside the combs, which are the last columns."""
    torch.manual_seed(0)
    scale = centred.std(axis=0)
    scale += 0.05 * np.median(scale) + 1e-4
    taps = torch.from_numpy(centred[:, :-combs] / scale[:-combs])
    axes = torch.svd_lowrank(taps, q=min(COMPONENTS, *taps.shape), niter=1)[2].numpy()
    basis = np.pad(axes, ((0, combs), (0, combs)))
    basis[-combs:, -combs:] = COMB_WEIGHT * np.eye(combs)
    return np.asarray(basis / scale[:, None])


def _fit(reduced: Samples, who: NDArray[np.intp], pages: NDArray[np.str_], count: int) -> Arrays:
    cells = list(zip(who.tolist(), pages.tolist(), strict=True))
    sizes = Counter(cells)
    weights = np.array(
        [sizes[cell] ** -0.5 for cell in cells], np.float32
    )  # No one page defines a generator.
    members = np.eye(count, dtype=np.float32)[who] * (weights / weights.mean())[:, None]
    mass = members.sum(axis=0) + 1e-6
    means = reduced.T @ members / mass
    spread = (reduced - means.T[who]) * np.sqrt(members.sum(axis=1, keepdims=True))
    solved = np.linalg.solve(spread.T @ spread + RIDGE * np.eye(len(means), dtype=np.float32), means)
    strengths, axes = np.linalg.eigh(means.T @ solved * np.sqrt(np.outer(mass, mass)))
    kept = slice(-min(DIMENSIONS, count // 2), None)
    projection = solved @ (axes[:, kept] * np.sqrt(mass[:, None] * mass.sum() / strengths[kept]))
    seen_on = np.bincount([generator for generator, _ in sizes], minlength=count)
    nameable = (seen_on >= LEAST_PAGES) & (np.bincount(who, minlength=count) >= LEAST_ROWS)
    return {"projection": projection, "centres": unit(means.T @ projection), "nameable": nameable}


def _recordings(rows: Sequence[Row], among: NDArray[np.intp], random: Generator) -> list[list[int]]:
    """Every row alone, and a few at a time of one generator and page, all clean or all damaged."""
    alike = grouped(
        among.tolist(), lambda n: (rows[n].example.generator, rows[n].example.page, not rows[n].view)
    )
    longer = [
        random.choice(own, size, replace=False).tolist()
        for own in alike.values()
        for size in (2, 4)
        for _ in range(len(own) // size)
    ]
    return [[index] for index in among.tolist()] + longer
