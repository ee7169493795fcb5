"""How well own prompts are recognised, and whether anything else is cut out with them.

    python -m benchmarks.prompts MANIFEST [--split train] [--cases 100]

Each call is a sentence in the prompt's own voice, the prompt, and a real caller, with no pause between them.
"""

import argparse
import time

import numpy as np

from benchmarks.recordings import examples_of, levelled
from hearsay_engine.audio import RATE
from hearsay_engine.audio.codecs import Codec, round_trip
from hearsay_engine.audio.prepare import rms
from hearsay_engine.audio.windows import windows
from hearsay_engine.evaluation import routes
from hearsay_engine.evaluation.signals import ambience
from hearsay_engine.grouping import grouped
from hearsay_engine.models.voice import VoiceDetector
from hearsay_engine.speakers.named import Named
from hearsay_engine.speakers.prompts import spectrogram

VENDORS = ("azure", "elevenlabs", "gemini", "google-cloud", "kittentts", "polly", "pollinations", "tiktok")
RECOGNISED = 0.8  # The share of a prompt's sound that must be cut out.
CODECS = [Codec("libopus", "ogg", RATE, 8000), Codec("libmp3lame", "mp3", RATE, 16_000), Codec("g722", "wav")]


def loud(samples):
    """For each sample, whether its 20 ms are within 25 dB of the loudest."""
    power = np.square(np.pad(samples, (0, -len(samples) % 320))).reshape(-1, 320).mean(axis=1)
    return np.repeat(power > power.max() / 10**2.5, 320)[: len(samples)]


def phone(samples, random):
    return round_trip(*routes.call(samples, random, []))


def coded(samples, random):
    return round_trip(samples, CODECS[random.integers(len(CODECS))])


def bad_line(samples, random):
    noise = ambience(len(samples), random)
    noisy = samples + noise * np.float32(rms(samples) / rms(noise) / 10 ** (15 / 20))
    return phone(routes.packets(noisy, random, [])[0], random)


def cut_out(named, samples, find_voice):
    cut = np.zeros(len(samples) + RATE, bool)
    for block in windows([samples[None]], find_voice):
        for span, _ in (playing for window in block for playing in named.cut(window)[0]):
            cut[int(span.start_s * RATE) : int(span.end_s * RATE)] = True
    return cut


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest")
    parser.add_argument(
        "--split", default="train", help="Nothing here was trained, so this needs no holdout."
    )
    parser.add_argument("--cases", type=int, default=100)
    options = parser.parse_args()
    examples, random = examples_of(options.manifest, options.split), np.random.default_rng(0)
    voices = grouped(
        (e for e in examples if e.source in VENDORS and e.speaker), lambda e: (e.source, e.speaker)
    )
    pairs = [[levelled(e.path) for e in own[:2]] for own in voices.values() if len(own) > 1][: options.cases]
    real = [example for example in examples if example.label == "real"]
    callers = [levelled(real[at].path) for at in random.choice(len(real), len(pairs), replace=False)]
    clean = Named([("prompt", spectrogram(prompt)) for prompt, _ in pairs])
    from_calls = Named([("prompt", spectrogram(phone(prompt, random))) for prompt, _ in pairs])
    find_voice = VoiceDetector()
    print(f"{len(pairs)} prompts, {sum(len(prompt) for prompt, _ in pairs) / RATE:.0f} s in all")
    for title, line, named in (
        ("Opus 8k, MP3 16k or G.722", coded, clean),
        ("mobile call", phone, clean),
        ("noisy, lossy call; taught from another call", bad_line, from_calls),
    ):
        found = []
        for (prompt, other), caller in zip(pairs, callers, strict=True):
            cut = cut_out(named, line(np.r_[other, prompt, caller], random), find_voice)
            before, within, after = np.split(cut, np.cumsum([len(other), len(prompt)]))
            lost_s = (before[loud(other)].sum() / RATE, after[: len(caller)][loud(caller)].sum() / RATE)
            found.append((within[loud(prompt)].mean(), *lost_s))
        share, same_voice_s, caller_s = np.array(found).T
        print(
            f"{title}: recognised {np.mean(share > RECOGNISED):.0%}, {share.mean():.1%} of their sound; "
            f"most cut from a caller {caller_s.max():.2f} s; over 0.5 s cut from the same voice in "
            f"{np.sum(same_voice_s > 0.5)} (at most {same_voice_s.max():.2f} s)"
        )
    for under_db in (0, 6, 12):
        hidden = []
        for (prompt, _), caller in list(zip(pairs, callers, strict=True))[::3]:
            over = np.resize(caller, len(prompt)) * np.float32(10 ** (-under_db / 20))
            hidden.append(
                cut_out(clean, phone(prompt + over, random), find_voice)[: len(over)][loud(over)].mean()
            )
        print(f"a caller talks over it, {under_db} dB quieter: {np.mean(hidden):.1%} of their speech is cut")
    window = next(windows([callers[0][None]], find_voice))[0]
    started = time.process_time()
    for _ in range(10):
        clean.cut(window)
    print(f"{(time.process_time() - started) * 100:.0f} ms of CPU for a window of {window[0].length_s:.1f} s")


if __name__ == "__main__":
    main()
