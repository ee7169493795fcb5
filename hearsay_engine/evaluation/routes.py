"""The seven ways by which speech reaches an inbox. Each draws a middling severity for every clip."""

import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.codecs import Codec
from hearsay_engine.audio.prepare import rms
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
    """Noise, and a spectral suppressor to take it out again. Half the time a gate then shuts the pauses."""
    lead = RATE  # The suppressor has been running before anyone speaks.
    speech = np.pad(samples * np.float32(0.05 / (rms(samples) or 1)), (lead, 0))
    noisy = over(speech, ambience(len(speech), random), random.uniform(10, 20))
    noise_db = 20 * np.log10(max(rms(noisy[:lead]), 1e-4))
    steps = [f"afftdn=nr={random.uniform(15, 30)}:nf={min(noise_db + 6, -20)}:tn=0"]
    if random.random() < 0.5:
        steps.append("agate=threshold=0.01:ratio=3:range=0.03:attack=5:release=80")
    return peaking_at(0.7, filtered(noisy, *steps)[lead:]), WAV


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
