"""Does the voice stay the same? A change-point search over speaker embeddings."""

import numpy as np

from hearsay_engine.audio import Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.source import Source
from hearsay_engine.detectors.availability import optional_weights
from hearsay_engine.detectors.context import Context
from hearsay_engine.detectors.contract import NOTICED, Detector, Finding, Heard, by_channel, moment
from hearsay_engine.report import NEUTRAL
from hearsay_engine.speakers.embedders import Embedded, builtin, ecapa
from hearsay_engine.speakers.voiceprints import MODEL, NOISE_S, unit
from hearsay_engine.wording import counted, listed

SIDE = 5  # Phrases compared on each side of a point: about 5 s.
LEAST_SIDE_S = 1.5
FULL_SIDE_S = 5.0
_MOST_PAIRED = 500  # Pairwise figures come from this many phrases at most, evenly spread.


class SpeakerDrift(Detector[Embedded]):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        if need := optional_weights(context.config).get("speaker_drift"):
            self._embed = ecapa(context.weights.optional(*need))
        else:
            self._embed = builtin(context.models.load(MODEL))
        cosines = context.rules.evidence.drift_cosine
        self._threshold: float = getattr(cosines, context.config.speaker_drift.embedder)

    def measure(self, clip: Clip) -> Embedded:
        return Embedded.of(clip, self._embed)

    def conclude(self, heard: Heard[Embedded], source: Source) -> Finding:
        channels = {
            channel: Embedded.joined([(span.start_s, part) for span, part in parts])
            for channel, parts in by_channel(heard).items()
        }
        features: dict[str, float] = {
            "windows": sum(len(own.seconds) for own in channels.values()),
            "drift": 0,
        }
        points = [
            (cosine, time_s, channel)
            for channel, own in channels.items()
            for cosine, time_s in change_points(own)
        ]
        longest = max((own.vectors for own in channels.values()), key=len)
        if len(longest) > 1:
            features |= _pairwise(longest)
        if not points:
            return Finding("Too little speech to compare the voice before and after any point.", features)
        cosine, time_s, channel = min(points)
        features |= {"change_cosine": cosine, "change_s": time_s}
        changes = [point for point in sorted(points) if point[0] < self._threshold]
        if changes:
            times = (f"{moment(t, c, source)} (cosine {value:.2f})" for value, t, c in changes)
            sentence = (
                f"The voice or the recording conditions change at {listed(times, most=3)}; "
                f"one voice usually stays above {self._threshold:g}."
            )
        else:
            sentence = (
                f"No change of voice in {counted(int(features['windows']), 'phrase')}: before and after "
                f"are least alike at {moment(time_s, channel, source)} (cosine {cosine:.2f})."
            )
        return Finding(sentence, features | {"drift": bool(changes)}, NOTICED if changes else NEUTRAL)


def change_points(heard: Embedded) -> list[tuple[float, float]]:
    """Each local minimum of the cosine between the speech before and after a point, and its time."""
    count = len(heard.seconds)
    total = np.cumsum(np.r_[np.zeros_like(heard.vectors[:1]), heard.weighted], axis=0)
    clock_s, at = np.r_[0, np.cumsum(heard.seconds)], np.arange(1, count)
    at = at[(clock_s[at] >= LEAST_SIDE_S) & (clock_s[-1] - clock_s[at] >= LEAST_SIDE_S)]
    first, last = np.maximum(at - SIDE, 0), np.minimum(at + SIDE, count)
    cosines = (unit(total[at] - total[first]) * unit(total[last] - total[at])).sum(axis=1)
    # A short side is a noisy sample of its voice, and looks unlike anything; allow for that.
    trust = np.sqrt(_reliability(clock_s[at] - clock_s[first]) * _reliability(clock_s[last] - clock_s[at]))
    alike = 1 - (1 - cosines) * trust
    return [
        (float(alike[index]), float(heard.ends_s[at[index] - 1] + heard.starts_s[at[index]]) / 2)
        for index in range(len(at))
        if index == (low := max(0, index - SIDE)) + alike[low : index + SIDE + 1].argmin()
    ]


def _reliability(seconds: Samples) -> Samples:
    heard = seconds.clip(max=FULL_SIDE_S)
    return np.asarray(heard / (heard + NOISE_S) * (FULL_SIDE_S + NOISE_S) / FULL_SIDE_S)


def _pairwise(embeddings: Samples) -> dict[str, float]:
    sample = embeddings[:: -(-len(embeddings) // _MOST_PAIRED)]
    cosines = (sample @ sample.T)[np.triu_indices(len(sample), 1)]
    return {
        "cosine_min": float(cosines.min()),
        "cosine_mean": float(cosines.mean()),
        "cosine_sd": float(cosines.std()),
        "adjacent_min": float((embeddings[1:] * embeddings[:-1]).sum(axis=1).min()),
    }
