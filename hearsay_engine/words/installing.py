"""Whisper's files, which are fetched once, converted to eight bits, and read offline from then on."""

from importlib import util
from pathlib import Path

from hearsay_engine.errors import ModelError, NotInstalledError
from hearsay_engine.extras import needing
from hearsay_engine.models import hub
from hearsay_engine.models.weights import Weights, published
from hearsay_engine.settings.config import Config

FILES = [*hub.TRANSFORMERS_FILES, "generation_config.json", "tokenizer.json", "tokenizer_config.json"]
_CARRIED = ["preprocessor_config.json", "tokenizer.json"]


def install(config: Config, origin: Path | None = None, *, again: bool = True) -> None:
    check_extra()
    model = config.words.model
    source = published(model, origin, FILES)[0].parent

    def convert(target: Path) -> None:
        with needing("words", "A transcript"):
            from ctranslate2.converters import TransformersConverter
            from transformers.utils import logging

        logging.disable_progress_bar()
        logging.set_verbosity_error()
        try:
            TransformersConverter(str(source), copy_files=_CARRIED).convert(
                str(target), quantization="int8", force=True
            )
        except Exception as error:  # They come from several libraries.
            raise ModelError(f"{model} cannot be converted (words.model): {error}") from error

    Weights(config.weights_dir).make(_name(config), convert, again=again)


def folder(config: Config, *, verify: bool = True) -> Path:
    return Weights(config.weights_dir).optional(_name(config), "words", verify=verify)


def _name(config: Config) -> str:
    return f"{config.words.model}-int8"


def check_extra() -> None:
    """Without importing it, which takes seconds."""
    with needing("words", "A transcript"):
        for package in ("faster_whisper", "torch", "transformers"):
            if not util.find_spec(package):
                raise ImportError(f"No module named {package!r}")


def make_ready(config: Config) -> None:
    """For commands, where the progress of a download can be seen. The daemon fetches nothing."""
    check_extra()
    try:
        folder(config, verify=False)
    except NotInstalledError:
        install(config, again=False)
