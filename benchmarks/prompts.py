"""How well own prompts are recognised, and what a greeting does to the verdict on a caller.

    python -m benchmarks.prompts MANIFEST [recognition calls] [--split train] [--cases N]

The matcher is not trained, so only the callers of `calls`, whom the voters judge, come from `--split`.
"""

import argparse
import tempfile
import time
from collections import Counter
from itertools import islice, product, zip_longest
from pathlib import Path

import numpy as np

from benchmarks.recordings import examples_of, levelled
from hearsay_engine import Engine, load_config
from hearsay_engine.audio import RATE
from hearsay_engine.audio.codecs import Codec, round_trip
from hearsay_engine.audio.prepare import rms
from hearsay_engine.audio.windows import windows
from hearsay_engine.evaluation import routes
from hearsay_engine.evaluation.signals import ambience
from hearsay_engine.grouping import grouped
from hearsay_engine.models.voice import VoiceDetector
from hearsay_engine.speakers.named import Named, save_sample
from hearsay_engine.speakers.prompts import spectrogram

VENDORS = ("azure", "elevenlabs", "gemini", "google-cloud", "kittentts", "polly", "pollinations", "tiktok")
RECOGNISED = 0.8  # The share of a prompt's sound that must be cut out.
CODECS = [Codec("libopus", "ogg", RATE, 8000), Codec("libmp3lame", "mp3", RATE, 16_000), Codec("g722", "wav")]
LEAST_CALLER_S, MOST_CALLER_S = 15, 30
SHORT_CLIPS = 2


def by_speaker(examples, label, least):
    chosen = (example for example in examples if example.label == label and example.speaker)
    return [own for own in grouped(chosen, lambda e: (e.source, e.speaker)).values() if len(own) >= least]


def loud(samples):
    """For each sample, whether its 20 ms are within 25 dB of the loudest."""
    power = np.square(np.pad(samples, (0, -len(samples) % 320))).reshape(-1, 320).mean(axis=1)
    return np.repeat(power > power.max() / 10**2.5, 320)[: len(samples)]


def phone(samples, random):
    return round_trip(*routes.call(samples, random, []))


LINES = {"clean": lambda samples, _: samples, "mobile call": phone}


def coded(samples, random):
    return round_trip(samples, CODECS[random.integers(len(CODECS))])


def bad_line(samples, random):
    noise = ambience(len(samples), random)
    noisy = samples + noise * np.float32(rms(samples) / rms(noise) / 10 ** (15 / 20))
    return phone(routes.packets(noisy, random, [])[0], random)


def cut_out(named, samples, find_voice):
    """For each sample, whether it is kept from the voters."""
    cut = np.ones(len(samples) + RATE, bool)
    for block in windows([samples[None]], find_voice, shorten=named.to_prompts_end):
        for span, _ in (piece for window in block for piece in named.cut(window)[1]):
            cut[round(span.start_s * RATE) : round(span.end_s * RATE)] = False
    return cut


def callers(examples, label, random):
    """The clips of voices that have enough, drawn from each source in turn."""
    voices = by_speaker(examples, label, 4)
    sources = grouped((voices[at] for at in random.permutation(len(voices))), lambda own: own[0].source)
    for own in (own for row in zip_longest(*sources.values()) for own in row if own):
        clips = [levelled(example.path) for example in own[:15]]
        ends_s = np.cumsum([len(clip) for clip in clips]) / RATE
        if ends_s[-1] >= LEAST_CALLER_S:
            yield own[0].source, clips[: np.searchsorted(ends_s, MOST_CALLER_S)]


def calls(training, options):
    """A known greeting, a pause and a caller. The control is the same call, from the end of the greeting."""
    random, examples = np.random.default_rng(0), examples_of(options.manifest, options.split)
    voice = next(own for own in by_speaker(training, "synthetic", 2) if own[0].source == "elevenlabs")
    greeting = np.r_[levelled(voice[0].path), np.zeros(RATE // 4, np.float32), levelled(voice[1].path)]
    count = options.cases or 10
    chosen = {label: list(islice(callers(examples, label, random), count)) for label in ("real", "synthetic")}
    with tempfile.TemporaryDirectory() as folder:
        engine = Engine(load_config(state_dir=Path(folder)))
        print(f"model {engine.model}; until it is added, the greeting is {engine.score(greeting).verdict}")
        save_sample(Path(folder), "greeting", spectrogram(greeting), "0" * 64, len(greeting) / RATE, "")
        for (label, voices), (title, line), most in product(
            chosen.items(), LINES.items(), (None, SHORT_CLIPS)
        ):
            pairs, lengths_s = [], [sum(map(len, clips[:most])) / RATE for _, clips in voices]
            for _, clips in voices:
                before, after = (int(random.uniform(*seconds) * RATE) for seconds in ((0, 1), (0.1, 0.8)))
                call = line(np.concatenate([np.pad(greeting, (before, after)), *clips[:most]]), random)
                control = call[before + len(greeting) + RATE // 20 :]  # Past the codec's delay.
                pairs.append([engine.score(each, threads=1) for each in (call, control)])
            verdicts = [dict(Counter(report.verdict for report in side)) for side in zip(*pairs, strict=True)]
            print(
                f"{label} callers of {min(lengths_s):.0f} to {max(lengths_s):.0f} s, {title}: "
                f"{verdicts[0]}; with no greeting {verdicts[1]}"
            )
            scores = (f"{v[0]} {a.score:.2f}/{b.score:.2f}" for v, (a, b) in zip(voices, pairs, strict=True))
            print(f"  {', '.join(scores)}", flush=True)


def recognition(examples, options):
    """Each call is a sentence in the prompt's own voice, the prompt and a real caller, with no pause."""
    random = np.random.default_rng(0)
    voices = grouped(
        (e for e in examples if e.source in VENDORS and e.speaker), lambda e: (e.source, e.speaker)
    )
    pairs = [[levelled(e.path) for e in own[:2]] for own in voices.values() if len(own) > 1]
    del pairs[options.cases or 100 :]
    real = [example for example in examples if example.label == "real"]
    people = [levelled(real[at].path) for at in random.choice(len(real), len(pairs), replace=False)]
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
        for (prompt, other), caller in zip(pairs, people, strict=True):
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
        for (prompt, _), caller in list(zip(pairs, people, strict=True))[::3]:
            over = np.resize(caller, len(prompt)) * np.float32(10 ** (-under_db / 20))
            hidden.append(
                cut_out(clean, phone(prompt + over, random), find_voice)[: len(over)][loud(over)].mean()
            )
        print(f"a caller talks over it, {under_db} dB quieter: {np.mean(hidden):.1%} of their speech is cut")
    span, clip = next(windows([people[0][None]], find_voice))[0]
    started = time.process_time()
    for _ in range(10):
        clip.forget()
        clean.cut((span, clip))
    print(f"{(time.process_time() - started) * 100:.0f} ms of CPU for a window of {span.length_s:.1f} s")


def main():
    parts = {part.__name__: part for part in (recognition, calls)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest")
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--split", default="holdout", help="Tune only on train.")
    parser.add_argument("--cases", type=int, help="100 prompts, or 10 callers of each kind.")
    options = parser.parse_args()
    for name in options.parts:
        parts[name](examples_of(options.manifest, "train"), options)


if __name__ == "__main__":
    main()
