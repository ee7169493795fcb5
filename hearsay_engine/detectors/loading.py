"""Finds a detector's class from its line in the registry."""

from importlib import import_module
from typing import Any

from hearsay_engine.registry import DETECTORS


def detector_class(name: str) -> Any:
    return getattr(import_module(f"{__package__}.{name}"), DETECTORS[name].class_name)
