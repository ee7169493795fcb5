"""Reads a YAML file over its shipped defaults, and explains what is wrong with it."""

from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo

from hearsay_engine.errors import ConfigError


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def _anchored(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or "", path.expanduser()).absolute()


Folder = Annotated[Path, AfterValidator(_anchored)]
Positive = Annotated[float, Field(gt=0, strict=True)]
Count = Annotated[int, Field(gt=0, strict=True)]
Share = Annotated[float, Field(ge=0, le=1, strict=True)]

S = TypeVar("S", bound=Section)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            values = yaml.load(file, yaml.CSafeLoader)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}.") from error
    except yaml.YAMLError as error:
        raise ConfigError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(values, dict | None):
        raise ConfigError(f"{path} must hold `key: value` lines.")
    return values or {}


def validate(
    model: type[S], defaults: dict[str, Any], path: Path | None, base: Path | None, /, **overrides: Any
) -> S:
    """`defaults`, then the file at `path`, then `overrides`. Relative folders start from `base`."""
    values = _merged(defaults, read_yaml(path) if path else {}) | overrides
    try:
        return model.model_validate(values, context=base)
    except ValidationError as error:
        problems = [_explain(model, problem) for problem in error.errors()]
        raise ConfigError("\n".join(f"{path or 'settings'}: {line}" for line in problems)) from None


def _merged(defaults: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(defaults)
    for key, value in changes.items():
        default = defaults.get(key)
        if isinstance(default, dict) and isinstance(value, dict | None):
            value = _merged(default, value or {})
        merged[key] = value
    return merged


def _explain(model: type[Section], problem: Any) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        for part in problem["loc"][:-1]:
            if field := model.model_fields.get(part):
                kinds = (field.annotation, *get_args(field.annotation))
                model = next(kind for kind in kinds if hasattr(kind, "model_fields"))  # type: ignore[assignment]
        return f"unknown key `{key}`. Allowed here: {', '.join(model.model_fields)}."
    if problem["type"] == "value_error":
        return f"`{key}`: {problem['ctx']['error']}" if key else str(problem["ctx"]["error"])
    if problem["type"] == "missing":
        return f"`{key}` is missing."
    return f"`{key}` is {problem['input']!r}. {problem['msg']}."
