"""Hits and false alarms of the evidence detectors, on cases built from unseen clips.

    python -m benchmarks.detectors MANIFEST [enf splice compression] [--split train]

`compression` needs Debian's pocketsphinx-testdata, alsa-utils, codec2-examples and festvox-ru.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.signal import resample_poly

from benchmarks.recordings import RUSSIAN, examples_of, levelled, share
from hearsay_engine import Engine
from hearsay_engine.audio import RATE
from hearsay_engine.audio.clip import Clip, Span
from hearsay_engine.audio.codecs import Codec
from hearsay_engine.audio.decode import decode_mono
from hearsay_engine.audio.source import Source
from hearsay_engine.training.damage.lines import saved
from hearsay_engine.training.damage.sound import mixed

CASES = 300


def finding(engine, name, samples):
    """For a clip of one window, with no gate in front."""
    detector = engine.detector(name)
    measured = detector.measure(Clip(samples.astype(np.float32)))
    return detector.conclude([(Span(0, len(samples) / RATE), measured)], Source())


def some_clips(examples, random):
    speech = [example for example in examples if example.label != "nonspeech"]
    clips = (levelled(speech[index].path) for index in random.permutation(len(speech)))
    return [clip for _, clip in zip(range(CASES), (c for c in clips if len(c) > 3 * RATE), strict=False)]


def enf(engine, examples, random):
    clips = some_clips(examples, random)
    yield "untouched clips, some of which do hum", [finding(engine, "enf", c).features["hum"] for c in clips]
    clips = [resample_poly(clip, 12, 13) for clip in clips]  # 8% faster: their own hum is off the mains.
    yield "false alarms: clips with no mains hum", [finding(engine, "enf", c).features["hum"] for c in clips]
    for below_db in (20, 30, 40):
        hits = []
        for clip in clips:
            hz = random.choice([50, 60])
            phase = 2 * np.pi * (hz + random.uniform(-0.05, 0.05)) * np.arange(len(clip)) / RATE
            hum = sum(np.sin(n * phase + random.uniform(0, 6)) / n for n in (1, 2, 3))
            hits.append(finding(engine, "enf", mixed(clip, hum, below_db)).features.get("mains_hz") == hz)
        yield f"hum {below_db} dB under the speech, with the right frequency", hits


def splice(engine, examples, random):
    clips = some_clips(examples, random)
    yield "false alarms: untouched clips", [finding(engine, "splice", c).score > 0.5 for c in clips]

    def cut(clip, at):
        return np.r_[clip[:at], clip[at + random.integers(RATE // 10, RATE // 2) :]]

    edits = {
        "a click as high as the RMS level": lambda c, at: c + 0.05 * (np.arange(len(c)) == at),
        "a DC jump of 10% of the RMS level": lambda c, at: c + 0.005 * (np.arange(len(c)) >= at),
        "0.1 to 0.5 s cut out": cut,
        "a cut to another clip": lambda c, at: np.r_[c[:at], clips[random.integers(len(clips))][at:]],
        "0.1 to 0.5 s cut out, then MP3": lambda c, at: saved(
            cut(c, at), Codec("libmp3lame", "mp3", RATE, 48_000)
        ),
    }
    for title, edit in edits.items():
        hits = []
        for clip in clips:
            at = random.integers(RATE, 2 * RATE)
            found = finding(engine, "splice", edit(clip, at)).features
            hits.append(any(abs(found.get(key, -1) - at / RATE) < 0.15 for key in ("click_s", "dc_jump_s")))
        yield f"{title}, placed within 0.15 s", hits


def compression(engine, examples, random):
    sphinx = Path("/usr/share/pocketsphinx/test/data")
    others = [np.fromfile(file, "<i2") / np.float32(32768) for file in sorted(sphinx.glob("**/*.raw"))]
    others += map(decode_mono, sorted(sphinx.glob("cards/*.wav")))
    others += map(decode_mono, sorted(Path("/usr/share/sounds/alsa").glob("*_*.wav")))
    others += np.array_split(decode_mono("/usr/share/codec2/raw/speech_orig_16k.wav"), 4)
    sets = {
        "unseen speakers": others,
        "unseen sentences of a training speaker": [
            decode_mono(f)[: 4 * RATE] for f in sorted(RUSSIAN.glob("*.wav"))[-40:]
        ],
    }
    codecs = {
        "MP3 32": Codec("libmp3lame", "mp3", RATE, 32_000),
        "AAC 32": Codec("aac", "adts", RATE, 32_000),
        "Opus 16": Codec("libopus", "ogg", RATE, 16_000),
        "MP3 128 at 44.1 kHz": Codec("libmp3lame", "mp3", 44_100, 128_000),
    }
    for title, clips in sets.items():
        yield (f"false alarms: {title}", [finding(engine, "compression", c).score > 0.5 for c in clips])
        for name, codec in codecs.items():
            yield (f"  {name}", [finding(engine, "compression", saved(c, codec)).score > 0.5 for c in clips])


def main():
    parts = {part.__name__: part for part in (enf, splice, compression)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest")
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--split", default="holdout", help="Tune only on train.")
    options = parser.parse_args()
    engine, examples = Engine(), examples_of(options.manifest, options.split)
    for name in options.parts:
        for title, hits in parts[name](engine, examples, np.random.default_rng(0)):
            print(f"{name}: {title}: {share(hits)}", flush=True)


if __name__ == "__main__":
    main()
