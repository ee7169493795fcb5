"""Codecs and lost packets."""

import shutil
import subprocess
from importlib.util import find_spec

import numpy as np
from numpy.random import Generator
from scipy.signal import resample_poly

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.codecs import Codec, round_trip
from hearsay_engine.training.damage.sound import at_peak, band_passed

MU_LAW, A_LAW = Codec("pcm_mulaw", "wav", 8000), Codec("pcm_alaw", "wav", 8000)
LANDLINE = (MU_LAW, MU_LAW, A_LAW, Codec("pcm_s16le", "wav", 8000), Codec("g726", "wav", 8000, 32_000))
# These model the voice, as a mobile network's codecs do.
LOW_RATE = (
    *(Codec("libopus", "ogg", 8000, rate) for rate in (6000, 8000, 12_000)),
    Codec("g723_1", "wav", 8000, 6300),
    Codec("real_144", "rm", 8000),
)
VOICE_NOTE = (
    *(Codec("libopus", "ogg", RATE, kbit * 1000) for kbit in (6, 9, 12, 16, 16, 24)),
    *(Codec("libmp3lame", "mp3", RATE, kbit * 1000) for kbit in (24, 32, 48)),
    Codec("g722", "wav"),
)
VIDEO = tuple(Codec("aac", "adts", RATE, kbit * 1000) for kbit in (24, 32, 48, 64))
PACKET = RATE // 50
_RAW = ["-t", "raw", "-r", "8000", "-e", "signed", "-b", "16", "-c", "1", "-"]


def outside_tools() -> dict[str, bool]:
    """What widens the damage beyond FFmpeg's codecs, and whether each is installed."""
    programs = {"sox (AMR and GSM)": "sox", "speex": "speexenc"}
    found = {name: bool(shutil.which(program)) for name, program in programs.items()}
    return found | {"pyrnnoise": bool(find_spec("pyrnnoise"))}


def saved(samples: Samples, codec: Codec, peak: float = 0.9) -> Samples:
    return round_trip(at_peak(samples, peak), codec)


def coded(samples: Samples, codecs: tuple[Codec, ...], random: Generator) -> Samples:
    peak = random.uniform(0.25, 0.95)
    return saved(samples, codecs[random.integers(len(codecs))], peak)


def by_landline(samples: Samples, random: Generator) -> Samples:
    return coded(_handset(samples, random), LANDLINE, random)


def by_mobile(samples: Samples, random: Generator) -> Samples:
    samples, draw = _handset(samples, random), random.random()
    if draw < 0.62 and shutil.which("sox"):
        kind = ["-t", "amr-nb"] if draw < 0.52 else ["-t", "gsm"]
        mode = ["-C", str(random.integers(8))] if draw < 0.52 else []
        sox = ["sox", "-R", "-D"]
        samples = _piped(samples, 8000, [*sox, *_RAW, *kind, *mode, "-"], [*sox, *kind, "-", *_RAW])
    elif draw < 0.74 and shutil.which("speexenc"):
        samples = _speex(samples, 8000, random)
    else:
        samples = coded(samples, LOW_RATE, random)
    return coded(samples, (MU_LAW, A_LAW), random) if random.random() < 0.7 else samples


def as_voice_note(samples: Samples, random: Generator) -> Samples:
    if random.random() < 0.12 and shutil.which("speexenc"):
        return _speex(samples, RATE, random)
    return coded(samples, VOICE_NOTE, random)


def with_losses(samples: Samples, random: Generator) -> Samples:
    """Bursts of lost packets, left silent, or hidden by repeating the last packet or pitch period."""
    result, share, method = samples.copy(), random.uniform(0.02, 0.15), random.integers(3)
    staying, at = random.uniform(0, 0.6), 2 * PACKET
    while (at := at + PACKET * int(random.geometric(share * (1 - staying)))) < len(result):
        length = min(PACKET * int(random.geometric(1 - staying)), len(result) - at)
        past = result[at - 2 * PACKET : at]
        period = PACKET if method < 2 else PACKET - int(np.correlate(past[:-40], past[PACKET:]).argmax())
        fade = 0.7 ** (np.arange(length) / PACKET) if method else 0
        result[at : at + length] = np.resize(past[-period:], length) * fade
        at += length
    return result


def _handset(samples: Samples, random: Generator) -> Samples:
    return band_passed(samples, random.uniform(150, 320), 3400, (3, 12)) if random.random() < 0.5 else samples


def _speex(samples: Samples, rate_hz: int, random: Generator) -> Samples:
    options = ["--rate", str(rate_hz), "--quality", str(random.integers(7)), "--comp", "1"]
    return _piped(samples, rate_hz, ["speexenc", *options, "-", "-"], ["speexdec", "-", "-"])


def _piped(samples: Samples, rate_hz: int, *commands: list[str]) -> Samples:
    data = (at_peak(resample_poly(samples, rate_hz, RATE), 0.6) * 32767).astype("<i2").tobytes()
    for command in commands:
        data = subprocess.run(command, input=data, capture_output=True, check=True).stdout
    return np.asarray(resample_poly(np.frombuffer(data, "<i2") / 32767, RATE, rate_hz), dtype=np.float32)
