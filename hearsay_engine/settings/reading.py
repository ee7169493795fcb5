"""Reads a YAML file over its shipped defaults, and explains what is wrong with it."""

import re
from datetime import date
from pathlib import Path
from typing import Annotated, Any, get_args

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo

from hearsay_engine.errors import ConfigError

_PASSWORD = re.compile(r"://\S*@")  # In an address. These messages go to the log.


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def anchored(path: Path, base: Path | None = None) -> Path:
    """Absolute, with `~` expanded. A relative path starts from `base`, or from the working folder."""
    if "\0" in str(path):
        raise ConfigError(f"{str(path)!r} is not a path: it holds a NUL.")
    try:
        return Path(base or "", path.expanduser()).absolute()
    except RuntimeError:
        raise ConfigError(f"{path} cannot be found: {path.parts[0]} is no user's home folder.") from None


def _from_config(path: Path, info: ValidationInfo) -> Path:
    return anchored(path, info.context)


Folder = Annotated[Path, AfterValidator(_from_config)]
Positive = Annotated[float, Field(gt=0, strict=True)]
Count = Annotated[int, Field(gt=0, strict=True)]
Share = Annotated[float, Field(ge=0, le=1, strict=True)]


class _Loader(yaml.CSafeLoader):
    """PyYAML keeps the last of two equal keys, and lets Python's own errors out of a bad value."""

    def construct_document(self, node: yaml.Node) -> Any:
        self._check_keys(node, set())  # Before `<<` brings in keys that may be overridden.
        return super().construct_document(node)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except ValueError, LookupError, AttributeError:
            raise yaml.YAMLError(
                f"`{node.value}` on line {node.start_mark.line + 1} is not a valid "
                f"{node.tag.rpartition(':')[2]}. If it is text, put it in quotes."
            ) from None

    def _check_keys(self, node: yaml.Node, seen: set[yaml.Node]) -> None:
        if isinstance(node, yaml.ScalarNode) or node in seen:
            return
        seen.add(node)
        if isinstance(node, yaml.SequenceNode):
            for item in node.value:
                self._check_keys(item, seen)
            return
        lines: dict[str, int] = {}
        for key, value in node.value:
            if isinstance(key, yaml.ScalarNode):
                line = key.start_mark.line + 1
                if key.value in lines:
                    raise yaml.YAMLError(
                        f"`{key.value}` is given twice, on lines {lines[key.value]} and {line}. Keep one."
                    )
                lines[key.value] = line
            self._check_keys(value, seen)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            values = yaml.load(file, _Loader)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}.") from error
    except RecursionError:
        raise ConfigError(f"{path} is nested too deeply to hold settings.") from None
    except yaml.YAMLError as error:
        raise ConfigError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(values, dict | None):
        raise ConfigError(f"{path} must hold `key: value` lines.")
    return values or {}


def validate[S: Section](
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
    shown = _PASSWORD.sub("://", repr(problem["input"]))
    unquoted = problem["type"] in ("string_type", "path_type") and isinstance(
        problem["input"], int | float | date
    )
    return f"`{key}` is {shown}. {problem['msg']}.{' Put it in quotes.' if unquoted else ''}"
