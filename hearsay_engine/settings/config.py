"""The shape of config.yaml. Defaults and their explanations are in that file."""

import os
import re
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, IPvAnyAddress, model_validator

from hearsay_engine.registry import check_names
from hearsay_engine.report import Verdict
from hearsay_engine.settings import paths
from hearsay_engine.settings.name_patterns import check_patterns
from hearsay_engine.settings.reading import Count, Folder, Positive, Section, anchored, read_yaml, validate

if TYPE_CHECKING:
    from hearsay_engine.archives import Unpacking


class Limits(Section):
    max_hours: Positive
    max_gigabytes: Positive
    max_channels: Count
    max_members: Count
    max_nesting: Count
    max_mail_megabytes: Positive
    worker_gigabytes: Positive
    stall_s: Positive
    attempts: Count

    def size_problem(self, size: int) -> str | None:
        if size <= self.max_gigabytes * 1e9:
            return None
        return (
            f"The file is {size / 1e9:.3g} GB, past the limit of {self.max_gigabytes:g} GB "
            "(limits.max_gigabytes)."
        )


class Watch(Section):
    settle_s: Positive
    quiet_s: Positive
    held_s: Positive
    scan_s: Positive
    retry_s: Positive
    long_s: Positive
    ignore: list[str]


class Live(Section):
    enabled: Annotated[bool, Field(strict=True)]
    max_calls: Count | None
    fastest: Positive


def _token_digest(value: Any) -> Any:
    if not re.fullmatch("sha256:[0-9a-f]{64}", str(value)):  # It may be the token itself, so it is not shown.
        raise ValueError("give the digest that `hearsay service token NAME` prints, not the token.")
    return value


class Api(Section):
    enabled: Annotated[bool, Field(strict=True)]
    host: IPvAnyAddress
    port: Annotated[int, Field(gt=0, lt=2**16, strict=True)]
    socket: Folder | None
    certificate: Folder | None
    key: Folder | None
    tokens: dict[Annotated[str, Field(min_length=1)], Annotated[Any, AfterValidator(_token_digest)]]
    max_requests: Count
    max_queued: Count

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.enabled and not self.tokens:
            raise ValueError("the API needs a token. Make one with `hearsay service token NAME`.")
        if len(set(self.tokens.values())) < len(self.tokens):
            raise ValueError("two names have the same token, so a review's author would be in doubt.")
        if self.key and not self.certificate:
            raise ValueError("`key` needs `certificate`.")
        return self

    @property
    def address(self) -> str:
        """Empty when the API is off."""
        host = f"[{self.host}]" if self.host.version == 6 else self.host
        place = self.socket or f"{'https' if self.certificate else 'http'}://{host}:{self.port}"
        return str(place) if self.enabled else ""


class Metadata(Section):
    names: Annotated[list[str], AfterValidator(check_patterns)]
    columns: list[str]
    sidecar_wait_s: Annotated[float, Field(ge=0, strict=True)]


class Words(Section):
    model: str
    language: str | None


class SpeakerDrift(Section):
    embedder: Literal["builtin", "ecapa"]


class Provenance(Section):
    trust_list: list[Folder]
    watermark: bool


class SecondOpinion(Section):
    model: str
    synthetic_label: str | None
    windows: Count


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _or(default: Any) -> BeforeValidator:
    return BeforeValidator(lambda value: default() if value is None else value)


class Config(Section):
    inboxes: Annotated[list[Folder], Field(min_length=1)]
    state_dir: Annotated[Folder, _or(paths.default_state_dir)]
    weights_dir: Annotated[Folder, _or(paths.default_weights_dir)]
    models_dir: Annotated[Folder, _or(paths.default_models_dir)]
    rules_dir: Folder | None
    detectors: Annotated[list[str], AfterValidator(check_names)] | None
    device: Literal["cpu", "cuda"]
    workers: Annotated[Count, _or(_cores)]
    cluster: str | None
    limits: Limits
    watch: Watch
    live: Live
    api: Api
    provenance: Provenance
    metadata: Metadata
    keep_audio: Annotated[bool, Field(strict=True)]
    keep_voiceprints: Annotated[bool, Field(strict=True)] | None
    retention_days: dict[Verdict, Positive | None]
    speaker_drift: SpeakerDrift
    second_opinion: SecondOpinion
    words: Words

    @property
    def unpacking(self) -> Unpacking:
        from hearsay_engine.archives import Unpacking  # Most commands never need the parsers.

        limits = self.limits.model_dump(include={field.name for field in fields(Unpacking)})
        return Unpacking(**limits, ignore=tuple(self.watch.ignore), folder=str(self.state_dir))

    def as_options(self, file: Path | None) -> list[str | Path]:
        """Command-line options that give another process these paths, wherever it starts."""
        options: list[str | Path] = ["--state", self.state_dir, "--weights", self.weights_dir]
        for inbox in self.inboxes:
            options += ["--inbox", inbox]
        if paths.model_cards(self.models_dir):
            options += ["--models", self.models_dir]
        return [*options, "--config", file.absolute()] if file else options


def find_config(path: str | os.PathLike[str] | None = None) -> Path | None:
    """The config file in use: `path`, $HEARSAY_CONFIG, the user's or the system's."""
    if named := path or os.environ.get("HEARSAY_CONFIG"):
        return Path(named).absolute()
    return next((found for found in paths.config_candidates() if os.path.exists(found)), None)


def load_config(path: str | os.PathLike[str] | None = None, **overrides: Any) -> Config:
    """The shipped defaults, then the config file, then top-level keys given as `overrides`."""
    # The shipped file can be edited in a checkout, so it is checked under its own name first.
    # Its relative paths, such as the default inbox, start from the working folder.
    shipped = validate(Config, {}, paths.SHIPPED / "config.yaml", Path.cwd())
    file = find_config(path)
    given = {key: _from_here(value) for key, value in overrides.items() if value is not None}
    config = validate(Config, shipped.model_dump(), file, file and file.parent, **given)
    ignore = _added_to(shipped.watch.ignore, config.watch.ignore)
    config = config.model_copy(update={"watch": config.watch.model_copy(update={"ignore": ignore})})
    beside = (file or paths.config_candidates()[0]).parent / "rules"
    if config.rules_dir is None and os.path.isdir(beside):
        return config.model_copy(update={"rules_dir": beside})
    return config


def default_inbox(config: Config, config_file: Path | None) -> Path | None:
    """./inbox, if the user named no other. Only that is ever made: a named one may be a share to wait for."""
    named = config_file and "inboxes" in read_yaml(config_file)
    return config.inboxes[0] if not named and config.inboxes == [Path.cwd() / "inbox"] else None


def _added_to(shipped: list[str], own: list[str]) -> list[str]:
    """The user's patterns join the shipped ones, and `!PATTERN` takes one of those out."""
    patterns = dict.fromkeys([*shipped, *own])
    taken_out = {pattern[1:] for pattern in own if pattern.startswith("!")} & set(shipped)
    return [pattern for pattern in patterns if pattern.removeprefix("!") not in taken_out]


def _from_here(value: Any) -> Any:
    """Paths given by the caller start from the working folder, not from the config's."""
    if isinstance(value, list):
        return [_from_here(item) for item in value]
    return anchored(value) if isinstance(value, Path) else value
