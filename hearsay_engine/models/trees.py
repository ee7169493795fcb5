"""Gradient-boosted trees evaluated in numpy, so that scoring never imports LightGBM."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearsay_engine.audio import Samples


def walk(trees: Mapping[str, NDArray[Any]], features: Samples) -> tuple[float, Samples]:
    """The raw score, and how far each feature moved it from `baseline(trees)`.

    All trees' nodes share flat arrays. A leaf has feature -1.
    """
    nodes = trees["roots"]
    score = baseline(trees)
    moved = np.zeros(len(features))
    while (nodes := nodes[trees["feature"].take(nodes) >= 0].astype(np.intp)).size:
        asked = trees["feature"][nodes]
        left = features.take(asked) <= trees["threshold"][nodes]
        children = np.where(left, trees["left"][nodes], trees["right"][nodes])
        moved += np.bincount(asked, trees["value"].take(children) - trees["value"][nodes], len(moved))
        nodes = children
    return score + float(moved.sum()), moved.astype(np.float32)


def baseline(trees: Mapping[str, NDArray[Any]]) -> float:
    return float(trees["value"][trees["roots"]].sum())
