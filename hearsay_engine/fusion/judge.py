"""Turns votes on windows into a probability for the recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, takewhile

import numpy as np

from hearsay_engine.audio.clip import Span
from hearsay_engine.errors import ModelError
from hearsay_engine.fusion.calibration import Calibration, Logits
from hearsay_engine.fusion.defaults import judged_score
from hearsay_engine.fusion.expectation import Expectation, Neighbours
from hearsay_engine.fusion.logistic import Floats, logit, sigmoid
from hearsay_engine.fusion.runs import MOST_STRETCHES, Indices, SearchCost, ranked_runs
from hearsay_engine.models.cards import CALIBRATION, Models
from hearsay_engine.report import Stretch
from hearsay_engine.settings.rules import Blend, Rules
from hearsay_engine.wording import clock, listed, on_channel


@dataclass(frozen=True)
class Judgement:
    ratio: float  # The natural logarithm of the recording's likelihood ratio.
    probability: float
    window_probabilities: Floats
    deciding: Indices  # The windows whose run gave the probability.
    suspects: list[Stretch]  # In order of time.

    def where(self, channel_names: Sequence[str]) -> str:
        """'0:12 to 0:20 on the left channel', or '' when nothing is suspect."""
        return listed(
            (
                f"{clock(span.start_s)} to {clock(span.end_s)}{on_channel(channel_names, span.channel)}"
                for span in self.suspects
            ),
            most=4,
        )


class Fusion:
    def __init__(self, models: Models, rules: Rules) -> None:
        self.model = models.load(CALIBRATION)
        card = self.model.card
        for name, sha256 in card["voters"].items():
            if models.cards.get(name, {}).get("sha256") != sha256:
                raise ModelError(
                    f"{models.files.get(name, name)} was not trained with {models.files[CALIBRATION]}. "
                    "Keep the files that `hearsay train` writes together, or train again."
                )
        chosen = rules.fusion.blend
        self.blend_name = card["best_blend"] if chosen == "best" else chosen
        self._blend = Blend(**card["blend"]) if chosen == "best" else rules.fusion.blends[chosen]
        self._cost = SearchCost(**card["search_cost"])
        self._prior = logit(rules.fusion.prior)
        self._review = logit(rules.triage.review_above) - self._prior
        self._flag = logit(rules.triage.flag_above) - self._prior
        self._maps: dict[tuple[str, ...], Calibration] = {}

    def calibration(self, voters: Sequence[str]) -> Calibration:
        """Each subset of voters has its own map, so that any of them gives a true probability."""
        if (key := tuple(voters)) not in self._maps:
            self._maps[key] = Calibration(self.model.arrays, voters, self._blend)
        return self._maps[key]

    def ratios(self, logits: Logits, conditions: Floats) -> Floats:
        """Each window's log-likelihood ratio for synthesis."""
        return self.calibration(list(logits))(logits, conditions)

    def expect(self, voters: Sequence[str], conditions: Floats) -> Expectation:
        """How these voters did, out of fold, on single windows in such conditions."""
        ratios = self.calibration(voters).out_of_fold
        return self._neighbours.expect(conditions, ratios, self._flag, self._review)

    @cached_property
    def _neighbours(self) -> Neighbours:
        return Neighbours(*(self.model.arrays[key] for key in ("conditions", "label", "weight")))

    def judge(self, spans: Sequence[Span], ratios: Floats) -> Judgement:
        runs = ranked_runs(spans, ratios, self._cost)
        best = next(runs)
        # Only stretches that would earn the recording's verdict by themselves are named with it.
        bar = self._flag if best[0] > self._flag else self._review
        notable = islice(takewhile(lambda run: run[0] > bar, chain([best], runs)), MOST_STRETCHES)
        suspects = [
            Stretch(
                round(spans[run[0]].start_s, 2),
                round(spans[run[-1]].end_s, 2),
                spans[run[0]].channel,
                None,
                judged_score(float(sigmoid(ratio + self._prior))),
            )
            for ratio, run in notable
        ]
        return Judgement(
            best[0],
            float(sigmoid(best[0] + self._prior)),
            sigmoid(np.asarray(ratios) + self._prior),
            best[1],
            sorted(suspects, key=lambda span: span.start_s),
        )
