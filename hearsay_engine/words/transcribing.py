"""Gathers a recording's speech into the half minutes that Whisper hears, and puts its words back in time."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

import numpy as np

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.excerpts import Times, within
from hearsay_engine.audio.overview import chunks_of
from hearsay_engine.grouping import grouped
from hearsay_engine.report import Report, Segment
from hearsay_engine.words.transcript import Transcript, Word

Said = tuple[float, float, str]  # A word's start, end and text.
Hear = Callable[[Samples], Iterable[Said]]

PIECE_S = 29.5  # Whisper hears 30 s, and takes as long over less.
_JOIN_S = 0.6  # Of silence between spans. Whisper starts a word early, and so in this, not in the last span.
_TOUCHING_S = 0.02  # Reports round their times.
_SHORTEST_PIECE_S = 15.0  # From here on, a pause is a good place to end a piece.
_SKIPPED_S = 3.5  # No pause inside the gate's speech is this long.
_WORD_S, _BYTE_S = 0.3, 0.07  # The longest that a word takes: this, and this for each byte of it.


@dataclass
class Piece:
    """Speech of one channel, with the silence between its spans left out."""

    channel: int
    spans: list[Times] = field(default_factory=list)
    parts: dict[int, list[Samples]] = field(default_factory=dict)  # By span, as they are decoded.

    @property
    def length_s(self) -> float:
        return sum(end - start + _JOIN_S for start, end in self.spans)

    def take(self, offset: int, chunk: Samples) -> None:
        for index, part in within(self.spans, offset, chunk):
            self.parts.setdefault(index, []).append(part[self.channel].copy())

    def sound(self) -> Samples:
        join = np.zeros(round(_JOIN_S * RATE), np.float32)
        return np.concatenate([part for parts in self.parts.values() for part in (join, *parts)][1:])

    def placed(self, start_s: float, end_s: float, text: str) -> Word:
        """A word lies within one span: the one that holds its middle, or else the next."""
        begins = [0.0, *accumulate(end - start + _JOIN_S for start, end in self.spans[:-1])]
        index = max(0, bisect_right(begins, (start_s + end_s) / 2 + _JOIN_S) - 1)
        low, high = self.spans[index]
        start, end = (round(min(max(low, low + t - begins[index]), high), 2) for t in (start_s, end_s))
        return Word(start, max(start, end), self.channel, text)


def transcribe(
    report: Report, model: str, hear: Hear, on_progress: Callable[[float], None], *, whole: bool = True
) -> Transcript:
    """Only the report's windows of speech are heard: Whisper makes words up from silence and music."""
    # Whisper is apt to pass over a voice unlike the rest, so the suspect speech is heard by itself.
    suspect = dict.fromkeys(suspect_segments(report))
    pieces = pieces_of(list(suspect)) + pieces_of([s for s in report.segments if whole and s not in suspect])
    words = []
    for done, piece in enumerate(_filled(report, pieces), 1):
        if piece.parts:
            words += [piece.placed(*word) for word in _all_of(piece.sound(), hear)]
        piece.parts.clear()
        on_progress(done / len(pieces))
    return Transcript(model, sorted(words, key=lambda word: word.start_s), whole)


def _all_of(sound: Samples, hear: Hear) -> list[Said]:
    """Whisper can skip a whole voice, and stretch the word before over it. Such gaps are heard again."""
    words = [(at, min(to, at + _WORD_S + _BYTE_S * len(text.encode())), text) for at, to, text in hear(sound)]
    if not words:
        return []
    found: list[Said] = []
    for before, after in pairwise([None, *words, None]):
        first = round(before[1] * RATE) if before else 0
        gap = sound[first : round(after[0] * RATE) if after else None]
        if _SKIPPED_S * RATE < len(gap) < len(sound) - _WORD_S * RATE:
            found += [(at + first / RATE, to + first / RATE, text) for at, to, text in _all_of(gap, hear)]
        found += [after] if after else []
    return found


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
    pieces: list[Piece] = []
    for channel, windows in grouped(segments, lambda segment: segment.channel).items():
        for index, window in enumerate(windows):
            length_s = pieces[-1].length_s if index else PIECE_S
            touching = bool(index) and _touch(windows[index - 1], window)
            # Whisper mends a word that is cut at a piece's end by guessing, so whole phrases stay together.
            next_s = _phrase_s(windows, index) if not touching and length_s > _SHORTEST_PIECE_S else 0
            if length_s + max(next_s, window.end_s - window.start_s) > PIECE_S:
                pieces.append(Piece(channel))
                touching = False
            spans = pieces[-1].spans
            spans.append((spans.pop()[0] if touching else window.start_s, window.end_s))
    return pieces


def _touch(earlier: Segment, later: Segment) -> bool:
    return later.start_s - earlier.end_s < _TOUCHING_S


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
