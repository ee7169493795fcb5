"""Whisper's files, which are fetched once and read offline from then on."""

import os
from importlib import util
from pathlib import Path

from hearsay_engine.errors import NotInstalledError
from hearsay_engine.extras import needing
from hearsay_engine.models import hub
from hearsay_engine.models.weights import Weights
from hearsay_engine.settings.config import Config

FILES = [*hub.TRANSFORMERS_FILES, "generation_config.json", "tokenizer.json", "tokenizer_config.json"]


def install(config: Config, origin: Path | None = None) -> None:
    if not os.path.isdir(config.words.model):
        Weights(config.weights_dir).install(config.words.model, origin, FILES)


def folder(config: Config, *, verify: bool = True) -> Path:
    return Weights(config.weights_dir).optional(config.words.model, "words", verify=verify)


def check_extra() -> None:
    """Without importing it, which takes seconds."""
    with needing("words", "A transcript"):
        for package in ("torch", "transformers"):
            if not util.find_spec(package):
                raise ImportError(f"No module named {package!r}")


def make_ready(config: Config) -> None:
    """For commands, where the progress of a download can be seen. The daemon fetches nothing."""
    check_extra()
    try:
        folder(config, verify=False)
    except NotInstalledError:
        install(config)
