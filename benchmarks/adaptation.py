"""What 100 marks gain on a channel that training never saw: a loudspeaker, a hard room and G.723.1.

    python -m benchmarks.adaptation MANIFEST

Holdout groups are split in two. The marks come from one half and the test from the other. The
adapted model is thrown away.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.recordings import examples_of, levelled
from hearsay_engine.audio import RATE
from hearsay_engine.audio.codecs import Codec
from hearsay_engine.grouping import grouped
from hearsay_engine.labelled import metrics
from tests.daemons import Site
from tests.sounds import save

MARKS, TESTS = 50, 150  # Of each class.


def through_channel(samples):
    driven = np.tanh(np.diff(samples, prepend=0) * 25)
    echoes = (gain * np.roll(driven, int(s * RATE)) for s, gain in ((0, 1), (0.004, 0.6), (0.011, -0.4)))
    return 0.3 * sum(echoes)


def main(manifest):
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as root, Site(Path(root)) as site:
        for label in ("real", "synthetic"):
            own = [example for example in examples_of(manifest) if example.label == label]
            groups = sorted(grouped(own, lambda example: example.group).values(), key=len, reverse=True)
            for folder, half, count in (("inbox", groups[::2], MARKS), ("test", groups[1::2], TESTS)):
                pool = [example for group in half for example in group]
                for index in random.choice(len(pool), count, replace=False):
                    samples = through_channel(levelled(pool[index].path))
                    save(
                        site.root / folder / label / f"{index}.wav",
                        samples,
                        Codec("g723_1", "wav", 8000, 6300),
                    )
        site.start()
        for name in site.scored(2 * MARKS, patience_s=900):
            site.mark(name, name.split("/")[0])
        site.stop()
        print(site.run("train", "--from-reviews", "--out", site.root / "adapted").stdout)
        for title, options in (("before", []), ("after", ["--models", site.root / "adapted"])):
            lines = site.run("score", site.root / "test", "--format", "json", *options).stdout.splitlines()
            reports = list(map(json.loads, lines))
            scores = np.array([report["score"] for report in reports])
            labels = np.array(["/synthetic/" in report["path"] for report in reports])
            flagged = [f"{np.mean(scores[side] > 0.8):.1%}" for side in (~labels, labels)]
            print(
                f"Other groups, {title}:", metrics.summary(scores, labels), "false alarms and recall", flagged
            )


if __name__ == "__main__":
    main(sys.argv[1])
