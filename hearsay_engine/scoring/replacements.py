"""Lets a replaced word raise its window's score, and narrow its stretch to the word."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hearsay_engine.detectors.context import Context
from hearsay_engine.fusion.logistic import Floats
from hearsay_engine.registry import REPLACED_WORDS
from hearsay_engine.report import Stretch
from hearsay_engine.scoring.hearing import Hearing


class Replacements:
    """`evidence` is each window's ratio. A word's takes its place where it is higher, and above 0."""

    def __init__(self, context: Context, hearing: Hearing, voted: Floats) -> None:
        found = hearing.heard_by(REPLACED_WORDS)
        allowed = found and context.rules.fusion.roles[REPLACED_WORDS] == "raise"
        self.evidence = np.array(voted)
        self._words = {}
        for index, (span, word) in enumerate(found[1] if found and allowed else ()):
            if word.ratio > max(0, voted[index]):
                self.evidence[index] = word.ratio
                where = round(span.start_s, 2), round(span.end_s, 2), span.channel
                self._words[where] = (
                    round(span.start_s + word.start_s, 2),
                    round(span.start_s + word.end_s, 2),
                )

    @property
    def count(self) -> int:
        return len(self._words)

    def narrowed(self, stretches: Sequence[Stretch]) -> list[Stretch]:
        words = (self._words.get((each.start_s, each.end_s, each.channel)) for each in stretches)
        return [
            replace(each, start_s=word[0], end_s=word[1]) if word else each
            for each, word in zip(stretches, words, strict=True)
        ]
