"""How often flagged recordings get the name of the tool that made them.

    python -m benchmarks.generators MANIFEST... [--sample 250]

A holdout's `source` is known if it starts with a name that the model can give, as `styletts2` does.
"""

import argparse
from collections import Counter

import numpy as np

from benchmarks.recordings import examples_of
from hearsay_engine import Engine
from hearsay_engine.registry import GENERATOR, VOTERS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifests", nargs="+")
    parser.add_argument("--sample", type=int, default=250, help="At most, of each manifest.")
    options = parser.parse_args()
    engine = Engine()
    model = engine.context.models.load(GENERATOR)
    nameable = np.array(model.card["names"])[model.arrays["nameable"]].tolist()
    for manifest in options.manifests:
        made = [example for example in examples_of(manifest) if example.label == "synthetic"]
        counts = Counter()
        for index in np.random.default_rng(0).permutation(len(made))[: options.sample]:
            report = engine.score(made[index].path, detectors=[*VOTERS, GENERATOR])
            if report.flagged:
                truth = max(filter(made[index].source.startswith, nameable), key=len, default=None)
                given = report.generator and report.generator.name
                outcome = "unnamed" if not given else "right" if given == truth else "wrong"
                counts[f"{'known' if truth else 'unknown'}, {outcome}"] += 1
        print(manifest, dict(sorted(counts.items())), flush=True)


if __name__ == "__main__":
    main()
