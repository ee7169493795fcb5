"""Learns the projection that tells voices apart, by linear discriminant analysis."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
from scipy.linalg import eigh

from hearsay_engine.audio import Samples
from hearsay_engine.fitting.bench import Bench
from hearsay_engine.fitting.measurements import Encoded
from hearsay_engine.fitting.rows import Row
from hearsay_engine.labelled.manifest import REAL
from hearsay_engine.models.cards import Model

DIMENSIONS = 96
LAST_LAYER = 3
LEAST_SPEAKERS = 100
SHRINKAGE = 3.0  # Heavy, because most speakers have only a clip or two.
MOST_PER_SPEAKER = 30  # A speaker with more rows than this weighs no more.


def speaker_of(row: Row) -> tuple[str, str] | None:
    example = row.example
    return (example.source, example.speaker) if example.speaker and example.label == REAL else None


def tap_means(encoded: Encoded, taps: Sequence[str]) -> Samples:
    """A pooled state holds a mean, a deviation and a change."""
    return np.concatenate([np.split(encoded.pooled(tap), 3, axis=1)[0] for tap in taps], 1, dtype=np.float32)


def fit_projection(rows: Sequence[Row], bench: Bench) -> Model | None:
    """None with too few speakers. Twins teach it that a crop or a codec is no new voice."""
    rows = [row for row in rows if speaker_of(row)]
    sizes = Counter(map(speaker_of, rows))
    if len(sizes) < LEAST_SPEAKERS:
        return None
    numbers = {speaker: number for number, speaker in enumerate(sizes)}
    who, counts = (np.array([numbers[speaker_of(row)] for row in rows]), np.array(list(sizes.values())))
    taps = [f"state_{n}" for n in range(min(bench.encoder.layers, LAST_LAYER) + 1)]
    means = tap_means(bench.encoded(rows), taps)
    centre, scale = means.mean(axis=0), means.std(axis=0) + 1e-4
    scaled = (means - centre) / scale
    voices = np.zeros((len(sizes), scaled.shape[1]), np.float32)
    np.add.at(voices, who, scaled / counts[who, None].astype(np.float32))
    weight = np.minimum(counts, MOST_PER_SPEAKER).astype(np.float32)
    within = _scatter(scaled - voices[who], (weight / counts.astype(np.float32))[who])
    within += SHRINKAGE * within.diagonal().mean() * np.eye(len(within), dtype=np.float32)
    kept = [max(0, len(within) - DIMENSIONS), len(within) - 1]
    _, axes = eigh(_scatter(voices, weight), within, subset_by_index=kept)
    card = {
        "method": "Linear discriminant analysis of mean states, over real speakers.",
        "encoders": [asdict(bench.encoder)],
        "taps": taps,
    }
    return Model({"mean": centre, "projection": (axes / scale[:, None]).astype(np.float32)}, card)


def _scatter(vectors: Samples, weights: Samples) -> Samples:
    weighted = vectors * np.sqrt(weights / weights.sum())[:, None]
    return np.asarray(weighted.T @ weighted)
