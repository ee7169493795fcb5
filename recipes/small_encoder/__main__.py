import argparse
from pathlib import Path

import numpy as np
import torch

from hearsay_engine.files import sha256_of
from hearsay_engine.fitting.measurements import Measurements
from hearsay_engine.labelled.manifest import NONSPEECH, for_training, read_examples
from hearsay_engine.models.cards import Models
from hearsay_engine.models.inputs import filterbank
from hearsay_engine.models.weights import Weights
from hearsay_engine.settings.config import load_config
from hearsay_engine.training.views import make_rows
from hearsay_engine.walk import Ignored
from hearsay_tui.commands.progress import track
from recipes import small_encoder
from recipes.small_encoder.cutting import cut
from recipes.small_encoder.teacher import Teacher
from recipes.small_encoder.tuning import tune
from recipes.small_encoder.writing import write

WEIGHED_SHARE = 0.3


def main():
    parser = argparse.ArgumentParser(description=small_encoder.__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("manifests", type=Path, nargs="+")
    parser.add_argument("--most-views", type=int)
    parser.add_argument("--clips", type=int, default=440, help="How many the cutting is fitted on.")
    parser.add_argument("--steps", type=int, default=3700)
    parser.add_argument("--out", type=Path, default=Path("small_encoder.onnx"))
    options, config, probe = parser.parse_args(), load_config(), Models().load("ssl_probe")
    torch.manual_seed(0)
    examples = for_training([e for path in options.manifests for e in read_examples(path, Ignored([]))])
    measurements = Measurements(options.cache, config.workers, track)
    rows = make_rows(examples, 2, options.most_views, 0, measurements)
    rows = [row for row in rows if row.example.label != NONSPEECH]
    encoded = measurements.encoded(rows, Weights(config.weights_dir).encoder(probe.encoder, "cpu"))
    clips = [torch.from_numpy(filterbank(row.sound.clip().prepared, 160)).half() for row in rows]
    some = [
        clips[index].float() for index in np.random.default_rng(0).permutation(len(clips))[: options.clips]
    ]
    teacher = Teacher(probe, options.cache / "teacher", some, WEIGHED_SHARE * len(some))
    encoder = cut(teacher, some)
    tune(encoder, clips, encoded, teacher.metrics, probe, options.steps, track)
    write(encoder, some[:20], options.out)
    print(f"Put {options.out} in models/, with {sha256_of(options.out)} in weights/manifest.json, and train.")


if __name__ == "__main__":
    main()
