"""Learns the projection that tells voices apart, by linear discriminant analysis."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh

from hearsay_engine.audio import Samples
from hearsay_engine.labelled.manifest import REAL
from hearsay_engine.training.features import Row
from hearsay_engine.training.folds import Arrays

DIMENSIONS = 96
LEAST_SPEAKERS = 100
SHRINKAGE = 3.0  # Heavy, because most speakers have only a clip or two.
MOST_PER_SPEAKER = 30  # A speaker with more rows than this weighs no more.


def speaker_of(row: Row) -> tuple[str, str] | None:
    example = row.example
    return (example.source, example.speaker) if example.speaker and example.label == REAL else None


def tap_means(rows: Sequence[Row], taps: Sequence[str]) -> Samples:
    """Pooled states hold a mean, a deviation and a change; pooled units, the first two."""
    parts = {tap: 3 if tap.startswith("state") else 2 for tap in taps}
    means = [np.concatenate([np.split(row.read(tap), n)[0] for tap, n in parts.items()]) for row in rows]
    return np.array(means, np.float32)


def fit_projection(rows: Sequence[Row], taps: Sequence[str]) -> Arrays | None:
    """None with too few speakers. Twins teach it that a crop or a codec is no new voice."""
    rows = [row for row in rows if speaker_of(row)]
    sizes = Counter(map(speaker_of, rows))
    if len(sizes) < LEAST_SPEAKERS:
        return None
    numbers = {speaker: number for number, speaker in enumerate(sizes)}
    who, counts = (np.array([numbers[speaker_of(row)] for row in rows]), np.array(list(sizes.values())))
    means = tap_means(rows, taps)
    centre, scale = means.mean(axis=0), means.std(axis=0) + 1e-4
    scaled = (means - centre) / scale
    voices = np.zeros((len(sizes), scaled.shape[1]), np.float32)
    np.add.at(voices, who, scaled / counts[who, None].astype(np.float32))
    weight = np.minimum(counts, MOST_PER_SPEAKER).astype(np.float32)
    within = _scatter(scaled - voices[who], (weight / counts.astype(np.float32))[who])
    within += SHRINKAGE * within.diagonal().mean() * np.eye(len(within), dtype=np.float32)
    kept = [max(0, len(within) - DIMENSIONS), len(within) - 1]
    _, axes = eigh(_scatter(voices, weight), within, subset_by_index=kept)
    return {"mean": centre, "projection": (axes / scale[:, None]).astype(np.float32)}


def _scatter(vectors: Samples, weights: Samples) -> Samples:
    weighted = vectors * np.sqrt(weights / weights.sum())[:, None]
    return np.asarray(weighted.T @ weighted)
