"""Fits one logistic regression for each tap of an encoder, for all folds at once."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import binary_cross_entropy_with_logits

from hearsay_engine.fitting.folds import Fitted, Folds
from hearsay_engine.fitting.measurements import Arrays
from hearsay_engine.labelled.progress import Track

RIDGE = 0.04  # For each unit of row weight, so that the fit is as smooth for any amount of data.
_ITERATIONS = 30
_DAMPED = 96


def fit_probe(
    data: Folds, taps: Mapping[str, Callable[[], NDArray[Any]]], track: Track, ridge: float = RIDGE
) -> Fitted:
    """`taps` reads each one's features only when it is its turn, because they are large."""
    arrays: Arrays = {}
    logits = []
    for tap in track(taps, "Fitting a probe", len(taps)):
        fitted, out_of_fold = fit_linear(taps[tap](), data.labels[:, None], data.folds, data.weights, ridge)
        arrays |= {f"{tap}.weight": fitted["weight"][:, 0], f"{tap}.bias": fitted["bias"]}
        arrays[f"{tap}.scale"] = fitted["scale"]
        logits.append(out_of_fold[:, 0])
    return Fitted(arrays, np.mean(logits, axis=0))


def fit_linear(
    features: NDArray[Any], targets: NDArray[np.bool_], folds: NDArray[np.intp], weights: Any, ridge: float
) -> tuple[Arrays, NDArray[np.float32]]:
    """A model of all the rows, with a column for each of `targets`'; and each row's out-of-fold logits."""
    torch.manual_seed(0)
    inputs = torch.from_numpy(features).float()
    mean = inputs.mean(0)
    inputs -= mean
    scale = torch.linalg.vector_norm(inputs, dim=0) / len(inputs) ** 0.5
    scale += 0.05 * scale.median() + 1e-4  # A unit that hardly ever fires must not count as much as the rest.
    inputs /= scale
    # A few directions hold most of the variance. Damping them lets L-BFGS finish in a few passes.
    sample = inputs[:: 1 + len(inputs) // 4000]
    _, sizes, axes = torch.svd_lowrank(sample, q=min(_DAMPED, *sample.shape), niter=1)
    damping = (sizes.clamp(min=sizes[0] / 30).min() / sizes.clamp(min=sizes[0] / 30) - 1)[:, None]

    rounds, count = int(folds.max()) + 2, targets.shape[1]  # The last round holds nothing out.
    training = folds[:, None] != np.arange(rounds)
    shares = torch.from_numpy(weights[:, None] * training / len(inputs)).float().repeat_interleave(count, 1)
    labels = torch.from_numpy(targets).float().repeat(1, rounds)
    free = torch.zeros(inputs.shape[1], rounds * count, requires_grad=True)
    bias = torch.zeros(rounds * count, requires_grad=True)
    search = torch.optim.LBFGS([free, bias], max_iter=_ITERATIONS, line_search_fn="strong_wolfe")

    def coefficients() -> torch.Tensor:
        return 0.3 * (free + axes @ (damping * (axes.T @ free)))

    def loss() -> torch.Tensor:
        search.zero_grad()
        current = coefficients()
        fit = binary_cross_entropy_with_logits(inputs @ current + 3 * bias, labels, shares, reduction="sum")
        total = fit + ridge / 2 * current.square().sum()
        total.backward()
        return total

    search.step(loss)
    with torch.no_grad():
        logits = (inputs @ coefficients() + 3 * bias).numpy().reshape(len(inputs), rounds, count)
        weight = coefficients()[:, -count:] / scale[:, None]
        arrays = {"weight": weight, "bias": 3 * bias[-count:] - mean @ weight, "scale": scale}
    return {name: value.numpy() for name, value in arrays.items()}, logits[~training]
