"""What a model is fitted with, besides its rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from hearsay_engine.fitting.measurements import Encoded, Measurements
from hearsay_engine.fitting.rows import Row
from hearsay_engine.labelled.progress import Track
from hearsay_engine.models.weights import SMALL, EncoderSpec, small_graph


@dataclass(frozen=True)
class Bench:
    measurements: Measurements
    graphs: Mapping[EncoderSpec, Path]  # The first is the one that every neural model shares.
    seed: int

    @property
    def encoder(self) -> EncoderSpec:
        return next(iter(self.graphs))

    @cached_property
    def small(self) -> Bench:
        """For the models that hear every window."""
        return replace(self, graphs={SMALL: small_graph()})

    @property
    def track(self) -> Track:
        return self.measurements.track

    def encoded(self, rows: Sequence[Row], spec: EncoderSpec | None = None) -> Encoded:
        return self.measurements.encoded(rows, self.graphs[spec or self.encoder])
