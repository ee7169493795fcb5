"""A speaker's voiceprint, how it is packed, and how alike two are."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hearsay_engine.audio import Samples
from hearsay_engine.models.cards import Models
from hearsay_engine.settings.config import Config

MODEL = "speakers"
MOST_LIKENESS = 4.0  # There were too few trials to vouch for odds beyond 10,000 to 1.
CALIBRATED_S = (1.0, 15.0)  # More speech than this counts for no more.
NOISE_S = 2.5  # With this much speech, half of an embedding is noise.
_MAKER_BYTES = 4
_ECAPA_WEIGHTS = (-2.5, 10.0, 0.0, 0.0)  # Not fitted: even odds at SpeechBrain's threshold of 0.25.


def unit(vectors: Samples) -> Samples:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6))


def terms(cosines: Samples, seconds: Samples, other_seconds: Samples) -> list[Samples]:
    """What a likeness is linear in. A short sample is a noisy one, and looks less like its own speaker."""
    noise = seconds.clip(*CALIBRATED_S) ** -0.5 + other_seconds.clip(*CALIBRATED_S) ** -0.5
    return [np.ones_like(cosines), cosines, noise, cosines * noise]


@dataclass(frozen=True)
class Scale:
    """Of one embedder. Voiceprints start with its `maker`, since those of two cannot be compared."""

    maker: bytes
    weights: Sequence[float]
    calibrated: bool

    @classmethod
    def of(cls, config: Config, models: Models | None = None) -> Scale:
        if config.speaker_drift.embedder == "ecapa":
            return cls(b"ecap", _ECAPA_WEIGHTS, calibrated=False)
        card = (models or Models(config.models_dir)).cards[MODEL]
        return cls(bytes.fromhex(card["sha256"])[:_MAKER_BYTES], card["likeness"], calibrated=True)

    def pack(self, vector: Samples, seconds: float) -> bytes:
        whole = (vector * (127 / max(np.abs(vector).max(), 1e-9))).round().astype(np.int8)
        return self.maker + struct.pack("<f", seconds) + bytes(whole.data)

    def fits(self, voiceprint: bytes) -> bool:
        return voiceprint.startswith(self.maker)

    def merged(self, voiceprints: Sequence[bytes]) -> bytes:
        """One voiceprint from several of one speaker."""
        vectors, seconds = _unpacked(voiceprints)
        return self.pack(seconds.clip(*CALIBRATED_S) @ vectors, float(seconds.sum()))

    def likeness(self, some: Sequence[bytes], others: Sequence[bytes]) -> Samples:
        """The base-10 logarithm of the likelihood ratio for one speaker, shaped (some, others).

        It is not yet `bounded`, so that it ranks even the closest.
        """
        (vectors, seconds), (other_vectors, other_seconds) = _unpacked(some), _unpacked(others)
        found = terms(vectors @ other_vectors.T, seconds[:, None], other_seconds)
        return np.asarray(sum(weight * term for weight, term in zip(self.weights, found, strict=True)))


def among(bar: float, voices: int) -> float:
    """A higher bar for a match with any of many, of whom some will be alike by chance."""
    return bar + float(np.log10(voices)) / 4


def bounded(likeness: float) -> float:
    return round(min(max(float(likeness), -MOST_LIKENESS), MOST_LIKENESS), 2)


def _unpacked(voiceprints: Sequence[bytes]) -> tuple[Samples, Samples]:
    width = len(voiceprints[0]) - _MAKER_BYTES - 4
    layout = np.dtype([("maker", "V", _MAKER_BYTES), ("seconds", "<f4"), ("vector", "i1", (width,))])
    records: NDArray[np.void] = np.frombuffer(b"".join(voiceprints), layout)
    vectors = records["vector"].astype(np.float32)
    vectors /= np.sqrt(np.einsum("pw,pw->p", vectors, vectors))[:, None] + 1e-6
    return vectors, records["seconds"]
