"""Teaches Hearsay named voices, and finds the stretches that may be own prompts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hearsay_engine.archives import open_recording
from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.decode import open_stream
from hearsay_engine.errors import AudioError, ConfigError
from hearsay_engine.files import digest_of
from hearsay_engine.report import Report, Speaker
from hearsay_engine.settings.config import Config
from hearsay_engine.settings.rules import ANY_VOICE
from hearsay_engine.speakers.named import Sample
from hearsay_engine.speakers.phrases import HOP_S
from hearsay_engine.speakers.prompts import LEAST_SOUND, Prompts, loud_frames, runs_of, spectrogram
from hearsay_engine.store.records import Entry
from hearsay_engine.store.store import Store
from hearsay_engine.wording import clock, listed

MOST_PROMPTS_S = 1200  # All own prompts together. Every window is searched for every one.
LEAST_WATCHED_S = 3.0
MOST_NAME = 80
LEAST_CALLS = 3  # In which a stretch must recur to be suggested.
_LEAST_SUGGESTED = 150  # Frames.
_SEARCHED_S, _MARGIN_S, _PIECE = 20, 3, 500  # Of each call; around each stretch; and frames at a time.


@dataclass(frozen=True)
class Part:
    """Of a recording. With no channel named, the loudest is meant."""

    start_s: float = 0
    end_s: float = float("inf")
    channel: int | None = None


@dataclass(frozen=True)
class Lesson:
    content: Samples | bytes
    sha256: str
    seconds: float


@dataclass(frozen=True)
class Suggestion:
    entry: Entry
    part: Part
    calls: int


def check_name(name: str, own: bool, known: Sequence[Sample]) -> None:
    if not 0 < len(name) <= MOST_NAME or not name.isprintable() or name != name.strip() or name == ANY_VOICE:
        raise ConfigError(
            f"A voice's name is 1 to {MOST_NAME} printable characters, with no space at either end, "
            f"and not {ANY_VOICE}."
        )
    if any(sample.name == name and sample.own != own for sample in known):
        raise ConfigError(f"{name} is already {'on the watchlist' if own else 'an own prompt'}.")


def prompt_in(config: Config, path: str, part: Part, room_s: float) -> Lesson:
    """`room_s` is how much longer the own prompts may grow."""
    samples, sha256 = _excerpt(config, path, part, room_s)
    energy = spectrogram(samples) if len(samples) > LEAST_SOUND * HOP_S * RATE else None
    loud = np.flatnonzero(loud_frames(energy)) if energy is not None and np.ptp(samples) else np.zeros(0, int)
    if energy is None or len(loud) < LEAST_SOUND:
        raise AudioError(f"It has under {LEAST_SOUND * HOP_S:g} s of sound there, too little to recognise.")
    energy = energy[max(0, loud[0] - 10) : loud[-1] + 20]  # Soft onsets and the last echo belong to it.
    return Lesson(energy, sha256, len(energy) * HOP_S)


def speaker_in(report: Report, part: Part, number: int | None) -> Lesson:
    """The speaker who is named, or speaks most in `part`; else the only one, or the only suspect."""
    people = [speaker for speaker in report.speakers if speaker.speaker in report.voiceprints]
    if not people or not report.sha256:
        raise AudioError(f"It has no voice to learn. {report.summary}")

    def spoken_s(speaker: Speaker) -> float:
        turns = (
            t for t in report.turns if t.speaker == speaker.speaker and part.channel in (None, t.channel)
        )
        return sum(max(0, min(turn.end_s, part.end_s) - max(turn.start_s, part.start_s)) for turn in turns)

    if number:
        chosen = [speaker for speaker in people if speaker.speaker == number]
    elif part != Part():
        chosen = sorted(filter(spoken_s, people), key=spoken_s)[-1:]
    else:
        chosen = [speaker for speaker in people if speaker.verdict == "synthetic"] or people
    if len(chosen) != 1:
        first_s = {turn.speaker: turn.start_s for turn in reversed(report.turns)}
        choices = (f"{one.speaker} (from {clock(first_s[one.speaker])}, {one.verdict})" for one in people)
        raise AudioError(f"Say whose voice with --speaker. It has {listed(choices, most=8)}.")
    if chosen[0].speech_s < LEAST_WATCHED_S:
        raise AudioError(
            f"It has {chosen[0].speech_s:g} s of that voice, and {LEAST_WATCHED_S:g} s are needed."
        )
    return Lesson(report.voiceprints[chosen[0].speaker], report.sha256, chosen[0].speech_s)


def suggestions(store: Store, config: Config, entries: Iterable[Entry]) -> list[Suggestion]:
    """Suspect stretches that are the same recording in several of these calls, the commonest first."""
    prompts, places, calls = Prompts(), list[tuple[Entry, float, int]](), list[Samples]()
    for entry in entries:
        heard: dict[int, list[slice]] = {}
        for start_s, channel, energy in _suspect_sound(store, config, entry):
            new = np.ones(len(energy), bool)
            for first in range(0, len(energy), _PIECE):
                for playing in prompts.find(energy[first : first + _PIECE]):
                    frames, offset = playing.frames, playing.offset
                    new[first:][frames] = False
                    heard.setdefault(playing.prompt, []).append(
                        slice(frames.start + offset, frames.stop + offset)
                    )
            for run in runs_of(new):
                if run.stop - run.start >= _LEAST_SUGGESTED:
                    prompts.add([energy[run]])
                    places.append((entry, start_s + run.start * HOP_S, channel))
                    calls.append(np.ones(run.stop - run.start, np.float32))
        for prompt, runs in heard.items():
            if places[prompt][0] is not entry:
                calls[prompt][np.r_[tuple(runs)]] += 1  # Once, however often it plays in this call.
    found = []
    for (entry, start_s, channel), count in zip(places, calls, strict=True):
        common = np.flatnonzero(count >= max(LEAST_CALLS, count.max().item() / 2))
        for shared in np.split(common, np.flatnonzero(np.diff(common) > _LEAST_SUGGESTED) + 1):
            if len(shared) >= _LEAST_SUGGESTED:
                first_s, last_s = (round(start_s + int(frame) * HOP_S, 1) for frame in shared[[0, -1]])
                found.append(Suggestion(entry, Part(first_s, last_s, channel), int(count[shared].max())))
    return sorted(found, key=lambda suggestion: -suggestion.calls)


def _suspect_sound(store: Store, config: Config, entry: Entry) -> Iterator[tuple[float, int, Samples]]:
    left_s, reached_s = float(_SEARCHED_S), dict[int, float]()
    for stretch in store.report(entry).stretches:
        start_s = max(reached_s.get(stretch.channel, 0), stretch.start_s - _MARGIN_S)
        end_s = reached_s[stretch.channel] = min(stretch.end_s + _MARGIN_S, start_s + left_s)
        if end_s - start_s < _LEAST_SUGGESTED * HOP_S:
            continue
        try:
            samples, _ = _excerpt(config, store.audio(entry), Part(start_s, end_s, stretch.channel), np.inf)
        except AudioError, OSError:
            return  # It has gone, or changed.
        left_s -= end_s - start_s
        yield start_s, stretch.channel, spectrogram(samples)


def _excerpt(config: Config, path: str, part: Part, most_s: float) -> tuple[Samples, str]:
    with open_recording(path, config.unpacking) as file:
        if problem := config.limits.size_problem(file.seek(0, 2)):
            raise AudioError(problem)
        sha256, pieces, reached, kept = digest_of(file), [], 0, 0
        with open_stream(file, path) as stream:
            if (channel := part.channel) is not None and channel >= stream.source.channels:
                raise AudioError(f"It has no channel {channel}; they are counted from 0.")
            for chunk in stream.chunks:
                first, last = (
                    int(np.clip(s * RATE - reached, 0, chunk.shape[1])) for s in (part.start_s, part.end_s)
                )
                pieces.append(chunk[slice(None) if channel is None else [channel], first:last].copy())
                reached, kept = reached + chunk.shape[1], kept + last - first
                if kept > most_s * RATE:
                    raise AudioError(
                        f"With it, own prompts would pass the limit of {MOST_PROMPTS_S // 60} minutes. "
                        "Choose a part with --from and --to, or remove another."
                    )
                if reached >= part.end_s * RATE:
                    break
    if not kept:
        raise AudioError(f"It ends at {clock(reached / RATE, 1)}, before that part begins.")
    samples = np.concatenate(pieces, axis=1)
    return samples[samples.var(axis=1).argmax()], sha256
