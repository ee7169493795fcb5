"""A few seconds of one channel, and the intermediates that detectors share."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from hearsay_engine.audio import RATE, Samples, pitch, spectrum
from hearsay_engine.audio.prepare import ENGINEERED_RMS, prepare


@dataclass(frozen=True)
class Span:
    """Where a clip lies in its recording."""

    start_s: float
    end_s: float
    channel: int = 0

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s


class Clip:
    """Read-only samples with a memo. `voice` is Silero's probability for each 32 ms."""

    def __init__(self, samples: Samples, voice: Samples | None = None) -> None:
        self.samples = _frozen(samples.view())
        self.voice = _frozen(np.zeros(0, np.float32) if voice is None else voice.view())
        self._memo: dict[Hashable, Any] = {}
        self._kept: dict[Hashable, Any] = {}

    def memo[T](self, key: Hashable, compute: Callable[[], T], *, keep: bool = False) -> T:
        """`keep` is for small results, which outlast `forget`."""
        memo = self._kept if keep else self._memo
        if key not in memo:
            memo[key] = _frozen(compute())
        return cast(T, memo[key])

    def forget(self) -> None:
        """Free the intermediates, which are a hundred times the size of the samples."""
        self._memo.clear()

    @property
    def prepared(self) -> Samples:
        """Low-passed and trimmed, at unit variance: what neural models hear."""
        return self._preparation[0]

    @property
    def trimmed_s(self) -> float:
        """How much of the start is missing from `prepared`."""
        return self._preparation[1] / RATE

    @property
    def audible_s(self) -> float:
        return len(self.prepared) / RATE

    @property
    def engineered(self) -> Samples:
        return self.memo("engineered", lambda: self.prepared * np.float32(ENGINEERED_RMS))

    @property
    def stft(self) -> spectrum.Spectrum:
        return self.memo("stft", lambda: spectrum.stft(self.engineered))

    @property
    def power(self) -> Samples:
        return self.memo("power", lambda: spectrum.power(self.stft) + np.float32(1e-10))

    @property
    def loudness_db(self) -> Samples:
        return self.memo("loudness", lambda: spectrum.decibels(self.power.sum(axis=1)))

    @property
    def pitch(self) -> pitch.Pitch:
        return self.memo("pitch", lambda: pitch.track(self.engineered))

    @property
    def _preparation(self) -> tuple[Samples, int]:
        def compute() -> tuple[Samples, int]:
            samples, start = prepare(self.samples)
            return _frozen(samples), start

        return self.memo("prepared", compute)


def _frozen[T](value: T) -> T:
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    return value
