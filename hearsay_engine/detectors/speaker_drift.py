"""Does the voice stay the same? A change-point search over speaker embeddings."""

import numpy as np

from hearsay_engine.audio import Samples
from hearsay_engine.audio.clip import Clip, Span
from hearsay_engine.audio.source import Source
from hearsay_engine.detectors.availability import optional_weights
from hearsay_engine.detectors.context import Context
from hearsay_engine.detectors.contract import NOTICED, Detector, Finding, Heard, by_channel, moment
from hearsay_engine.report import NEUTRAL
from hearsay_engine.speakers.embedders import WINDOW_S, ecapa, projected, window_starts
from hearsay_engine.wording import counted, listed

SIDE = 8  # Windows compared on each side of a point: about 4 s.
LEAST_SIDE = 2
_MOST_PAIRED = 500  # Pairwise figures come from this many windows at most, evenly spread.

Embedded = tuple[Samples, Samples]  # Each window's start in the clip, and its embedding.


class SpeakerDrift(Detector[Embedded]):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        if need := optional_weights(context.config).get("speaker_drift"):
            self._embed = ecapa(context.weights.optional(*need))
        else:
            model = context.models.load("speaker_drift")
            self._embed = projected(model, context.encoder(model.encoder))
        cosines = context.rules.evidence.drift_cosine
        self._threshold: float = getattr(cosines, context.config.speaker_drift.embedder)

    def measure(self, clip: Clip) -> Embedded:
        starts_s = window_starts(clip.audible_s)
        return starts_s + clip.trimmed_s, unit(self._embed(clip, starts_s))

    def conclude(self, heard: Heard[Embedded], source: Source) -> Finding:
        channels = {channel: _joined(parts) for channel, parts in by_channel(heard).items()}
        features: dict[str, float] = {"windows": sum(len(t) for t, _ in channels.values()), "drift": 0}
        points = [
            (cosine, time_s, channel)
            for channel, (starts_s, embeddings) in channels.items()
            for cosine, time_s in change_points(starts_s, embeddings)
        ]
        longest = max((embeddings for _, embeddings in channels.values()), key=len)
        if len(longest) > 1:
            features |= _pairwise(longest)
        if not points:
            return Finding("Too little speech to compare the voice before and after any point.", features)
        cosine, time_s, channel = min(points)
        features |= {"change_cosine": cosine, "change_s": time_s}
        changes = [point for point in sorted(points) if point[0] < self._threshold]
        if changes:
            times = (f"{moment(t, c, source)} (likeness {value:.2f})" for value, t, c in changes)
            sentence = (
                f"The voice or the recording conditions change at {listed(times, most=3)}; "
                f"one voice usually stays above {self._threshold:g}."
            )
        else:
            sentence = (
                f"No change of voice in {counted(int(features['windows']), 'window')}: before and after "
                f"are least alike at {moment(time_s, channel, source)} (likeness {cosine:.2f})."
            )
        return Finding(sentence, features | {"drift": bool(changes)}, NOTICED if changes else NEUTRAL)


def change_points(starts_s: Samples, embeddings: Samples) -> list[tuple[float, float]]:
    """Each local minimum of the likeness between the speech before and after a point, and its time."""
    count = len(embeddings)
    # Neighbouring windows overlap, so the one across the point is left out of both sides.
    at = np.arange(LEAST_SIDE, count - LEAST_SIDE)
    if not at.size:
        return []
    total = np.r_[np.zeros_like(embeddings[:1]), np.cumsum(embeddings, axis=0)]
    first, last = np.maximum(at - SIDE, 0), np.minimum(at + 1 + SIDE, count)
    cosines = (unit(total[at] - total[first]) * unit(total[last] - total[at + 1])).sum(axis=1)
    # A short side is a noisy sample of its voice, and looks unlike anything; allow for that.
    trust = np.sqrt(_reliability(at - first) * _reliability(last - at - 1))
    likeness = 1 - (1 - cosines) * trust
    return [
        (float(likeness[index]), float(starts_s[at[index]] + WINDOW_S / 2))
        for index in range(len(at))
        if index == (low := max(0, index - SIDE)) + likeness[low : index + SIDE + 1].argmin()
    ]


def unit(vectors: Samples) -> Samples:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12))


def _reliability(windows: np.ndarray) -> np.ndarray:
    return np.asarray(windows / (windows + 2) * (SIDE + 2) / SIDE)


def _joined(parts: list[tuple[Span, Embedded]]) -> Embedded:
    starts_s = np.concatenate([span.start_s + starts for span, (starts, _) in parts])
    return starts_s, np.concatenate([embeddings for _, (_, embeddings) in parts])


def _pairwise(embeddings: Samples) -> dict[str, float]:
    sample = embeddings[:: -(-len(embeddings) // _MOST_PAIRED)]
    cosines = (sample @ sample.T)[np.triu_indices(len(sample), 1)]
    return {
        "cosine_min": float(cosines.min()),
        "cosine_mean": float(cosines.mean()),
        "cosine_sd": float(cosines.std()),
        "adjacent_min": float((embeddings[1:] * embeddings[:-1]).sum(axis=1).min()),
    }
