"""A recording's words, and how they fall into lines under a report's speakers and scores."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from hearsay_engine.report import Report, Segment, Stretch

_PAUSE_S = 1.0  # A longer one starts a new line.
_LINE_S = 4.0  # After this, the next sentence does too.
_LONGEST_LINE_S = 20.0
_SENTENCE_ENDS = (".", "?", "!", "。", "？", "！", "؟")  # noqa: RUF001


class Word(NamedTuple):
    """`text` starts with a space, in the languages that have them."""

    start_s: float
    end_s: float
    channel: int
    text: str

    @property
    def middle_s(self) -> float:
        return (self.start_s + self.end_s) / 2


@dataclass(frozen=True)
class Transcript:
    """It holds no scores or speakers, so that it stays true when the recording is run again."""

    model: str
    words: list[Word]  # In order of time.
    whole: bool = True  # Otherwise only the suspect stretches were transcribed.

    def within(self, stretches: Sequence[Stretch]) -> Transcript:
        return Transcript(self.model, [word for word in self.words if _around(word, stretches)], whole=False)


@dataclass(frozen=True)
class Line:
    """Words of one speaker, all inside one suspect stretch or all outside them."""

    words: list[Word]
    speaker: int | None
    score: float | None  # Of the windows that the words lie in, on average.
    stretch: Stretch | None

    @property
    def start_s(self) -> float:
        return self.words[0].start_s

    @property
    def end_s(self) -> float:
        return self.words[-1].end_s

    @property
    def channel(self) -> int:
        return self.words[0].channel

    @property
    def text(self) -> str:
        return text_of(self.words)


def text_of(words: Sequence[Word]) -> str:
    return "".join(word.text for word in words).strip()


def lines_of(transcript: Transcript, report: Report) -> list[Line]:
    """In order of time."""
    lines = []
    for channel in {word.channel for word in transcript.words}:
        words = [word for word in transcript.words if word.channel == channel]
        lines += _lines(words, [s for s in report.segments if s.channel == channel], report.stretches)
    return sorted(lines, key=lambda line: (line.start_s, line.channel))


def _lines(words: list[Word], segments: list[Segment], stretches: Sequence[Stretch]) -> list[Line]:
    starts = [segment.start_s for segment in segments]

    def window(word: Word) -> Segment | None:
        found = segments[max(0, bisect_right(starts, word.middle_s) - 1)] if segments else None
        return found if found and found.start_s <= word.middle_s <= found.end_s else None

    def place(word: Word) -> tuple[int | None, Stretch | None]:
        return found.speaker if (found := window(word)) else None, _around(word, stretches)

    lines = []
    for (speaker, stretch), alike in groupby(words, place):
        for phrase in _phrases(list(alike)):
            scores = [found.score for found in map(window, phrase) if found]
            score = sum(scores) / len(scores) if scores else None
            if stretch and not any(
                stretch.start_s <= s.start_s and s.end_s <= stretch.end_s for s in segments
            ):
                score = stretch.score  # It is narrower than a window, whose score is of the speech around it.
            lines.append(Line(phrase, speaker, score, stretch))
    return lines


def _around(word: Word, stretches: Sequence[Stretch]) -> Stretch | None:
    """One that holds half of the word, or is a quarter filled by it: Whisper's times are rough."""
    for stretch in stretches:
        shared_s = min(word.end_s, stretch.end_s) - max(word.start_s, stretch.start_s)
        enough_s = min((word.end_s - word.start_s) / 2, (stretch.end_s - stretch.start_s) / 4)
        if stretch.channel == word.channel and shared_s >= enough_s:
            return stretch
    return None


def _phrases(words: list[Word]) -> list[list[Word]]:
    phrases = [[words[0]]]
    for word in words[1:]:
        first, last = phrases[-1][0], phrases[-1][-1]
        full_s = _LINE_S if last.text.endswith(_SENTENCE_ENDS) else _LONGEST_LINE_S
        if last.end_s - first.start_s > full_s or word.start_s - last.end_s > _PAUSE_S:
            phrases.append([])
        phrases[-1].append(word)
    return phrases
