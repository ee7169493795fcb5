"""Whisper, through faster-whisper."""

from pathlib import Path

import numpy as np

from hearsay_engine.audio import Samples
from hearsay_engine.errors import ModelError
from hearsay_engine.extras import needing
from hearsay_engine.settings.config import Config
from hearsay_engine.words import installing

_PEAK = 0.5  # Its spectrogram has a fixed floor, so a faint call is made louder first.


class Whisper:
    def __init__(self, config: Config, threads: int) -> None:
        installing.check_extra()
        folder, self._language = installing.folder(config), config.words.language
        with needing("words", "A transcript"):
            from faster_whisper import WhisperModel

        self.name = Path(config.words.model).name
        try:
            self._model = WhisperModel(str(folder), config.device, compute_type="int8", cpu_threads=threads)
        except (RuntimeError, ValueError) as error:
            raise ModelError(f"{config.words.model} cannot be loaded (words.model): {error}") from error
        if self._language not in (None, *self._model.supported_languages):
            known = ", ".join(sorted(self._model.supported_languages))
            raise ModelError(f"words.language is {self._language!r}, and this Whisper knows: {known}.")

    def hear(self, samples: Samples) -> list[tuple[float, float, str]]:
        sentences, _ = self._model.transcribe(
            samples * np.float32(_PEAK / (np.abs(samples).max() or 1)),
            # Given no language, it runs its encoder once more to guess. `multilingual` guesses for nothing.
            language=self._language or "en",
            multilingual=not self._language and self._model.model.is_multilingual,
            beam_size=1,
            temperature=0,
            condition_on_previous_text=False,
            word_timestamps=True,
        )
        return [(float(w.start), float(w.end), w.word) for sentence in sentences for w in sentence.words]
