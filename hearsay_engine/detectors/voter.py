"""What the voting detectors share: a logit for each clip, and a calibrated score of their own."""

import math
from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.source import Source
from hearsay_engine.detectors.ballot import Ballot, Vote
from hearsay_engine.detectors.context import Context
from hearsay_engine.detectors.contract import Detector, Finding, Heard
from hearsay_engine.errors import InvalidResultError
from hearsay_engine.wording import percent

if TYPE_CHECKING:
    from hearsay_engine.fitting.bench import Bench
    from hearsay_engine.fitting.folds import Fitted, Folds


class Voter[D](Detector[Vote[D]]):
    name: ClassVar[str]
    subject: ClassVar[str]  # How its sentence begins.

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.model = context.trained(self.name)

    @classmethod
    @abstractmethod
    def fit(cls, data: Folds, bench: Bench) -> Fitted:
        """Its model, for `hearsay train`. It imports its method here, so that scoring never does."""

    @abstractmethod
    def vote(self, clip: Clip) -> tuple[float, D]:
        """The logit for synthesis, and whatever `explain` will need."""

    @abstractmethod
    def explain(self, deciding: Heard[Vote[D]], source: Source) -> tuple[str, dict[str, float]]:
        """The end of the sentence, and features, from the windows that decided the score."""

    def measure(self, clip: Clip) -> Vote[D]:
        logit, detail = self.vote(clip)
        if not math.isfinite(logit):
            raise InvalidResultError(f"its logit is {logit}")
        return Vote(logit, self.context.conditions(clip), detail)

    def conclude(self, heard: Heard[Vote[D]], source: Source) -> Finding:
        spans = [span for span, _ in heard]
        judgement = self.context.fusion.judge(spans, Ballot(self.context, {self.name: heard}, spans).ratios)
        deciding = [heard[index] for index in judgement.deciding]
        reason, features = self.explain(deciding, source)
        where = judgement.where(source.channel_names) if len(heard) > 1 else ""
        return Finding(
            f"{self.subject} the chance of synthesis at {percent(judgement.probability)}"
            f"{where and f', suspecting {where}'}; {reason}.",
            {
                "logit": float(np.mean([vote.logit for _, vote in deciding])),
                "windows": len(heard),
                **features,
            },
            judgement.probability,
        )
