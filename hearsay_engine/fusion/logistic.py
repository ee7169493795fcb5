"""Small logistic regressions by Newton's method, quick enough to fit while a model loads."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]


def sigmoid(log_odds: ArrayLike) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(np.asarray(log_odds) / 2))


def logit(probability: float) -> float:
    bounded = min(max(probability, 1e-9), 1 - 1e-9)
    return float(np.log(bounded / (1 - bounded)))


def fit_logistic(
    columns: Floats, labels: Floats, weights: Floats, ridge: ArrayLike = 1.0, offset: Floats | float = 0
) -> Floats:
    """Coefficients for `columns`, shaped (rows, k), under a Gaussian prior of precision `ridge`."""
    penalty = np.eye(columns.shape[1]) * np.asarray(ridge)
    coefficients = np.zeros(columns.shape[1])
    for _ in range(50):
        predicted = sigmoid(columns @ coefficients.astype(columns.dtype) + offset)
        gradient = (weights * (predicted - labels)) @ columns + penalty @ coefficients
        curvature = (columns.T * (weights * predicted * (1 - predicted))) @ columns + penalty
        step = np.linalg.solve(curvature, gradient)
        # A full step overshoots when the offset already saturates some rows.
        coefficients -= step / max(1.0, float(np.abs(columns @ step.astype(columns.dtype)).mean()) / 2)
        if np.abs(step).max() < 1e-3:
            break
    return coefficients
