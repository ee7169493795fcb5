"""A report in the order that every screen gives it: how sure, who and when, why, and then the rest."""

from dataclasses import dataclass
from functools import cached_property

from hearsay_engine.report import JUDGED, Report, Speaker, Stretch
from hearsay_engine.wording import HEARD_CONDITIONS, clock, listed, on_channel, percent
from hearsay_engine.words.transcript import Line, Transcript, lines_of, text_of
from hearsay_tui import look
from hearsay_tui.findings import Findings

_RAREST = 200  # The rates are counted among 500 windows, which cannot show rarer errors.
_QUOTED = 240  # Characters.


@dataclass(frozen=True)
class Passage:
    """A suspect stretch."""

    stretch: Stretch
    when: str
    who: str
    said: str


@dataclass(frozen=True)
class Brief:
    report: Report
    transcript: Transcript | None = None

    @property
    def trust(self) -> str:
        if not (expected := self.report.expected):
            return ""
        causes = listed(HEARD_CONDITIONS.get(name, name) for name in self.report.conditions)
        return (
            f"In audio like this{causes and f' ({causes})'}, Hearsay flags {_about(expected.recall)} of "
            f"synthetic speech, and wrongly flags {_one_in(expected.false_alarms)} real recordings."
        )

    @property
    def tool(self) -> str:
        if generator := self.report.generator:
            return f"Most like {generator.name}, with {percent(generator.confidence)} confidence."
        looked = any(result.name == "generator" and result.status == "ok" for result in self.report.detectors)
        if looked and self.report.flagged:
            return "It could not be named: no generator that Hearsay knows is a clear match."
        return ""

    @property
    def cast(self) -> list[Speaker]:
        """Nobody, where there is one voice and nothing to say of it."""
        speakers = self.report.speakers
        return speakers if len(speakers) > 1 or any(s.known_as or s.party for s in speakers) else []

    @cached_property
    def passages(self) -> list[Passage]:
        passages = []
        for stretch in self.report.stretches:
            said = text_of([word for line in self.lines if line.stretch == stretch for word in line.words])
            if len(said) > _QUOTED:
                said = f"{said[:_QUOTED].rsplit(' ', 1)[0]} …"
            when = f"{clock(stretch.start_s)} to {clock(stretch.end_s)}"
            passages.append(Passage(stretch, when, self.who(stretch.speaker, stretch.channel), said))
        return passages

    def strongest(self, most: int) -> list[Passage]:
        """In order of time."""
        chosen = sorted(self.passages, key=lambda passage: -passage.stretch.score)[:most]
        return [passage for passage in self.passages if passage in chosen]

    @cached_property
    def lines(self) -> list[Line]:
        return lines_of(self.transcript, self.report) if self.transcript else []

    @cached_property
    def findings(self) -> Findings:
        return Findings.of(self.report)

    def who(self, number: int | None, channel: int) -> str:
        """'speaker 2 on the left channel', less whatever there is no choice of."""
        speaker = next((speaker for speaker in self.cast if speaker.speaker == number), None)
        where = "" if speaker and speaker.party else on_channel(self._channels, channel)
        return f"{speaker.name if speaker else ''}{where}".strip()

    def remark(self, speaker: Speaker) -> str:
        """How long it speaks, and what else is known of it."""
        where = "" if speaker.party else on_channel(self._channels, speaker.channel)
        remarks = [f"{clock(speaker.speech_s)} of speech{where}"]
        if speaker.own or not speaker.counted:
            remarks.append("left out of the verdict")
        if speaker.known_as and not speaker.own:
            remarks.append(f"like {speaker.known_as} on the watchlist (a lead, not an identification)")
        return "; ".join(remarks)

    @property
    def voice(self) -> str:
        """Whose speech is suspect, for someone who reads nothing else."""
        people = [speaker for speaker in self.report.speakers if not speaker.own]
        numbers = {stretch.speaker for stretch in self.report.stretches}
        if not (suspects := [speaker for speaker in people if speaker.speaker in numbers]):
            return ""
        if len(people) == 1:
            return "The only voice in the recording" + (
                ", apart from own prompts." if len(self.report.speakers) > 1 else "."
            )
        firsts = {turn.speaker: turn.start_s for turn in reversed(self.report.turns)}
        named = listed(
            s.name + (f", first heard at {clock(firsts[s.speaker])}" if s.speaker in firsts else "")
            for s in suspects
        )
        cleared = listed(s.name for s in people if s not in suspects and s.verdict == "real")
        return f"Of {len(people)} voices: {named}.{cleared and f' No sign was found in {cleared}.'}"

    @property
    def judged(self) -> bool:
        return self.report.verdict in JUDGED

    @cached_property
    def _channels(self) -> list[str]:
        return look.channel_names(self.report)


def _about(share: float) -> str:
    return f"about {share:.0%}" if 0.01 <= share <= 0.99 else percent(share)


def _one_in(share: float) -> str:
    if share < 1 / _RAREST:
        return f"fewer than 1 in {_RAREST}"
    if share > 0.25:
        return f"{_about(share)} of"
    return f"about 1 in {round(1 / share, -1 if share < 0.05 else 0):.0f}"
