"""A verdict for each voice in a recording, and the sentences that say whose is suspect."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hearsay_engine.audio.source import Source
from hearsay_engine.detectors.context import Context
from hearsay_engine.fusion.logistic import Floats
from hearsay_engine.fusion.runs import Indices
from hearsay_engine.grouping import grouped
from hearsay_engine.report import Speaker, Turn, Verdict
from hearsay_engine.scoring.hearing import Hearing
from hearsay_engine.settings.rules import Triage
from hearsay_engine.speakers.cast import Cast, joined_turns
from hearsay_engine.speakers.voiceprints import Scale, among, bounded
from hearsay_engine.wording import clock, counted, listed

LEAST_SHARE = 0.15  # Of a window's speech, for a speaker to be the cause of its score.
LEAST_PRINTED_S = 1.0


@dataclass
class Speakers:
    speakers: list[Speaker] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    voiceprints: dict[int, bytes] = field(default_factory=dict)
    log: list[str] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)  # For the summary.


def owners(cast: Cast, evidence: Floats) -> Indices:
    """The speaker for whom each window counts, or 0 throughout if none is known.

    That is whoever speaks most in it. But a window that leans towards synthesis goes to the most suspect
    of its speakers, lest the other be blamed for a neighbour's last words.
    """
    if len(cast.voices) < 2:
        return np.full(len(evidence), len(cast.voices))
    mass, weight = np.zeros((2, len(cast.voices) + 1))
    for shares, ratio in zip(cast.shares, evidence.tolist(), strict=True):
        for speaker, share in shares.items():
            mass[speaker] += share**4 * ratio
            weight[speaker] += share**4
    suspicion = mass / (weight + 0.1)

    def owner(shares: dict[int, float], ratio: float) -> int:
        if ratio <= 0:
            return max(shares, key=shares.__getitem__)
        return max(shares, key=lambda speaker: (shares[speaker] >= LEAST_SHARE, suspicion[speaker]))

    return np.array(list(map(owner, cast.shares, evidence.tolist(), strict=True)))


def verdict_of(score: float, triage: Triage) -> Verdict:
    return (
        "synthetic" if score > triage.flag_above else "uncertain" if score > triage.review_above else "real"
    )


def describe(
    context: Context,
    hearing: Hearing,
    source: Source,
    cast: Cast,
    judged: Mapping[int, tuple[Verdict, float]],
) -> Speakers:
    """`judged` leaves out a speaker who has no window of their own."""
    found, parties = Speakers(turns=cast.turns), hearing.parties(source)
    scale = Scale.of(context.config, context.models)
    for number, voice in enumerate(cast.voices, 1):
        speaker = Speaker(
            number, voice.channel, round(voice.speech_s, 1), *judged.get(number, ("unscored", None))
        )
        if parties:
            speaker = replace(
                speaker, party=parties.channels[voice.channel], counted=parties.counted(voice.channel)
            )
        if speaker.counted and voice.speech_s >= LEAST_PRINTED_S:
            found.voiceprints[number] = scale.pack(voice.vector, voice.speech_s)
        found.speakers.append(speaker)
    _name_suspects(found)
    _watch(found, hearing.named.watched, scale, context.rules.speakers.watched_above)
    _add_prompts(found, hearing)
    if parties and (
        left_out := [name for at, name in enumerate(parties.channels) if not parties.counted(at)]
    ):
        found.sentences.append(
            f"By the rules, the speech of {listed(dict.fromkeys(left_out))} does not count."
        )
    elif hearing.rule and not parties:
        found.log.append(
            f"The rule for {hearing.rule.folder} names {counted(len(hearing.rule.channels), 'channel')} that "
            "this recording does not have apart, so all speech counts."
        )
    if hearing.named.problem:
        found.sentences.append(hearing.named.problem)
    return found


def _name_suspects(found: Speakers) -> None:
    if len(found.speakers) < 2:
        return
    counting = [speaker for speaker in found.speakers if speaker.counted]
    for verdict in ("synthetic", "uncertain"):
        if suspects := [speaker.name for speaker in counting if speaker.verdict == verdict]:
            which = "one is" if len(suspects) == 1 else "ones are"
            found.sentences.append(
                f"Of {len(found.speakers)} voices, the suspect {which} {listed(suspects, most=4)}."
            )
            return


def _watch(found: Speakers, watched: Mapping[str, Sequence[bytes]], scale: Scale, above: float) -> None:
    usable = {name: own for name, prints in watched.items() if (own := list(filter(scale.fits, prints)))}
    if stale := sorted(watched.keys() - usable.keys()):
        found.log.append(f"Not compared, since another embedder made them: {listed(stale, most=4)}.")
    if not (usable and found.voiceprints):
        return
    names, known = list(usable), [scale.merged(prints) for prints in usable.values()]
    for number, row in zip(
        found.voiceprints, scale.likeness(list(found.voiceprints.values()), known), strict=True
    ):
        if row.max() > among(above, len(names)):
            speaker = replace(
                found.speakers[number - 1], known_as=names[row.argmax()], likeness=bounded(row.max())
            )
            found.speakers[number - 1] = speaker
            found.sentences.append(
                f"The voice of {speaker.name} is like {speaker.known_as}'s, on the watchlist: "
                "a lead, not an identification."
            )


def _add_prompts(found: Speakers, hearing: Hearing) -> None:
    in_order = sorted(hearing.playings, key=lambda playing: (playing[0].start_s, playing[0].channel))
    places = []
    for (name, channel), own in grouped(in_order, lambda playing: (playing[1], playing[0].channel)).items():
        number, seconds = len(found.speakers) + 1, round(sum(span.length_s for span, _ in own), 1)
        found.speakers.append(
            Speaker(number, channel, seconds, "unscored", None, name, own=True, counted=False)
        )
        turns = joined_turns([Turn(span.start_s, span.end_s, channel, number) for span, _ in own])
        found.turns = [*found.turns, *turns]
        places.append(
            f"{name} at {listed((f'{clock(t.start_s)} to {clock(t.end_s)}' for t in turns), most=2)}"
        )
    if places:
        found.turns.sort(key=lambda turn: (turn.start_s, turn.channel))
        what = "an own prompt" if len(places) == 1 else "own prompts"
        found.sentences.append(f"Left out as {what}: {listed(places, most=3)}.")
