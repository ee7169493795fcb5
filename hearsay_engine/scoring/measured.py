"""What the detectors found in a call while it ran, so that its final run need not hear it again."""

import copy
import hashlib
import pickle
from collections.abc import Iterable
from functools import partial
from typing import Any

from hearsay_engine.audio.clip import Clip
from hearsay_engine.detectors.contract import Detector


class Measured:
    """Keyed by the sound itself, so it can save work but never change a report.

    `earlier` is what `take_new` gave in another of our processes, with the same models and settings.
    """

    def __init__(self, earlier: Iterable[bytes] = ()) -> None:
        self._values: dict[tuple[str, bytes], Any] = {}
        self._new: dict[tuple[str, bytes], Any] = {}
        for batch in earlier:
            self._values |= pickle.loads(batch)

    def has(self, name: str, clip: Clip) -> bool:
        return (name, _digest(clip)) in self._values

    def through(self, name: str, detector: Detector[Any]) -> Detector[Any]:
        """The same detector, which measures no clip twice."""
        twin = copy.copy(detector)
        vars(twin).update(measure=partial(self._measure, name, detector), conclude=detector.conclude)
        return twin

    def take_new(self) -> bytes:
        new, self._new = self._new, {}
        return pickle.dumps(new)

    def _measure(self, name: str, detector: Detector[Any], clip: Clip) -> Any:
        if (key := (name, _digest(clip))) not in self._values:
            self._values[key] = self._new[key] = detector.measure(clip)
        return self._values[key]


def _digest(clip: Clip) -> bytes:
    return clip.memo("digest", lambda: hashlib.sha256(clip.samples.tobytes() + clip.voice.tobytes()).digest())
