"""Changes of speed, tempo and pitch."""

import av
import av.filter
import numpy as np
from numpy.random import Generator
from scipy.fft import next_fast_len
from scipy.signal import ShortTimeFFT, resample

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.spectrum import hann


def at_speed(samples: Samples, speed: float) -> Samples:
    """Played faster, and so higher."""
    size = next_fast_len(len(samples) + 512, real=True)
    played = resample(np.pad(samples, (0, size - len(samples))), round(size / speed))
    return np.asarray(played[: int(len(samples) / speed)], dtype=np.float32)


def at_tempo(samples: Samples, tempo: float, random: Generator) -> Samples:
    """Faster at the same pitch, in either of the two ways that editors do it."""
    return (_by_overlap if random.random() < 0.8 else _by_phase)(samples, tempo)


def _by_overlap(samples: Samples, tempo: float) -> Samples:
    frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), format="flt", layout="mono")
    frame.sample_rate, frame.pts = RATE, 0
    graph = av.filter.Graph()
    source = graph.add_abuffer(sample_rate=RATE, format="flt", layout="mono")
    graph.link_nodes(source, graph.add("atempo", f"{tempo:.4f}"), graph.add("abuffersink")).configure()
    graph.push(frame)
    graph.push(None)
    parts = []
    try:
        while True:
            parts.append(graph.pull().to_ndarray()[0])
    except av.EOFError:
        return np.concatenate(parts, dtype=np.float32)


def _by_phase(samples: Samples, tempo: float) -> Samples:
    transform = ShortTimeFFT(hann(512), 128, RATE)
    spectrum = transform.stft(samples)
    at = np.arange(0, spectrum.shape[1] - 1, tempo).astype(int)
    turns = np.angle(spectrum[:, at + 1] * spectrum[:, at].conj())
    phase = np.angle(spectrum[:, :1]) + turns.cumsum(axis=1) - turns
    return transform.istft(np.abs(spectrum[:, at]) * np.exp(1j * phase)).astype(np.float32)
