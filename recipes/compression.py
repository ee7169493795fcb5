"""Trains the `compression` detector's trees, which need audio that was never lossy-coded.

    python -m recipes.compression MANIFEST EXTRA_FOLDER OUT_FOLDER

It needs Debian's festvox-ru. EXTRA_FOLDER comes from extra_audio.py.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hearsay_engine.acoustics.codec_traces import codec_traces
from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.codecs import Codec
from hearsay_engine.audio.decode import decode_mono
from hearsay_engine.fitting.boosting import boost
from hearsay_engine.labelled.manifest import NONSPEECH, for_training, read_examples
from hearsay_engine.models.cards import Model, save_model
from hearsay_engine.training.damage import lines, rooms, sound
from hearsay_engine.walk import Ignored

RUSSIAN = Path("/usr/share/festival/voices/russian/msu_ru_nsh_clunits/wav")
CODECS = [
    *(Codec("libmp3lame", "mp3", RATE, kbit * 1000) for kbit in (16, 24, 32, 40)),
    *(Codec("aac", "adts", RATE, kbit * 1000) for kbit in (16, 24, 32, 40)),
    *(Codec("libopus", "ogg", RATE, kbit * 1000) for kbit in (12, 16, 24)),
    *(Codec(name, kind, 44_100, 48_000) for name, kind in (("libmp3lame", "mp3"), ("aac", "adts"))),
    Codec("wmav2", "asf", RATE, 32_000),
]
random = np.random.default_rng(0)


def never_coded(manifest: Path, extra: Path) -> Iterator[Samples]:
    wideband = [f for name in ("piper", "espeak", "festival") for f in sorted(extra.glob(f"{name}*.flac"))]
    for file in [*sorted(RUSSIAN.glob("*.wav"))[:200], *wideband * 3]:
        clip = decode_mono(file)[: 4 * RATE]
        yield sound.equalised(clip, random) if random.random() < 0.6 else clip
    # The corpus is all Opus. A room and a noise floor fill its holes, as playing it aloud would.
    corpus = [e for e in for_training(read_examples(manifest, Ignored([]))) if e.label != NONSPEECH]
    for index in random.choice(len(corpus), 1400, replace=False):
        clip = decode_mono(corpus[index].path)
        clip = rooms.in_room(clip, random) if random.random() < 0.5 else clip
        yield sound.mixed(
            clip, sound.noise(len(clip), random, random.uniform(0, 1.5)), random.uniform(25, 50)
        )


def main(manifest: Path, extra: Path, out: Path) -> None:
    features, labels = [], []
    for clip in never_coded(manifest, extra):
        labels.append(random.random() < 0.5)
        heard = lines.saved(clip, CODECS[random.integers(len(CODECS))]) if labels[-1] else clip
        features.append(codec_traces(Clip(heard)).vector())
    trees, _ = boost(np.array(features), np.array(labels), np.ones(len(labels)), np.zeros(0), 0)
    card = {
        "method": "LightGBM trees on 19 codec traces; a random half of the clips was re-encoded.",
        "data": {"clips": len(labels), "sources": "festvox-ru, generated speech, corpus training clips"},
        "features": list(codec_traces(Clip(heard)).values),
        "figures": "docs/detectors.md",
    }
    save_model(out, "compression", Model(trees, card))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
