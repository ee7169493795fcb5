"""Named acoustic measurements of a clip, for the tree models and for calibration."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from hearsay_engine.audio import Samples
from hearsay_engine.errors import ModelError

Band = tuple[int, int]  # In Hz.

# A band with this share of the usual energy holds only rounding noise, which must not be scaled up.
EMPTY_BAND = 0.02


@dataclass
class Measures:
    """Values by name, each with the plain words that an evidence sentence uses for it."""

    values: dict[str, float] = field(default_factory=dict)
    words: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, value: float | np.floating, words: str) -> None:
        self.values[name] = float(value)
        self.words[name] = words

    def spread(self, name: str, series: ArrayLike, words: str) -> None:
        """The mean and the deviation of `series`; zero for both if it is empty."""
        values = np.asarray(series)
        self.add(f"{name}_mean", values.mean() if values.size else 0, words)
        self.add(f"{name}_sd", values.std() if values.size else 0, f"variation in {words}")

    def vector(self, names: Iterable[str] | None = None) -> Samples:
        """A model asks by the names on its card, so the order of measuring never matters."""
        try:
            return np.array([self.values[name] for name in names or self.values], np.float32)
        except KeyError as error:
            raise ModelError(f"its model reads {error}, which is not measured; train it again") from None


def in_band(band_hz: Band) -> str:
    return f" in {band_hz[0] / 1000:g}-{band_hz[1] / 1000:g} kHz"
