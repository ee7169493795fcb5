"""Gradient-boosted trees: fitted by LightGBM, and flattened into the arrays that `trees.walk` reads."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearsay_engine.audio import Samples
from hearsay_engine.fitting.folds import Fitted, Folds
from hearsay_engine.fitting.measurements import Arrays
from hearsay_engine.labelled.progress import Track

TREES, LEAVES, ROWS_PER_LEAF = 400, 31, 40


def fit_trees(data: Folds, features: Samples, voter: str, seed: int, track: Track) -> Fitted:
    logits = np.zeros(len(features), np.float32)
    # Its own process: on macOS, LightGBM's OpenMP runtime and torch's crash together.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as apart:
        for fold in track(range(data.count + 1), f"Growing {voter} trees", data.count + 1):
            held = data.folds == fold  # The last round holds nothing out, and is what ships.
            given = features[~held], data.labels[~held], data.weights[~held], features[held], seed
            trees, logits[held] = apart.submit(boost, *given).result()
    real = features[~data.labels & data.clean]
    return Fitted(trees | {"real_mean": real.mean(axis=0), "real_deviation": real.std(axis=0) + 1e-6}, logits)


def boost(
    features: Samples, labels: NDArray[np.bool_], weights: Samples, unseen: Samples, seed: int
) -> tuple[Arrays, Samples]:
    """The trees, and LightGBM's own raw scores for `unseen`."""
    import lightgbm

    settings = {
        "objective": "binary",
        "num_leaves": LEAVES,
        "min_data_in_leaf": max(2, min(ROWS_PER_LEAF, len(features) // 20)),
        "learning_rate": 0.05,
        "feature_fraction": 0.3,
        "lambda_l2": 10,
        # Random thresholds, so that no one value of a feature tips many trees at once.
        "extra_trees": True,
        "seed": seed,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    booster = lightgbm.train(settings, lightgbm.Dataset(features, labels, weight=weights), TREES)
    scores = booster.predict(unseen, raw_score=True) if len(unseen) else np.zeros(0)
    return _flattened(booster.dump_model()), np.asarray(scores, np.float32)


def _flattened(dump: dict[str, Any]) -> Arrays:
    nodes: list[list[float]] = []

    def add(node: dict[str, Any]) -> int:
        index = len(nodes)
        if "leaf_value" in node:
            nodes.append([-1, -1, -1, 0, node["leaf_value"]])
        else:
            nodes.append([node["split_feature"], 0, 0, node["threshold"], node["internal_value"]])
            nodes[index][1:3] = add(node["left_child"]), add(node["right_child"])
        return index

    roots = np.array([add(tree["tree_structure"]) for tree in dump["tree_info"]], np.int32)
    columns = dict(zip(("feature", "left", "right", "threshold", "value"), np.array(nodes).T, strict=True))
    indices = {name: columns[name].astype(np.int32) for name in ("feature", "left", "right")}
    return columns | indices | {"roots": roots}
