"""Who speaks when in a recording."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hearsay_engine.audio import Samples
from hearsay_engine.audio.clip import Span
from hearsay_engine.grouping import grouped
from hearsay_engine.report import Turn
from hearsay_engine.speakers.clusters import Clusters
from hearsay_engine.speakers.embedders import Embedded

TURN_PAUSE_S = 1.0  # A longer silence ends a turn.
SOFT_EDGE_S = 0.2  # A turn reaches this far into a pause, since Silero misses soft first and last sounds.


@dataclass(frozen=True)
class Voice:
    channel: int
    speech_s: float
    vector: Samples


@dataclass(frozen=True)
class Cast:
    voices: list[Voice]  # In order of appearance. The first is speaker 1.
    turns: list[Turn]
    shares: list[dict[int, float]]  # Of each window's speech, by speaker.


class Casting:
    """For one recording, which may have grown between one call and the next."""

    def __init__(self, same_cosine: float) -> None:
        self._same = same_cosine
        self._channels: dict[int, Clusters] = {}

    def cast(self, heard: Sequence[tuple[Span, Embedded]]) -> Cast:
        phrases: list[tuple[float, float, int, int, int, float]] = []
        voices: dict[tuple[int, int], Voice] = {}
        for channel, windows in grouped(range(len(heard)), lambda at: heard[at][0].channel).items():
            own = Embedded.joined([(heard[at][0].start_s, heard[at][1]) for at in windows])
            labels = self._channels.setdefault(channel, Clusters(self._same)).speakers(own)
            for label in set(labels.tolist()):
                seconds = own.seconds * (labels == label)
                voices[channel, label] = Voice(channel, float(seconds.sum()), seconds @ own.vectors)
            within = np.repeat(windows, [len(heard[at][1].seconds) for at in windows])
            edges_s = _widened(own, [heard[at][0] for at in within])
            columns = *edges_s, np.full(len(labels), channel), labels, within, own.seconds
            phrases += zip(*(column.tolist() for column in columns), strict=True)
        numbers: dict[tuple[int, int], int] = {}
        spoken, shares = [], [dict[int, float]() for _ in heard]
        totals = [float(window.seconds.sum()) for _, window in heard]
        for start_s, end_s, channel, label, window, length_s in sorted(phrases):
            speaker = numbers.setdefault((channel, label), len(numbers) + 1)
            spoken.append(Turn(start_s, end_s, channel, speaker))
            shares[window][speaker] = shares[window].get(speaker, 0) + length_s / totals[window]
        return Cast([voices[key] for key in numbers], joined_turns(spoken), shares)


def _widened(phrases: Embedded, windows: Sequence[Span]) -> tuple[Samples, Samples]:
    """Starts and ends with their soft edges. Each stays in its window, beyond which a prompt may play."""
    halfway_s = (phrases.ends_s[:-1] + phrases.starts_s[1:]) / 2
    first_s = np.maximum(np.r_[0, halfway_s], [span.start_s for span in windows])
    last_s = np.minimum(np.r_[halfway_s, np.inf], [span.end_s for span in windows])
    return np.maximum(phrases.starts_s - SOFT_EDGE_S, first_s), np.minimum(
        phrases.ends_s + SOFT_EDGE_S, last_s
    )


def joined_turns(pieces: Sequence[Turn]) -> list[Turn]:
    """In order of time, with one speaker's neighbouring pieces made one."""
    turns: list[Turn] = []
    latest: dict[int, int] = {}
    for piece in sorted(pieces, key=lambda piece: (piece.start_s, piece.channel)):
        last = turns[latest[piece.channel]] if piece.channel in latest else None
        if last and last.speaker == piece.speaker and piece.start_s - last.end_s <= TURN_PAUSE_S:
            turns[latest[piece.channel]] = Turn(
                last.start_s, round(piece.end_s, 2), last.channel, last.speaker
            )
        else:
            latest[piece.channel] = len(turns)
            turns.append(Turn(round(piece.start_s, 2), round(piece.end_s, 2), piece.channel, piece.speaker))
    return turns
