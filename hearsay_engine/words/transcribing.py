"""Gathers a recording's speech into the half minutes that Whisper hears, and puts its words back in time."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.excerpts import Times, within
from hearsay_engine.audio.overview import chunks_of
from hearsay_engine.grouping import grouped
from hearsay_engine.report import Report, Segment
from hearsay_engine.words.transcript import Transcript, Word

Hear = Callable[[Samples], Iterable[tuple[float, float, str]]]  # Each word's start, end and text.

PIECE_S = 29.5  # Whisper hears 30 s, and takes as long over less.
_TOUCHING_S = 0.02  # Reports round their times.
_SHORTEST_PIECE_S = 15.0  # From here on, a pause or another speaker is a good place to end a piece.


@dataclass
class Piece:
    """Speech of one channel, with the silence between its spans left out."""

    channel: int
    spans: list[Times] = field(default_factory=list)
    sound: list[Samples] = field(default_factory=list)

    def take(self, offset: int, chunk: Samples) -> None:
        self.sound += [part[self.channel].copy() for _, part in within(self.spans, offset, chunk)]

    def placed(self, start_s: float, end_s: float, text: str) -> Word:
        """A word lies within the one span that holds its middle."""
        begins = [0.0, *accumulate(end - start for start, end in self.spans[:-1])]
        index = max(0, bisect_right(begins, (start_s + end_s) / 2) - 1)
        low, high = self.spans[index]
        start, end = (round(min(max(low, low + t - begins[index]), high), 2) for t in (start_s, end_s))
        return Word(start, max(start, end), self.channel, text)


def transcribe(
    report: Report, model: str, hear: Hear, on_progress: Callable[[float], None], *, whole: bool = True
) -> Transcript:
    """Only the report's windows of speech are heard: Whisper makes words up from silence and music."""
    pieces = pieces_of(report.segments if whole else suspect_segments(report))
    words = []
    for done, piece in enumerate(_filled(report, pieces), 1):
        if piece.sound:
            words += [piece.placed(*word) for word in hear(np.concatenate(piece.sound))]
        piece.sound.clear()
        on_progress(done / len(pieces))
    return Transcript(model, words, whole)


def suspect_segments(report: Report) -> list[Segment]:
    return [
        segment
        for segment in report.segments
        if any(
            s.channel == segment.channel and s.start_s < segment.end_s and segment.start_s < s.end_s
            for s in report.stretches
        )
    ]


def pieces_of(segments: Sequence[Segment]) -> list[Piece]:
    pieces = []
    for channel, windows in grouped(segments, lambda segment: segment.channel).items():
        length_s = PIECE_S
        for index, window in enumerate(windows):
            touching = bool(index) and _touch(windows[index - 1], window)
            # Whisper mends a word that is cut at a piece's end by guessing, so whole phrases stay together.
            next_s = _phrase_s(windows, index) if not touching and length_s > _SHORTEST_PIECE_S else 0
            if length_s + max(next_s, window.end_s - window.start_s) > PIECE_S:
                pieces.append(Piece(channel))
                length_s, touching = 0, False
            spans = pieces[-1].spans
            spans.append((spans.pop()[0] if touching else window.start_s, window.end_s))
            length_s = sum(end - start for start, end in spans)
    return pieces


def _touch(earlier: Segment, later: Segment) -> bool:
    return later.start_s - earlier.end_s < _TOUCHING_S and earlier.speaker == later.speaker


def _phrase_s(windows: Sequence[Segment], first: int) -> float:
    last = first
    while last + 1 < len(windows) and _touch(windows[last], windows[last + 1]):
        last += 1
    return windows[last].end_s - windows[first].start_s


def _filled(report: Report, pieces: list[Piece]) -> Iterator[Piece]:
    """Each as soon as its sound has been decoded, so that memory holds few."""
    waiting = sorted(pieces, key=lambda piece: piece.spans[0][0], reverse=True)
    filling: list[Piece] = []
    for offset, chunk in chunks_of(report) if pieces else []:
        reached_s = (offset + chunk.shape[1]) / RATE
        while waiting and waiting[-1].spans[0][0] < reached_s:
            filling.append(waiting.pop())
        for piece in filling:
            piece.take(offset, chunk)
        yield from (piece for piece in filling if piece.spans[-1][1] <= reached_s)
        filling = [piece for piece in filling if piece.spans[-1][1] > reached_s]
        if not waiting and not filling:
            return
    yield from filling
