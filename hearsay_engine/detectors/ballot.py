"""The votes on a recording's windows, side by side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearsay_engine.audio import Samples
from hearsay_engine.audio.clip import Span
from hearsay_engine.detectors.context import Context
from hearsay_engine.detectors.contract import Heard
from hearsay_engine.fusion.calibration import Calibration
from hearsay_engine.fusion.logistic import Floats
from hearsay_engine.fusion.runs import Indices


@dataclass(frozen=True)
class Vote[D]:
    logit: float
    conditions: Samples
    detail: D


class Ballot:
    """Each window is calibrated for the voters that heard it, which are fewer where it was settled."""

    def __init__(
        self, context: Context, votes: Mapping[str, Heard[Vote[Any]]], spans: Sequence[Span]
    ) -> None:
        self.voters, self._fusion = list(votes), context.fusion
        self.conditions = np.zeros((len(spans), len(context.conditions.names)), np.float32)
        self._logits = np.full((len(votes), len(spans)), np.nan)
        places = {span: at for at, span in enumerate(spans)}
        for row, heard in zip(self._logits, votes.values(), strict=True):
            for span, vote in heard:
                if (at := places.get(span)) is not None:
                    row[at], self.conditions[at] = vote.logit, vote.conditions

    @property
    def ratios(self) -> Floats:
        """The fused log-likelihood ratio of each window."""
        ratios = np.zeros(len(self.conditions))
        for windows, blend in self._panels():
            logits = dict(zip(self.voters, self._logits[:, windows], strict=True))
            ratios[windows] = blend(logits, self.conditions[windows])
        return ratios

    def shares(self, among: Indices) -> dict[str, float]:
        """Of the vote on those windows, for each voter that heard any window at all."""
        shares: dict[str, float] = {}
        for windows, blend in self._panels():
            own = among[windows[among]]
            for name, share in blend.shares(self.conditions[own]).items():
                shares[name] = shares.get(name, 0) + share * len(own) / len(among)
        return shares

    def _panels(self) -> Iterator[tuple[NDArray[np.bool_], Calibration]]:
        heard = ~np.isnan(self._logits)
        panels = 2 ** np.arange(len(heard)) @ heard
        for panel in sorted(set(panels.tolist()) - {0}):
            windows = panels == panel
            yield windows, self._fusion.calibration(list(compress(self.voters, heard[:, windows.argmax()])))
