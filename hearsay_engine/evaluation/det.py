"""The DET plot: misses against false alarms, on normal-deviate axes."""

from collections.abc import Sequence
from pathlib import Path
from statistics import NormalDist

import numpy as np

from hearsay_engine.evaluation.conditions import CHANNELS, SHORTCUTS
from hearsay_engine.evaluation.rates import arrays
from hearsay_engine.evaluation.trials import Trial
from hearsay_engine.extras import needing
from hearsay_engine.grouping import grouped
from hearsay_engine.labelled import metrics
from hearsay_engine.labelled.manifest import NONSPEECH

with needing("plot", "The DET plot"):
    from matplotlib.figure import Figure

_deviate = np.vectorize(NormalDist().inv_cdf)


def draw_det(trials: Sequence[Trial], target: Path) -> None:
    figure = Figure(figsize=(7, 5), layout="constrained")
    axes, ticks = figure.subplots(), np.array([0.2, 0.5, 1, 2, 5, 10, 20, 40, 60, 80])
    speech = (t for t in trials if t.example.label != NONSPEECH and t.condition not in SHORTCUTS)
    for name, own in grouped(speech, lambda trial: trial.condition).items():
        curve = (_deviate(rate.clip(1e-4, 1 - 1e-4)) for rate in metrics.error_curve(*arrays(own)))
        axes.plot(*curve, label=name, linestyle=":" if name in CHANNELS else "-")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(_deviate(ticks / 100), [f"{tick:g}" for tick in ticks])
    limits = _deviate([0.001, 0.85])
    axes.set(xlim=limits, ylim=limits, xlabel="Real speech flagged (%)", ylabel="Synthetic speech missed (%)")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper")
    figure.savefig(target, dpi=110)
