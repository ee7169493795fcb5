"""Everything that can be done to a clip before it is scored: routes, plain channels and shortcut checks."""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.codecs import Codec, encode
from hearsay_engine.evaluation.routes import ROUTES, WAV, Music, Route
from hearsay_engine.evaluation.signals import convolved, filtered, over, peaking_at

CLEAN = "clean"
_SHORTEST = RATE // 4  # Filters and codecs give nothing back for less than a frame or two.


def _saved_as(codec: Codec) -> Route:
    return lambda samples, *_: (samples, codec)


def _hissing(samples: Samples, random: Generator, _: Music) -> tuple[Samples, Codec]:
    return over(samples, random.standard_normal(len(samples)), 20), WAV


def _humming(samples: Samples, random: Generator, _: Music) -> tuple[Samples, Codec]:
    """50 Hz is the hard case, since many decoders make 50 frames a second."""
    harmonics, points = np.arange(1, 159), 2**14
    heights = random.random(len(harmonics)) / harmonics * np.exp(2j * np.pi * random.random(len(harmonics)))
    cycle = np.fft.irfft(np.r_[0, heights], points)
    turns = np.arange(len(samples)) * (random.normal(50, 0.025) / RATE)  # A grid is never quite on.
    return over(samples, cycle[(turns % 1 * points).astype(int)], 30), WAV


def _reverberant(samples: Samples, random: Generator, _: Music) -> tuple[Samples, Codec]:
    """A diffuse tail of 0.1 to 0.7 s, up to 15 dB below the direct sound."""
    fading = np.logspace(0, -3, int(random.uniform(0.1, 0.7) * RATE))
    tail = filtered(
        fading * random.standard_normal(len(fading)), f"lowpass=f={random.uniform(500, 7000)}:p=1"
    )
    response = np.r_[np.linalg.norm(tail) * 10 ** (random.uniform(0, 15) / 20), tail]
    return peaking_at(0.7, convolved(samples, response)[: len(samples)]), WAV


CHANNELS: dict[str, Route] = {
    "white noise, 20 dB": _hissing,
    "8 kHz mu-law": _saved_as(Codec("pcm_mulaw", "wav", 8000)),
    "Opus, 16 kbit/s": _saved_as(Codec("libopus", "ogg", RATE, 16_000)),
    "50 Hz hum, 30 dB": _humming,
    "reverberation": _reverberant,
}
SHORTCUTS: dict[str, Route] = {
    "level: 30 dB lower": lambda x, *_: (x * np.float32(10**-1.5), Codec("pcm_s24le", "wav")),
    "leading silence: 2 s": lambda x, *_: (np.pad(x, (2 * RATE, 0)), WAV),
    "sample rate: 44.1 kHz": _saved_as(Codec("pcm_s16le", "wav", 44_100)),
}


def save_changed(samples: Samples, condition: str, random: Generator, music: Music, folder: Path) -> Path:
    """Write what becomes of `samples` under `condition` to a file in `folder`."""
    padded = np.pad(peaking_at(0.7, samples), (0, max(0, _SHORTEST - len(samples))))
    changed, codec = (ROUTES | CHANNELS | SHORTCUTS)[condition](padded, random, music)
    file = folder / f"changed.{codec.container}"
    encode(changed, file, codec)
    return file
