"""Does int8 cost accuracy? Evaluates with the fp32 graph, which a test holds to torch, in its place.

python -m benchmarks.precision MANIFEST
"""

import json
import sys
import tempfile
from pathlib import Path

from hearsay_engine.models.cards import Models
from hearsay_engine.models.weights import SMALL, Weights
from tests.daemons import hearsay


def main(manifest):
    with tempfile.TemporaryDirectory() as root:
        for spec in Models().encoders - {SMALL}:
            folder = Weights(Path(root)).encoder(spec, "cuda").parent
            folder.rename(folder.with_name(folder.name.replace("fp32", "int8")))
        done = hearsay("eval", manifest, "--json", "--weights", root, "--cache", Path(root, "cache"))
    print("fp32:", json.loads(done.stdout)["overall"])


if __name__ == "__main__":
    main(sys.argv[1])
