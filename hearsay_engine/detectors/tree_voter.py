"""A voter that puts named features through boosted trees, and says which of them moved it."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from hearsay_engine.acoustics import Measures
from hearsay_engine.audio import Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.source import Source
from hearsay_engine.detectors.context import Context
from hearsay_engine.detectors.contract import Heard
from hearsay_engine.detectors.voter import Vote, Voter
from hearsay_engine.models.trees import walk
from hearsay_engine.wording import listed


@dataclass(frozen=True)
class Reading:
    values: Samples
    moved: Samples


class TreeVoter(Voter[Reading]):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._words: dict[str, str] = {}

    @abstractmethod
    def features(self, clip: Clip) -> Measures:
        """What the trees were trained on."""

    def vote(self, clip: Clip) -> tuple[float, Reading]:
        measures = self.features(clip)
        self._words = measures.words  # The same for every clip.
        values = measures.vector()
        logit, moved = walk(self.model.arrays, values)
        return logit, Reading(values, moved)

    def explain(self, deciding: Heard[Vote[Reading]], source: Source) -> tuple[str, dict[str, float]]:
        values = np.mean([vote.detail.values for _, vote in deciding], axis=0)
        moved = np.mean([vote.detail.moved for _, vote in deciding], axis=0)
        deviations = (values - self.model.arrays["real_mean"]) / self.model.arrays["real_deviation"]
        words = list(self._words.values())
        reasons = (
            f"{words[index]} ({abs(deviations[index]):.1f} SD "
            f"{'above' if deviations[index] > 0 else 'below'} real speech, "
            f"towards {'synthetic' if moved[index] > 0 else 'real'})"
            for index in np.argsort(-np.abs(moved))[:3]
        )
        features = dict(zip(self._words, values.tolist(), strict=True))
        return f"what moved it most: {listed(reasons)}", features
