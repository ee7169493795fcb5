"""Is 8 s of synthetic speech found in minutes of real speech, and is up to an hour of real speech left alone?

    python -m benchmarks.long_recordings MANIFEST... [--windows 500] [--split holdout]

A pool of pieces is scored once: half minutes of one real source, and synthetic passages with a little real
speech on each side, both plain and under music. Recordings are then assembled from the pieces' windows,
and judged by the engine's own rule. The pool's size limits the precision, not the number of recordings:
an hour repeats the pool several times, so it cannot hold a rarer false alarm than the pool does.
"""

import argparse
from itertools import cycle
from typing import NamedTuple

import numpy as np

from benchmarks.recordings import endless, examples_of, take
from hearsay_engine import Engine
from hearsay_engine.audio.clip import Span
from hearsay_engine.evaluation.choosing import music_in
from hearsay_engine.evaluation.music import backing
from hearsay_engine.evaluation.signals import over
from hearsay_engine.fusion import defaults
from hearsay_engine.fusion.logistic import logit
from hearsay_engine.grouping import grouped
from hearsay_engine.labelled.metrics import binomial_interval
from hearsay_engine.registry import REPLACED_WORDS, VOTERS
from hearsay_engine.report import Report

REAL_S, PASSAGE_S, AROUND_S = 30, 8, 6
RECORDINGS = 300
SHARES = {"plain": (0.35, 0.2), "under music": (0.25, 0.2)}  # Of the windows: real pieces, and passages.


class Piece(NamedTuple):
    report: Report
    passage_s: float | None = None  # Where the synthetic passage starts.


class Pool:
    def __init__(self, engine, examples, under_music, random):
        self.engine, self.under_music, self.random = engine, under_music, random
        self.music = music_in(examples) if under_music else []
        self.real, self.synthetic = (self._sources(examples, label) for label in ("real", "synthetic"))

    def fill(self, make, windows):
        pieces = []
        while windows > 0:
            pieces.append(make())
            windows -= max(1, len(pieces[-1].report.segments))
        return pieces

    def real_piece(self):
        return Piece(self._scored(take(next(self.real), REAL_S)))

    def planted_piece(self):
        host, before_s = next(self.real), self.random.uniform(1, AROUND_S - 1)
        parts = take(host, before_s), take(next(self.synthetic), PASSAGE_S), take(host, AROUND_S - before_s)
        return Piece(self._scored(np.concatenate(parts)), before_s)

    def _sources(self, examples, label):
        """Each source's clips in turn, so that a small pool still hears as many as it can."""
        sources = grouped((e for e in examples if e.label == label and not e.edit_s), lambda e: e.source)
        streams = [endless(own, self.random) for own in sources.values()]
        return cycle([streams[index] for index in self.random.permutation(len(streams))])

    def _scored(self, samples):
        if self.under_music:
            samples = over(
                samples, backing(len(samples), self.music, self.random), self.random.uniform(10, 20)
            )
        return self.engine.score(samples, detectors=[*VOTERS, REPLACED_WORDS])


def judged(engine, pieces):
    """Whether these pieces, end to end, are flagged; and the suspect stretches."""
    rules, spans, ratios, offset_s = engine.context.rules, [], [], 0
    for piece in pieces:
        for segment in piece.report.segments:
            spans.append(Span(offset_s + segment.start_s, offset_s + segment.end_s))
            chance = (segment.score - defaults.JUDGED_FLOOR) / (1 - defaults.JUDGED_FLOOR)
            ratios.append(logit(min(max(chance, 1e-6), 1 - 1e-6)) - logit(rules.fusion.prior))
        offset_s += piece.report.duration_s
    if not spans:
        return False, []
    judgement = engine.context.fusion.judge(spans, np.array(ratios))
    return defaults.judged_score(judgement.probability) > rules.triage.flag_above, judgement.suspects


def drawn(pieces, minutes, random):
    """A recording whose length is in the range `minutes`. No piece recurs until all have been used."""
    order = np.resize(random.permutation(len(pieces)), round(random.uniform(*minutes) * 60 / REAL_S))
    return [pieces[index] for index in order]


def found(engine, planted, real, random):
    """Flagged, with a stretch that holds half of the passage and is at most twice its length."""
    around = drawn(real, (1, 10), random)
    at = random.integers(len(around) + 1)
    flagged, suspects = judged(engine, [*around[:at], planted, *around[at:]])
    start_s = sum(piece.report.duration_s for piece in around[:at]) + planted.passage_s
    return flagged and any(
        min(span.end_s, start_s + PASSAGE_S) - max(span.start_s, start_s) >= PASSAGE_S / 2
        and span.end_s - span.start_s <= 2 * PASSAGE_S
        for span in suspects
    )


def measure(engine, real, planted, random):
    rounds = -(-RECORDINGS // len(planted))
    hits = np.mean([found(engine, piece, real, random) for piece in planted * rounds])
    low, high = binomial_interval(round(hits * len(planted)), len(planted))
    print(f"  A passage in 1 to 10 minutes: {hits:.0%} flagged and placed ({low:.0%} to {high:.0%} at 95%)")
    for minutes in ((1, 10), (10, 60)):
        flags = [judged(engine, drawn(real, minutes, random))[0] for _ in range(RECORDINGS)]
        print(f"  All real, {minutes[0]} to {minutes[1]} minutes, mixed: {np.mean(flags):.1%} flagged")
    alone = sum(judged(engine, drawn([piece], (60, 60), random))[0] for piece in real)
    print(f"  All real, one piece repeated for an hour: {alone} of {len(real)} flagged")
    # Assembling is sound only while a verdict follows from the windows' scores.
    if differing := sum(judged(engine, [piece])[0] != piece.report.flagged for piece in real + planted):
        print(f"  Doubtful: the engine's own flag differs from its windows' on {differing} pieces")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("manifests", nargs="+")
    parser.add_argument("--windows", type=int, default=500, help="About how many to score in all.")
    parser.add_argument("--split", choices=["holdout", "train"], default="holdout")
    options = parser.parse_args()
    examples = [example for manifest in options.manifests for example in examples_of(manifest, options.split)]
    engine = Engine()
    for seed, (name, (real_share, planted_share)) in enumerate(SHARES.items()):
        random = np.random.default_rng(seed)
        pool = Pool(engine, examples, name == "under music", random)
        real = pool.fill(pool.real_piece, real_share * options.windows)
        planted = pool.fill(pool.planted_piece, planted_share * options.windows)
        print(f"{name.capitalize()}: {len(real)} real pieces of {REAL_S} s, and {len(planted)} passages")
        measure(engine, real, planted, random)


if __name__ == "__main__":
    main()
