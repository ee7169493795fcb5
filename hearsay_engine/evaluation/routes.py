"""The seven ways by which speech reaches an inbox. Each draws a middling severity for every clip."""

import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.codecs import Codec
from hearsay_engine.audio.prepare import rms
from hearsay_engine.audio.spectrum import hann, power, stft
from hearsay_engine.errors import NotInstalledError
from hearsay_engine.evaluation.music import backing
from hearsay_engine.evaluation.room import loudspeaker, room_response
from hearsay_engine.evaluation.signals import ambience, convolved, filtered, over, peaking_at

Music = Sequence[Path]
# What becomes of the samples, and how the result is saved before it is scored.
Route = Callable[[Samples, Generator, Music], tuple[Samples, Codec]]

WAV = Codec("pcm_s16le", "wav")
PACKET = RATE // 50
_AMR_MODES = (0, 2, 4, 7)  # 4.75, 5.9, 7.4 and 12.2 kbit/s, which networks switch between.
_RAW = ("-t", "f32", "-r", "8000", "-c", "1")
_NEEDS_SOX = "The `call` route needs SoX to encode AMR. On Debian or Ubuntu: apt install sox libsox-fmt-base."


def call(samples: Samples, random: Generator, _: Music) -> tuple[Samples, Codec]:
    """A handset's band, AMR over the air, then G.711 to the exchange."""
    sent = filtered(samples, f"highpass=f={random.uniform(120, 300)}", "lowpass=f=3600", rate_hz=8000)
    heard = _through_amr(peaking_at(random.uniform(0.3, 0.8), sent), int(random.choice(_AMR_MODES)))
    law = random.choice(["pcm_mulaw", "pcm_alaw"])
    return filtered(heard, "asetrate=8000"), Codec(str(law), "wav", 8000)


def room(samples: Samples, random: Generator, _: Music) -> tuple[Samples, Codec]:
    response = room_response(random.uniform(0.25, 0.6), random.uniform(0.4, 1.8), random)
    heard = convolved(loudspeaker(samples, random), response)
    return peaking_at(0.7, over(heard, ambience(len(heard), random), random.uniform(20, 35))), WAV


def video(samples: Samples, random: Generator, music: Music) -> tuple[Samples, Codec]:
    faster = filtered(samples, f"atempo={random.uniform(1.05, 1.25)}")
    mix = over(faster, backing(len(faster), music, random), random.uniform(10, 20))
    return peaking_at(0.7, mix), Codec("aac", "mp4", 44_100, int(random.choice([48_000, 64_000, 96_000])))


def resampled(samples: Samples, random: Generator, _: Music) -> tuple[Samples, Codec]:
    """Speed and pitch change together."""
    speed = 1 + random.choice([-1, 1]) * random.uniform(0.01, 0.05)
    return filtered(samples, f"asetrate={round(speed * RATE)}"), WAV


def suppressed(samples: Samples, random: Generator, _: Music) -> tuple[Samples, Codec]:
    """Noise, and a suppressor to take it out again. Half the time a gate then shuts the pauses."""
    noise = ambience(RATE + len(samples), random)
    speech = samples * np.float32(0.05 / (rms(samples) or 1))
    noise *= 0.05 / rms(noise) / 10 ** (random.uniform(10, 20) / 20)
    cleaned = _wiener(speech + noise[RATE:], noise[:RATE], random.uniform(15, 30), random.uniform(1, 2))
    if random.random() < 0.5:
        cleaned = filtered(cleaned, "agate=threshold=0.005:ratio=3:range=0.03:attack=5:release=80")
    return peaking_at(0.7, cleaned), WAV


def echo(samples: Samples, random: Generator, _: Music) -> tuple[Samples, Codec]:
    delay, gain = int(random.uniform(0.03, 0.25) * RATE), 10 ** (-random.uniform(3, 12) / 20)
    return peaking_at(0.7, np.pad(samples, (0, delay)) + gain * np.pad(samples, (delay, 0))), WAV


def packets(samples: Samples, random: Generator, _: Music) -> tuple[Samples, Codec]:
    """Bursts of 20 ms packets are lost. One receiver plays silence, another fades the last packet out."""
    received = np.pad(samples, (0, -len(samples) % PACKET)).reshape(-1, PACKET)
    loss, fade = random.uniform(0.03, 0.1), np.float32(random.choice([0, 0.7]))
    lengths = random.geometric(0.6, max(1, round(0.6 * loss * len(received))))
    lost = {
        at
        for length in lengths
        for first in [random.integers(1, len(received))]
        for at in range(first, first + length)
    }
    for at in sorted(lost & set(range(len(received)))):
        received[at] = fade * received[at - 1]
    return received.ravel()[: len(samples)], WAV


ROUTES: dict[str, Route] = {
    route.__name__: route for route in (call, room, video, resampled, suppressed, echo, packets)
}


def unavailable_routes() -> dict[str, str]:
    """The routes that cannot run here, each with what to install."""
    try:
        _through_amr(np.zeros(800, np.float32), 0)
    except NotInstalledError as error:
        return {"call": str(error)}
    return {}


def _wiener(noisy: Samples, noise: Samples, depth_db: float, caution: float) -> Samples:
    """Ephraim and Malah's decision-directed gain, having heard `noise` alone and taken it `caution` times."""
    size, hop = 512, 128
    spectrum = stft(np.pad(noisy, (0, size)), size, hop)
    heard = power(spectrum) / (caution * power(stft(noise, size, hop)).mean(axis=0) + 1e-12)
    cleaned, before = np.zeros(len(spectrum) * hop + size), np.zeros(size // 2 + 1)
    for at, ratio in enumerate(heard):
        expected = 0.96 * before + 0.04 * (ratio - 1).clip(min=0)
        gain = (expected / (1 + expected)).clip(min=10 ** (-depth_db / 20))
        before = gain**2 * ratio
        cleaned[at * hop : at * hop + size] += np.fft.irfft(gain * spectrum[at]) * hann(size) / 1.5
    return cleaned[size // 2 : size // 2 + len(noisy)].astype(np.float32)


def _through_amr(samples: Samples, mode: int) -> Samples:
    """At 8 kHz. PyAV's FFmpeg has no AMR encoder, and its decoder skips the comfort noise."""
    data = samples.tobytes()
    try:
        for formats in ((*_RAW, "-", "-t", "amr-nb", "-C", str(mode)), ("-t", "amr-nb", "-", *_RAW)):
            data = subprocess.run(
                ["sox", "-D", *formats, "-"], input=data, capture_output=True, check=True
            ).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        raise NotInstalledError(_NEEDS_SOX) from error
    return np.frombuffer(data, np.float32)
