"""The shape of the files in rules/. Values and their reasons are in those files."""

import hashlib
import os
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hearsay_engine.errors import ConfigError
from hearsay_engine.registry import DETECTORS, VOTERS, check_names
from hearsay_engine.report import Role, Verdict
from hearsay_engine.settings.paths import SHIPPED
from hearsay_engine.settings.reading import Count, Folder, Positive, Section, Share, read_yaml, validate

ANY_VOICE = "*"


class Gate(Section):
    min_audible_s: Positive
    voice_probability: Share
    min_voice_s: Positive
    veto_below: Share
    rescue_above: Share
    floor_dbfs: float
    silence_dbfs: float
    min_voiced_fraction: Share
    min_pitch_deviation: Positive
    min_loudness_deviation_db: Positive
    max_flatness: Share


class Blend(Section):
    kind: Literal["conditional", "logit", "rank"]
    weights: dict[str, Positive] | None

    @model_validator(mode="after")
    def _weighs_voters(self) -> Self:
        if self.weights is not None and not set(self.weights) <= set(VOTERS):
            raise ValueError(f"weights must be null, or name some of {', '.join(VOTERS)}.")
        return self


class Suppression(Section):
    real_margin: float
    rank_factor: Share
    synthetic_margin: float
    vote_weight: Positive


class Fusion(Section):
    roles: dict[str, Role]
    prior: Annotated[float, Field(gt=0, lt=1)]
    cascade: Annotated[bool, Field(strict=True)]
    blend: str
    blends: dict[str, Blend]
    second_opinion: Suppression

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name in check_names(list(self.roles)):
            if self.roles[name] not in (allowed := DETECTORS[name].roles):
                raise ValueError(f"`roles.{name}` can be {' or '.join(allowed)}.")
        if self.blend not in (names := ["best", *self.blends]):
            raise ValueError(f"`blend` is {self.blend!r}. Allowed: {', '.join(names)}.")
        return self


class Action(Section):
    verdicts: tuple[Verdict, ...] = ()
    voices: tuple[str, ...] = ()
    provisional: Annotated[bool, Field(strict=True)] = False
    copy_to: Folder | None = None
    command: Annotated[list[str], Field(min_length=1)] | None = None
    webhook: Annotated[str, Field(pattern=r"^https?://")] | None = None

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if [self.copy_to, self.command, self.webhook].count(None) != 2:
            raise ValueError("give exactly one of copy_to, command and webhook.")
        if not self.model_fields_set & {"verdicts", "voices"}:
            raise ValueError("give `verdicts`, `voices` or both, to say when it runs.")
        if self.provisional and self.copy_to:
            raise ValueError("`provisional` cannot go with `copy_to`: a copy needs the whole recording.")
        if self.provisional and "synthetic" not in self.verdicts:
            raise ValueError("`provisional` needs synthetic among its `verdicts`: no other is given early.")
        return self

    def is_for(self, verdict: str, watched: Collection[str]) -> bool:
        """`watched` names the voices on the watchlist that the recording resembles."""
        if not self.voices:
            return verdict in self.verdicts
        named = any(name in self.voices or ANY_VOICE in self.voices for name in watched)
        return named and (verdict in self.verdicts or not self.verdicts)


class Triage(Section):
    flag_above: Share
    review_above: Share
    transcribe: list[Verdict]
    actions: dict[str, Action]
    action_timeout_s: Positive
    action_retry_s: Positive
    action_attempts: Count
    action_lanes: Count

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.review_above > self.flag_above:
            raise ValueError("`review_above` must not be higher than `flag_above`.")
        return self


class Cosines(Section):
    builtin: float
    ecapa: float


class Evidence(Section):
    compression_probability: Share
    hum_prominence_db: Positive
    hum_short_db: Positive
    hum_stable_hz: Positive
    click_ratio: Positive
    dc_jump_ratio: Positive
    dc_jump_floor: Positive
    drift_cosine: Cosines
    generator_confidence: Share
    watermark_above: Share
    generators: list[str]


class Parties(Section):
    folder: Folder
    channels: Annotated[list[Annotated[str, Field(min_length=1)]], Field(min_length=2)]
    counts: Annotated[list[str], Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _counts_its_own(self) -> Self:
        if unknown := set(self.counts or ()) - set(self.channels):
            raise ValueError(f"`counts` names {', '.join(sorted(unknown))}, which `channels` does not.")
        return self

    def counted(self, channel: int) -> bool:
        return not self.counts or channel >= len(self.channels) or self.channels[channel] in self.counts


class Speakers(Section):
    same_voice_cosine: Cosines
    listed_above: float
    watched_above: float
    grouped_above: float
    parties: list[Parties]

    def parties_for(self, path: str) -> Parties | None:
        folder = Path(os.path.realpath(os.path.dirname(path)))
        by_folder = {Path(os.path.realpath(rule.folder)): rule for rule in self.parties}
        return next((by_folder[above] for above in (folder, *folder.parents) if above in by_folder), None)


@dataclass(frozen=True)
class Rules:
    gate: Gate
    fusion: Fusion
    evidence: Evidence
    triage: Triage
    speakers: Speakers

    @cached_property
    def digest(self) -> str:
        """Names the rules that shape a report. Actions do not, so they are left out."""
        text = "".join(part.model_dump_json() for part in (self.gate, self.fusion, self.evidence))
        text += self.triage.model_dump_json(include={"flag_above", "review_above"})
        text += self.speakers.model_dump_json(exclude={"listed_above", "grouped_above"})
        return hashlib.sha256(text.encode()).hexdigest()[:12]


def load_rules(folder: Path | None = None) -> Rules:
    """The shipped rules, with any files of the same names in `folder` laid over them."""
    if folder and not folder.is_dir():
        raise ConfigError(f"`rules_dir` is {folder}, which is not a folder.")
    own = {file.name: file for file in folder.glob("[!.]*.y*ml")} if folder else {}

    def load[S: Section](model: type[S]) -> S:
        name = f"{model.__name__.lower()}.yaml"
        shipped = SHIPPED / "rules" / name
        file = own.pop(name, shipped)
        return validate(model, read_yaml(shipped), file, file.parent)

    rules = Rules(load(Gate), load(Fusion), load(Evidence), load(Triage), load(Speakers))
    for stray in own.values():
        allowed = ", ".join(f"{name}.yaml" for name in Rules.__annotations__)
        raise ConfigError(f"{stray} is not a rules file. Allowed: {allowed}.")
    return rules
