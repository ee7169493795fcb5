"""Runs the exported encoder once for each clip, for every detector that reads it."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hearsay_engine.audio import Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.models import pooling
from hearsay_engine.models.inputs import filterbank, log_mel
from hearsay_engine.models.runtime import open_session


class Encoder:
    def __init__(self, path: Path, device: str = "cpu") -> None:
        self._session = open_session(path, device=device)
        self._inputs = {item.name: item.shape for item in self._session.get_inputs()}
        self._names = [item.name for item in self._session.get_outputs()]

    def taps(self, clip: Clip) -> pooling.Taps:
        """Hidden states (`state_0`, ...) and any feed-forward activations (`units_1`, ...); 20 ms a row."""
        return clip.memo((self, "taps"), lambda: self._run([self._input(clip)])[0])

    def pooled(self, clip: Clip, names: Iterable[str] | None = None) -> dict[str, NDArray[np.float16]]:
        def pool(name: str) -> NDArray[np.float16]:
            return pooling.pool(name, self.taps(clip)[name])

        return {
            name: clip.memo((self, name), partial(pool, name), keep=True) for name in names or self._names
        }

    def steps(self, clip: Clip, layers: Sequence[int]) -> NDArray[np.int8]:
        """Shaped (steps, layers, width)."""
        states = [self.taps(clip)[f"state_{layer}"] for layer in layers]
        return clip.memo(
            (self, "steps", *layers), lambda: np.stack([pooling.steps(state) for state in states], 1)
        )

    def run_together(self, clips: Sequence[Clip]) -> None:
        """Fill the memos of `clips` in batches, which is what keeps a GPU busy.

        Never for the int8 graph: it scales a whole batch at once, so clips would affect each other.
        """
        batches: dict[int, list[tuple[Clip, Samples]]] = {}
        for clip in clips:
            given = self._input(clip)
            # The wav2vec2 family normalises over time, so only equal lengths can share a batch.
            batches.setdefault(0 if "heard" in self._inputs else len(given), []).append((clip, given))
        for batch in batches.values():
            results = self._run([given for _, given in batch])
            for (clip, _), taps in zip(batch, results, strict=True):
                clip.memo((self, "taps"), partial(dict, taps))

    def _input(self, clip: Clip) -> Samples:
        if shape := self._inputs.get("log_mel"):
            return log_mel(clip.prepared, shape[2])
        if shape := self._inputs.get("filterbank"):
            return filterbank(clip.prepared, shape[2])
        return clip.prepared

    def _run(self, inputs: Sequence[Samples]) -> list[dict[str, Samples]]:
        lengths = np.array([len(given) for given in inputs])
        heard = np.arange(lengths.max()) < lengths[:, None]
        batch = np.zeros((*heard.shape, *inputs[0].shape[1:]), np.float32)
        batch[heard] = np.concatenate(inputs)
        feed = dict(zip(self._inputs, (batch, heard.astype(np.float32)), strict=False))
        outputs = dict(zip(self._names, self._session.run(None, feed), strict=True))
        if "log_mel" in self._inputs:
            lengths = (lengths + 1) // 2  # Whisper halves its frames.
        return [
            {name: output[row, :length] for name, output in outputs.items()}
            for row, length in enumerate(lengths)
        ]
