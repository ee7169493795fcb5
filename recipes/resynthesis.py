"""Pairs real training clips with their own resynthesis, so that the voice stops predicting the label.

    python -m recipes.resynthesis OUT_FOLDER MANIFEST...

Each clip goes through Kyutai's Mimi codec, and stays in the fold of its original.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
import torch
from scipy.signal import resample_poly
from transformers import MimiModel

from hearsay_engine.audio import RATE
from hearsay_engine.audio.codecs import Codec, encode
from hearsay_engine.audio.decode import decode_mono
from hearsay_engine.grouping import grouped
from hearsay_engine.labelled.manifest import REAL, for_training, read_examples
from hearsay_engine.walk import Ignored

MIMI, REVISION = "kyutai/mimi", "89091b3e466eb6a9d11e537bf26b144f194978f7"
OPUS = Codec("libopus", "ogg", RATE, 32_000)  # As in the main corpus.
CLIPS = 350
CODEBOOKS = (8, 8, 12, 16, 32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("manifests", type=Path, nargs="+")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    listed = [example for path in options.manifests for example in read_examples(path, Ignored([]))]
    corpora = grouped((e for e in for_training(listed) if e.label == REAL), lambda e: e.source).values()
    real = [example for own in corpora for example in own]
    chances = np.array([len(own) ** -0.4 for own in corpora for _ in own])  # Small corpora count too.
    random = np.random.default_rng(0)
    mimi = MimiModel.from_pretrained(MIMI, revision=REVISION).eval()
    with (options.out / "manifest.csv").open("w", newline="") as file, torch.inference_mode():
        table = csv.writer(file)
        table.writerow(["path", "label", "split", "source", "group", "fold", "generator", "origin"])
        for number, index in enumerate(random.choice(len(real), CLIPS, False, chances / chances.sum())):
            samples = decode_mono(real[index].path)[: 4 * RATE]
            given = torch.from_numpy(resample_poly(samples * (0.6 / np.abs(samples).max()), 3, 2)).float()
            made = mimi(given[None, None], num_quantizers=int(random.choice(CODEBOOKS))).audio_values
            name, fold = f"mimi-{number:04}.ogg", real[index].fold
            encode(resample_poly(made[0, 0].numpy(), 2, 3), options.out / name, OPUS)
            row = [name, "synthetic", "train", "mimi-pairs", f"mimi-pairs-{fold}", fold]
            table.writerow([*row, "mimi", real[index].page])


if __name__ == "__main__":
    main()
