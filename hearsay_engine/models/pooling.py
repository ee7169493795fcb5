"""Turns the encoder's frames into what the probe, the head and the gate read."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from hearsay_engine.audio import Samples

Taps = Mapping[str, Samples]

STEP_FRAMES = 3  # The head reads 60 ms steps.
STEP_S = 0.02 * STEP_FRAMES
STEP_SCALE = 24.0  # Steps are kept as int8, so that a whole training set fits in memory.


def pool(name: str, frames: Samples) -> NDArray[np.float16]:
    """A tap's mean and deviation over time; for a hidden state, also its mean absolute change."""
    mean = frames.mean(axis=0)
    variance = np.einsum("tc,tc->c", frames, frames) / len(frames) - mean**2
    parts = [mean, np.sqrt(variance.clip(min=0))]
    if name.startswith("state"):
        parts.append(np.abs(np.diff(frames, axis=0)).mean(axis=0))
    return np.concatenate(parts).astype(np.float16)


def steps(frames: Samples) -> NDArray[np.int8]:
    """One hidden state averaged over short steps, each scaled to unit variance."""
    whole = len(frames) // STEP_FRAMES
    means = frames[: whole * STEP_FRAMES].reshape(whole, STEP_FRAMES, -1).mean(axis=1)
    means -= means.mean(axis=1, keepdims=True)
    means *= STEP_SCALE / (means.std(axis=1, keepdims=True) + 1e-6)
    return np.asarray(means.round().clip(-127, 127), dtype=np.int8)
