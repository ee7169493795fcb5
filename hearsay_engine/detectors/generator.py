"""Which known generator the suspect speech is most like, if any."""

import numpy as np

from hearsay_engine.acoustics.fine_structure import fine_structure
from hearsay_engine.audio import Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.source import Source
from hearsay_engine.detectors.context import Context
from hearsay_engine.detectors.contract import Detector, Finding, Heard
from hearsay_engine.fusion.logistic import sigmoid
from hearsay_engine.models.generators import clues, nearest, unit
from hearsay_engine.registry import GENERATOR
from hearsay_engine.report import Generator


class GeneratorNamer(Detector[Samples]):
    hears = "doubted"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.model = context.trained(GENERATOR)
        self._encoder = context.encoder(self.model.encoder)
        self._projection = self.model.widened["projection"]

    def measure(self, clip: Clip) -> Samples:
        card = self.model.card
        pooled = list(self._encoder.pooled(clip, card["taps"]).values())
        given = clues(pooled, fine_structure(clip).vector(card["combs"]))
        return unit((given - self.model.arrays["mean"]) @ self._projection)

    def conclude(self, heard: Heard[Samples], source: Source) -> Finding:
        count = int(self.model.arrays["nameable"].sum())
        return Finding(f"Flagged speech is compared with {count} generators, and named after a close one.")

    def named(self, suspect: Heard[Samples]) -> Generator | None:
        if not suspect:  # Only a second opinion with a vote can flag settled windows.
            return None
        arrays = self.model.arrays
        index, terms = nearest(arrays, np.array([place for _, place in suspect]))
        confidence = float(sigmoid(terms @ arrays["confidence"] + arrays["offsets"][index]))
        if confidence < self.context.rules.evidence.generator_confidence:
            return None
        return Generator(self.model.card["names"][index], round(min(confidence, 0.99), 2))
