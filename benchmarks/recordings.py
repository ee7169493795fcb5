"""Builds benchmark recordings from the clips of a manifest."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hearsay_engine.audio import RATE
from hearsay_engine.audio.decode import decode_mono
from hearsay_engine.audio.prepare import rms
from hearsay_engine.labelled.manifest import for_evaluation, for_training, read_examples
from hearsay_engine.walk import Ignored

RUSSIAN = Path("/usr/share/festival/voices/russian/msu_ru_nsh_clunits/wav")  # Debian's festvox-ru.


def examples_of(manifest, split="holdout"):
    choose = for_evaluation if split == "holdout" else for_training
    return choose(read_examples(Path(manifest), Ignored([])))


def levelled(path):
    samples = decode_mono(path)
    return samples * np.float32(0.05 / rms(samples))


def endless(examples, random) -> Iterator[np.ndarray]:
    """The clips in a new order each time round, each followed by a short pause."""
    while True:
        for index in random.permutation(len(examples)):
            pause = np.zeros(int(random.uniform(0.1, 0.4) * RATE), np.float32)
            yield np.r_[levelled(examples[index].path), pause]


def take(clips, length_s):
    parts, size = [], int(length_s * RATE)
    while sum(map(len, parts)) < size:
        parts.append(next(clips))
    return np.concatenate(parts)[:size]


def share(hits):
    return f"{np.mean(hits):.1%} of {len(hits)}"
