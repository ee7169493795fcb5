"""The parts that evaluation's routes are built from.

None is shared with the damage done in training: a model that had only learned the quirks of that code
would pass a test made of it.
"""

from fractions import Fraction

import av
import av.filter
import numpy as np
from numpy.random import Generator

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.prepare import rms
from hearsay_engine.fusion.logistic import Floats


def peaking_at(peak: float, samples: Floats) -> Samples:
    return np.asarray(samples * (peak / (float(np.abs(samples).max()) or 1)), np.float32)


def over(speech: Floats, background: Floats, below_db: float) -> Samples:
    """`speech` with a background of the same length, `below_db` quieter."""
    level = rms(np.asarray(speech, np.float32)) / 10 ** (below_db / 20)
    return np.asarray(speech + background * (level / (float(background.std()) or 1)), np.float32)


def convolved(samples: Floats, response: Floats) -> Samples:
    """With the whole of its tail."""
    length = len(samples) + len(response) - 1
    size = 1 << length.bit_length()
    product = np.fft.rfft(samples, size) * np.fft.rfft(response, size)
    return np.fft.irfft(product, size)[:length].astype(np.float32)


def filtered(samples: Floats, *filters: str, rate_hz: int = RATE) -> Samples:
    """Through FFmpeg's filters, each written `name=arguments`, and resampled to `rate_hz`."""
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add_abuffer(format="flt", sample_rate=RATE, layout="mono", time_base=Fraction(1, RATE))
    steps = [*filters, f"aformat=sample_fmts=flt:sample_rates={rate_hz}"]
    nodes = [graph.add(*step.split("=", 1)) for step in steps]
    graph.link_nodes(source, *nodes, graph.add("abuffersink")).configure()
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples[None], np.float32), "flt", "mono")
    frame.sample_rate, frame.pts = RATE, 0
    graph.push(frame)
    graph.push(None)
    parts = []
    while True:
        try:
            parts.append(graph.pull().to_ndarray()[0])
        except av.EOFError:
            return np.concatenate(parts, dtype=np.float32)


def ambience(length: int, random: Generator) -> Samples:
    """Fans and traffic: rumble under a little hiss, drifting in level."""
    rumble, hiss = random.standard_normal((2, length))
    noise = over(
        filtered(rumble, "highpass=f=50", f"lowpass=f={random.uniform(100, 600)}:p=1"),
        hiss,
        random.uniform(15, 30),
    )
    seconds = np.arange(length) / RATE
    drift_db = np.interp(
        seconds, np.arange(seconds[-1] + 2), random.normal(0, 1.5, int(np.ceil(seconds[-1] + 2)))
    )
    return np.asarray(noise * 10 ** (drift_db / 20), np.float32)
