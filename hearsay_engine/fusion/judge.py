"""Turns votes on windows into a probability for the recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, takewhile

import numpy as np

from hearsay_engine.audio.clip import Span
from hearsay_engine.errors import ModelError
from hearsay_engine.fusion.calibration import Calibration, Logits
from hearsay_engine.fusion.cascade import Hurdles
from hearsay_engine.fusion.defaults import judged_score
from hearsay_engine.fusion.expectation import Expectation, Neighbours
from hearsay_engine.fusion.logistic import Floats, logit, sigmoid
from hearsay_engine.fusion.runs import (
    MOST_STRETCHES,
    Indices,
    SearchCost,
    ranked_runs,
    speakers_runs,
    unbroken,
)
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
    suspected: Indices  # Their windows.
    speakers: dict[int, float]  # Each one's probability. The most suspect has the recording's.

    def where(self, channel_names: Sequence[str]) -> str:
        """'0:12 to 0:20 on the left channel', or '' when nothing is suspect."""
        return listed(
            (
                f"{clock(span.start_s)} to {clock(span.end_s)}{on_channel(channel_names, span.channel)}"
                for span in self.suspects
            ),
            most=4,
        )


def flag_ratio(rules: Rules) -> float:
    return logit(rules.triage.flag_above) - logit(rules.fusion.prior)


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
        self.hurdles = Hurdles.read(card["cascade"]) if "cascade" in card and rules.fusion.cascade else None
        self._prior = logit(rules.fusion.prior)
        self._review = logit(rules.triage.review_above) - self._prior
        self._flag = flag_ratio(rules)
        self._maps: dict[tuple[str, ...], Calibration] = {}

    def calibration(self, voters: Sequence[str]) -> Calibration:
        """Each subset of voters has its own map, so that any of them gives a true probability."""
        if (key := tuple(voters)) not in self._maps:
            self._maps[key] = Calibration(self.model.arrays, voters, self._blend)
        return self._maps[key]

    def ratios(self, logits: Logits, conditions: Floats) -> Floats:
        """Each window's log-likelihood ratio for synthesis."""
        return self.calibration(list(logits))(logits, conditions)

    def expect(self, voters: Sequence[str], conditions: Floats, run: Sequence[Span] = ()) -> Expectation:
        """How these voters did, out of fold, in such conditions: on single windows, or on a run so long."""
        ratios = self.calibration(voters).out_of_fold
        gain = float(self._cost.gain(sum(span.length_s for span in run), max(1, len(run))))
        return self._neighbours.expect(conditions, ratios, self._flag, self._review, gain)

    @cached_property
    def _neighbours(self) -> Neighbours:
        return Neighbours(*(self.model.arrays[key] for key in ("conditions", "label", "weight")))

    def judge(self, spans: Sequence[Span], ratios: Floats, owners: Indices | None = None) -> Judgement:
        """`owners` gives each window's speaker, from 1, or is 0 throughout."""
        owners = np.zeros(len(spans), np.intp) if owners is None else owners
        runs = ranked_runs(spans, ratios, self._cost)
        best = first = next(runs)
        by_speaker = {int(owners[0]): best[0]}
        if len(set(owners.tolist())) > 1:
            own = speakers_runs(spans, ratios, owners, self._cost)
            leader = max(own, key=lambda speaker: own[speaker][0])
            # One of n speakers is synthetic: the odds are the mean of theirs, so more voices flag no more.
            best = max(first, (own[leader][0] - float(np.log(len(own))), own[leader][1]), key=lambda r: r[0])
            by_speaker = {speaker: min(ratio, best[0]) for speaker, (ratio, _) in own.items()}
            by_speaker[leader] = best[0]
        # Only stretches that would earn the recording's verdict by themselves are named with it.
        bar = self._flag if best[0] > self._flag else self._review
        notable = list(islice(takewhile(lambda run: run[0] > bar, chain([first], runs)), MOST_STRETCHES))
        if best is not first and best[0] > bar:  # Or that earn it together, being one speaker's.
            turns = sorted(unbroken(spans, best[1]), key=lambda turn: -ratios[turn].sum())
            named = {window for _, run in notable for window in run.tolist()}
            notable += [(best[0], t) for t in turns if ratios[t].max() > 0 and named.isdisjoint(t.tolist())]
        suspects = [
            Stretch(
                round(spans[run[0]].start_s, 2),
                round(spans[run[-1]].end_s, 2),
                spans[run[0]].channel,
                int(np.bincount(owners[run], ratios[run].clip(min=1e-6)).argmax()) or None,
                judged_score(self._probability(ratio)),
            )
            for ratio, run in notable[:MOST_STRETCHES]
        ]
        return Judgement(
            best[0],
            self._probability(best[0]),
            sigmoid(np.asarray(ratios) + self._prior),
            best[1],
            sorted(suspects, key=lambda span: span.start_s),
            np.sort(np.concatenate([best[1][:0], *(run for _, run in notable)])),
            {speaker: self._probability(ratio) for speaker, ratio in by_speaker.items() if speaker},
        )

    def paid(self, window: Span, searched: Sequence[Span]) -> float:
        """What one window's ratio loses for having been found among `searched`."""
        return float(self._cost.paid(window.length_s, sum(span.length_s for span in searched)))

    def _probability(self, ratio: float) -> float:
        return float(sigmoid(ratio + self._prior))
