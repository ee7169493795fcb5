"""Scores recordings for synthetic speech: `Engine().score("call.wav")`."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hearsay_engine.errors import HearsayError
    from hearsay_engine.report import DetectorResult, Report, Segment
    from hearsay_engine.scoring.engine import Engine
    from hearsay_engine.settings.config import Config, load_config

__all__ = ["Config", "DetectorResult", "Engine", "HearsayError", "Report", "Segment", "load_config"]

_MODULES = {
    "Config": "settings.config",
    "load_config": "settings.config",
    "Engine": "scoring.engine",
    "HearsayError": "errors",
}

# onnxruntime's official builds send usage data to Microsoft unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the dashboard and `hearsay list` never load the numerics.
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'report')}"), name)
