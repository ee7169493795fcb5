"""Finds a detector's class from its line in the registry."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any

from hearsay_engine.registry import DETECTORS


def detector_class(name: str) -> Any:
    return getattr(import_module(f"{__package__}.{name}"), DETECTORS[name].class_name)


def hearing(names: Iterable[str], *hears: str) -> list[str]:
    """The detectors whose `hears` is one of these. The voters that hear `speech` are the quick ones."""
    return [name for name in names if detector_class(name).hears in hears]
