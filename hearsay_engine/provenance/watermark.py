"""Resemble AI's Perth watermark, read by its makers' package."""

import io
import sys
from contextlib import redirect_stdout
from importlib.resources import files
from types import SimpleNamespace
from typing import Any

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.extras import import_torchaudio, needing
from hearsay_engine.report import Declaration

MARKED = Declaration("watermark", "Resemble AI", True, "unsigned")


class Perth:
    def __init__(self) -> None:
        with needing("perth", "provenance.watermark"):
            import librosa  # noqa: F401  Perth would hide the lack of it.

            self._reader = watermarker()

    def __call__(self, samples: Samples) -> float:
        """From 0 to 1: how sure the network is that the samples are marked."""
        import torch

        with torch.inference_mode():
            return float(self._reader.get_watermark(samples, RATE, round=False))


def watermarker() -> Any:
    import_torchaudio()
    # Perth finds its weights through pkg_resources, which setuptools has dropped.
    lent: Any = SimpleNamespace(resource_filename=lambda package, name: str(files(package) / name))
    borrowed = sys.modules.setdefault("pkg_resources", lent) is lent
    try:
        from perth.perth_net import PerthImplicitWatermarker
    finally:
        if borrowed:
            del sys.modules["pkg_resources"]
    with redirect_stdout(io.StringIO()):
        return PerthImplicitWatermarker()
