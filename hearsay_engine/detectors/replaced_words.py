"""A word or two of synthesis in a real sentence, which is too short to move the voters."""

from dataclasses import dataclass

from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.source import Source
from hearsay_engine.detectors.context import Context
from hearsay_engine.detectors.contract import Detector, Finding, Heard, moment
from hearsay_engine.fusion.logistic import logit, sigmoid
from hearsay_engine.models.pooling import STEP_S
from hearsay_engine.models.word_heads import WordFinder, suspect_word
from hearsay_engine.registry import REPLACED_WORDS
from hearsay_engine.wording import clock, percent


@dataclass(frozen=True)
class Replacement:
    """A window's most suspect words, timed from its start."""

    ratio: float
    start_s: float
    end_s: float


class ReplacedWords(Detector[Replacement]):
    hears = "unsettled"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        model = context.trained(REPLACED_WORDS)
        self._card, self._words = model.card, WordFinder(model, context.encoder)

    def measure(self, clip: Clip) -> Replacement:
        card, word = self._card, suspect_word(self._words.logits(clip))
        start_s, end_s = (clip.trimmed_s + step * STEP_S for step in (word.first, word.last))
        return Replacement(card["offset"] + card["slope"] * word.strength, start_s, end_s)

    def conclude(self, heard: Heard[Replacement], source: Source) -> Finding:
        span, best = max(heard, key=lambda item: item[1].ratio)
        # It pays for having searched every window, as the voters do.
        ratio = best.ratio - self.context.fusion.paid(span, [each for each, _ in heard])
        if ratio <= 0:
            return Finding(
                "No word stands out from its sentence as synthetic. Most replaced words are missed."
            )
        chance = float(sigmoid(ratio + logit(self.context.rules.fusion.prior)))
        start_s, end_s = span.start_s + best.start_s, span.start_s + best.end_s
        return Finding(
            f"The sound from {clock(start_s, 1)} to {moment(end_s, span.channel, source)} stands out from "
            f"its sentence; the chance that it is synthetic is {percent(chance)}.",
            {"start_s": start_s, "end_s": end_s},
            chance,
        )
