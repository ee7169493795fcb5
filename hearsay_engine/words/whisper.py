"""Whisper, through transformers."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.errors import ModelError
from hearsay_engine.extras import needing
from hearsay_engine.settings.config import Config
from hearsay_engine.words import installing

_PEAK = 0.5  # Its spectrogram has a fixed floor, so a faint call is made louder first.


class Whisper:
    def __init__(self, config: Config) -> None:
        installing.check_extra()
        folder, language = installing.folder(config), config.words.language
        with needing("words", "A transcript"):
            from transformers import pipeline
            from transformers.utils import logging

        logging.disable_progress_bar()
        logging.set_verbosity_error()
        self.name = Path(config.words.model).name
        self._options = {"num_beams": 1, **({"language": language} if language else {})}
        try:
            self._pipeline = pipeline("automatic-speech-recognition", str(folder), device=config.device)
        except (OSError, ValueError) as error:
            raise ModelError(f"{config.words.model} cannot be loaded (words.model): {error}") from error
        _spare_the_encoder(self._pipeline.model.get_encoder())

    def hear(self, samples: Samples) -> list[tuple[float, float, str]]:
        length_s = len(samples) / RATE
        sound = {"raw": samples * np.float32(_PEAK / (np.abs(samples).max() or 1)), "sampling_rate": RATE}
        heard: Any = self._pipeline(sound, return_timestamps="word", generate_kwargs=self._options)
        return [(w["timestamp"][0], w["timestamp"][1] or length_s, w["text"]) for w in heard["chunks"]]


def _spare_the_encoder(encoder: Any) -> None:
    """Words are timed by the decoder's attention, but transformers then keeps the encoder's too, which is
    slow and takes over a gigabyte. It also runs the encoder twice on one sound: first to find the language.
    """
    fast, forward = deepcopy(encoder.config), encoder.forward
    for module in encoder.modules():
        if hasattr(module, "config"):
            module.config = fast
    last: dict[str, Any] = {}

    def once(input_features: Any, **_: Any) -> Any:
        if not (last and last["heard"].equal(input_features)):
            last.update(heard=input_features, states=forward(input_features))
        return type(last["states"])(**last["states"])  # A copy, because generation changes it.

    encoder.forward = once
