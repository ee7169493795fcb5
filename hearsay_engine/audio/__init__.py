"""Decoding, channel choice, windowing and preparation: the one path that all audio takes."""

import numpy as np
from numpy.typing import NDArray

RATE = 16_000

Samples = NDArray[np.float32]
