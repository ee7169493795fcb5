"""A voter that puts named features through boosted trees, and says which of them moved it."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from hearsay_engine.acoustics import Measures
from hearsay_engine.audio import Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.source import Source
from hearsay_engine.detectors.ballot import Vote
from hearsay_engine.detectors.context import Context
from hearsay_engine.detectors.contract import Heard
from hearsay_engine.detectors.voter import Voter
from hearsay_engine.models.trees import walk
from hearsay_engine.wording import listed

if TYPE_CHECKING:
    from hearsay_engine.fitting.bench import Bench
    from hearsay_engine.fitting.folds import Fitted, Folds


@dataclass(frozen=True)
class Reading:
    values: Samples
    moved: Samples


class TreeVoter(Voter[Reading]):
    features: ClassVar[staticmethod[[Clip], Measures]]

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._names: list[str] = self.model.card["features"]
        self._words: dict[str, str] = {}

    @classmethod
    def fit(cls, data: Folds, bench: Bench) -> Fitted:
        from hearsay_engine.fitting.boosting import fit_trees

        names, values = bench.measurements.named(data.rows, cls.features)
        card = {"method": "LightGBM trees on named features, flattened into arrays.", "features": names}
        return replace(fit_trees(data, values, cls.name, bench.seed, bench.track), card=card)

    def vote(self, clip: Clip) -> tuple[float, Reading]:
        measures = self.features(clip)
        self._words = measures.words  # The same for every clip.
        values = measures.vector(self._names)
        logit, moved = walk(self.model.arrays, values)
        return logit, Reading(values, moved)

    def explain(self, deciding: Heard[Vote[Reading]], source: Source) -> tuple[str, dict[str, float]]:
        values = np.mean([vote.detail.values for _, vote in deciding], axis=0)
        moved = np.mean([vote.detail.moved for _, vote in deciding], axis=0)
        deviations = (values - self.model.arrays["real_mean"]) / self.model.arrays["real_deviation"]
        words = [self._words[name] for name in self._names]
        reasons = (
            f"{words[index]} ({abs(deviations[index]):.1f} SD "
            f"{'above' if deviations[index] > 0 else 'below'} real speech, "
            f"towards {'synthetic' if moved[index] > 0 else 'real'})"
            for index in np.argsort(-np.abs(moved))[:3]
        )
        features = dict(zip(self._names, values.tolist(), strict=True))
        return f"what moved it most: {listed(reasons)}", features
