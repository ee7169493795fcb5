"""Fits one logistic regression for each tap of the encoder, for all folds at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import binary_cross_entropy_with_logits

from hearsay_engine.labelled.progress import Track
from hearsay_engine.training.features import stacked
from hearsay_engine.training.folds import Arrays, Fitted, Folds

RIDGE = 0.03  # For each unit of row weight, so that the fit is as smooth for any amount of data.
_ITERATIONS = 30
_DAMPED = 96


def fit_probe(data: Folds, taps: Sequence[str], track: Track) -> Fitted:
    """The model that ships is the mean of the folds' models, which is itself linear."""
    arrays: Arrays = {}
    logits = []
    for tap in track(taps, "Fitting the probe", len(taps)):
        fitted = fit_linear(stacked(data.rows, tap), data)
        arrays |= {f"{tap}.{name}": array for name, array in fitted.arrays.items()}
        logits.append(fitted.out_of_fold)
    return Fitted(arrays, np.mean(logits, axis=0))


def fit_linear(features: NDArray[Any], data: Folds, ridge: float = RIDGE) -> Fitted:
    torch.manual_seed(0)
    inputs = torch.from_numpy(features).float()
    mean = inputs.mean(0)
    inputs -= mean
    scale = torch.linalg.vector_norm(inputs, dim=0) / len(inputs) ** 0.5 + 1e-4
    inputs /= scale
    # A few directions hold most of the variance. Damping them lets L-BFGS finish in a few passes.
    sample = inputs[:: 1 + len(inputs) // 4000]
    _, sizes, axes = torch.svd_lowrank(sample, q=min(_DAMPED, *sample.shape), niter=1)
    damping = (sizes.clamp(min=sizes[0] / 30).min() / sizes.clamp(min=sizes[0] / 30) - 1)[:, None]

    training = data.folds[:, None] != np.arange(data.count)
    weights = torch.from_numpy(data.weights[:, None] * training / len(inputs))
    labels = torch.from_numpy(data.labels).float()[:, None].expand(-1, data.count)
    free = torch.zeros(inputs.shape[1], data.count, requires_grad=True)
    bias = torch.zeros(data.count, requires_grad=True)
    search = torch.optim.LBFGS([free, bias], max_iter=_ITERATIONS, line_search_fn="strong_wolfe")

    def coefficients() -> torch.Tensor:
        return 0.3 * (free + axes @ (damping * (axes.T @ free)))

    def loss() -> torch.Tensor:
        search.zero_grad()
        current = coefficients()
        fit = binary_cross_entropy_with_logits(inputs @ current + bias, labels, weights, reduction="sum")
        total = fit + ridge / 2 * current.square().sum()
        total.backward()
        return total

    search.step(loss)
    with torch.no_grad():
        logits = (inputs @ coefficients() + bias).numpy()
        weight = coefficients().mean(1) / scale
        arrays = {"weight": weight, "bias": (bias.mean() - mean @ weight)[None], "scale": scale}
    return Fitted({name: value.numpy() for name, value in arrays.items()}, logits[~training])
