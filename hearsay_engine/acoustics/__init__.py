"""Named acoustic measurements of a clip, for the tree models and for calibration."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from hearsay_engine.audio import Samples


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

    def vector(self) -> Samples:
        return np.array(list(self.values.values()), np.float32)
