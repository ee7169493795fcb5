"""What a window has been through: three plain measurements, and what a probe on the encoder hears."""

from collections.abc import Callable

import numpy as np

from hearsay_engine.acoustics.conditions import PLAIN_CONDITIONS, basics
from hearsay_engine.audio import Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.fusion.logistic import sigmoid
from hearsay_engine.models.cards import Model
from hearsay_engine.models.encoder import Encoder
from hearsay_engine.models.weights import EncoderSpec
from hearsay_engine.wording import HEARD_CONDITIONS

NAMED_ABOVE = 0.5


class Conditions:
    """Gives a clip's value, from 0 to 1, for each of the conditions that the calibration names."""

    def __init__(self, calibration: Model, encoder: Callable[[EncoderSpec], Encoder]) -> None:
        self._model, self._encoder = calibration, encoder
        self.names: list[str] = calibration.card["conditions"]

    def __call__(self, clip: Clip) -> Samples:
        return clip.memo((self, "conditions"), lambda: self._measure(clip), keep=True)

    def named(self, values: Samples) -> list[str]:
        pairs = zip(self.names, values, strict=True)
        return [name for name, value in pairs if name in HEARD_CONDITIONS and value > NAMED_ABOVE]

    def _measure(self, clip: Clip) -> Samples:
        values = [basics(clip).values[name] for name in PLAIN_CONDITIONS]
        if taps := self._model.card.get("condition_taps"):
            pooled = np.concatenate(list(self._encoder(self._model.encoder).pooled(clip, taps).values()))
            arrays = self._model.arrays
            values += sigmoid(
                pooled.astype("f4") @ arrays["conditions.weight"] + arrays["conditions.bias"]
            ).tolist()
        return np.array(values, np.float32)
