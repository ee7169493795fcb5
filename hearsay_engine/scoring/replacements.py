"""Lets a replaced word raise its window's score, and narrow its stretch to the word."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from hearsay_engine.detectors.context import Context
from hearsay_engine.fusion.calibration import raised
from hearsay_engine.fusion.logistic import Floats
from hearsay_engine.registry import REPLACED_WORDS
from hearsay_engine.report import Stretch
from hearsay_engine.scoring.hearing import Hearing


class Replacements:
    """`evidence` is each window's ratio, as raised."""

    def __init__(self, context: Context, hearing: Hearing, voted: Floats) -> None:
        found = hearing.heard_by(REPLACED_WORDS)
        allowed = found and context.rules.fusion.roles[REPLACED_WORDS] == "raise"
        words = dict(found[1] if found and allowed else ())
        own = [words[span].ratio if span in words else -np.inf for span in hearing.speech]
        self.evidence = raised(voted, np.array(own))
        self._words = {
            (round(span.start_s, 2), round(span.end_s, 2), span.channel): (
                round(span.start_s + words[span].start_s, 2),
                round(span.start_s + words[span].end_s, 2),
            )
            for span in compress(hearing.speech, self.evidence > voted)
        }

    @property
    def count(self) -> int:
        return len(self._words)

    def narrowed(self, stretches: Sequence[Stretch]) -> list[Stretch]:
        words = (self._words.get((each.start_s, each.end_s, each.channel)) for each in stretches)
        return [
            replace(each, start_s=word[0], end_s=word[1]) if word else each
            for each, word in zip(stretches, words, strict=True)
        ]
