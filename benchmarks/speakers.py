"""Telling speakers apart: between recordings, within a conversation, and among a store's voiceprints.

    python -m benchmarks.speakers MANIFEST [likeness drift conversations sizes search] [--split train]

Strangers always come from one corpus, so that the microphone cannot give the answer.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.prompts import LINES, by_speaker, loud, phone
from benchmarks.recordings import examples_of, levelled, share
from hearsay_engine import Engine, load_config
from hearsay_engine.audio import RATE
from hearsay_engine.audio.clip import Clip, Span
from hearsay_engine.audio.source import Source
from hearsay_engine.audio.windows import windows
from hearsay_engine.fusion.logistic import logit
from hearsay_engine.grouping import grouped
from hearsay_engine.labelled.metrics import cllr, eer
from hearsay_engine.service.voice_search import like
from hearsay_engine.speakers.cast import Casting
from hearsay_engine.speakers.embedders import Embedded
from hearsay_engine.speakers.voiceprints import Scale
from hearsay_engine.store.store import Store

SIDE_S, LEAST_SIDE_S = 10, 5
TURNS = 3  # Of each party.
DRIFT_CASES = 30  # From each corpus.
RECORDINGS = 100_000


def likeness(engine, examples, random, _):
    drift, scale = engine.detector("speaker_drift"), Scale.of(engine.config)
    corpora = {}
    for own in by_speaker(examples, "real", 4):
        clips = [levelled(example.path) for example in own[:12]]
        heard = [[drift.measure(Clip(s, engine.voice(s))) for s in (x, phone(x, random))] for x in clips]
        if sum(clean.seconds.sum() for clean, _ in heard) >= 2 * LEAST_SIDE_S:
            corpora.setdefault(own[0].source, []).append(heard)

    def voiceprint(clips):
        joined = Embedded.joined([(0, clip) for clip in clips])
        seconds = joined.seconds * (np.cumsum(joined.seconds) - joined.seconds / 2 < SIDE_S)
        return scale.pack(seconds @ joined.vectors, seconds.sum()), seconds.sum()

    corpora = {source: speakers for source, speakers in corpora.items() if len(speakers) > 2}
    rules = engine.context.rules.speakers
    for title, kinds in (("both clean", (0, 0)), ("one a call", (0, 1)), ("both calls", (1, 1))):
        rows = []
        for number, speakers in [*enumerate(corpora.values())] * 10:
            mixed = [[heard[at] for at in random.permutation(len(heard))] for heard in speakers]
            a, b = ([voiceprint([c[kinds[side]] for c in own[side::2]]) for own in mixed] for side in (0, 1))
            table = scale.likeness([packed for packed, _ in a], [packed for packed, _ in b])
            shorter_s = np.minimum.outer([s for _, s in a], [s for _, s in b])
            columns = np.broadcast_arrays(table, np.eye(len(a)), shorter_s, number)
            rows.append(np.stack(columns, axis=-1).reshape(-1, 4))
        values, same, seconds, corpus = np.concatenate(rows).T
        same, full = same > 0, seconds > 0.9 * SIDE_S
        each = (f"{name} {eer(values[corpus == n], same[corpus == n]):.1%}" for n, name in enumerate(corpora))
        yield (
            f"{title}: EER {eer(values, same):.1%} at {seconds[same].mean():.1f} s ({', '.join(each)}), "
            f"{eer(values[full], same[full]):.1%} at {SIDE_S} s ({(same & full).sum()} matches); "
            f"Cllr {cllr(values * np.log(10), same):.2f}"
        )
        for bar in (0, rules.watched_above):
            strangers = np.mean(values[~same] > bar)
            yield f"  above {bar:g}: {share(values[same] > bar)} matches, {strangers:.2%} of strangers"
    yield ", ".join(f"{len(speakers)} speakers of {source}" for source, speakers in corpora.items())


def embedded(engine, samples):
    detector = engine.detector("speaker_drift")
    cut = (window for block in windows([samples[None]], engine.voice) for window in block)
    return [(span, detector.measure(clip)) for span, clip in cut if clip.voice.max() > 0.5]


def drift(engine, examples, random, _):
    detector = engine.detector("speaker_drift")
    corpora = grouped(by_speaker(examples, "real", 2), lambda own: own[0].source)

    def found(*chosen):
        parts = [levelled(example.path) for example in chosen]
        features = detector.conclude(embedded(engine, np.concatenate(parts)), Source()).features
        return features["drift"], abs(features.get("change_s", -9) - len(parts[0]) / RATE) < 1

    def some(among, count):
        return [among[at] for at in random.choice(len(among), count, replace=False)]

    drawn = [some(own, 2) for own in corpora.values() if len(own) > 1 for _ in range(DRIFT_CASES)]
    yield f"false alarms, two clips of one speaker: {share([found(*some(a, 2))[0] for a, _ in drawn])}"
    results = [found(*some(a, 1), *some(b, 1)) for a, b in drawn]
    yield f"two speakers of one corpus: {share([changed for changed, _ in results])}"
    yield f"  of those found, placed within 1 s: {share([near for changed, near in results if changed])}"


def conversation(parties, random, turns=TURNS):
    """The samples, and each one's party: -1 in pauses."""
    orders, parts = [random.permutation(len(own)) for own in parties], []
    for turn in range(turns):
        for party, own in enumerate(parties):
            clip = levelled(own[orders[party][turn]].path) * np.float32(10 ** random.uniform(-0.2, 0.2))
            pause = int(random.uniform(0.1, 0.6) * RATE)
            parts.append(
                (np.pad(clip, (0, pause)), np.pad(np.where(loud(clip), party + 1, 0), (0, pause)) - 1)
            )
    return map(np.concatenate, zip(*parts, strict=True))


def placed(turns, truth):
    """How much of each party's speech each speaker has, and the share right when they are best paired."""
    table = np.zeros((max((turn.speaker for turn in turns), default=0) + 1, truth.max() + 1))
    for turn in turns:
        heard = truth[int(turn.start_s * RATE) : int(turn.end_s * RATE)]
        table[turn.speaker] += np.bincount(heard + 1, minlength=truth.max() + 2)[1:]
    return table, table[linear_sum_assignment(-table)].sum() / (truth >= 0).sum()


def sizes(engine, examples, random, cases):
    """Other numbers of real speakers, and of turns. It needs no voter."""
    same = engine.context.rules.speakers.same_voice_cosine.builtin
    for count, turns in ((1, 3), (1, 10), (2, 10), (3, 3), (4, 3)):
        by_source = grouped(by_speaker(examples, "real", turns), lambda own: own[0].source)
        corpora, found = [own for own in by_source.values() if len(own) >= count], []
        for case in range(cases):
            corpus = corpora[case % len(corpora)]
            parties = [corpus[at] for at in random.choice(len(corpus), count, replace=False)]
            samples, truth = conversation(parties, random, turns)
            casts = [Casting(same).cast(embedded(engine, x)) for x in (samples, phone(samples, random))]
            found.append([(placed(cast.turns, truth)[1], len(cast.voices) == count) for cast in casts])
        for line, (right, exact) in zip(LINES, np.mean(found, axis=0), strict=True):
            yield f"{line}, {count} with {turns} turns: {right:.1%} right; {count} found in {exact:.0%}"


def conversations(engine, examples, random, cases):
    real, synthetic = by_speaker(examples, "real", TURNS), by_speaker(examples, "synthetic", TURNS)
    corpora = [own for own in grouped(real, lambda clips: clips[0].source).values() if len(own) > 1]

    def pick(among):
        return among[random.integers(len(among))]

    def two_real():
        corpus = pick(corpora)
        return [corpus[at] for at in random.choice(len(corpus), 2, replace=False)]

    def one_synthetic():
        parties = [pick(real), pick(synthetic)]
        return parties if parties[0][0].speaker != parties[1][0].speaker else one_synthetic()

    triage, prior = engine.context.rules.triage, logit(engine.context.rules.fusion.prior)
    for line, over in LINES.items():
        for title, choose in (("two real", two_real), ("one synthetic", one_synthetic)):
            found = []
            for _ in range(cases):
                samples, truth = conversation(choose(), random)
                report = engine.score(over(samples, random), threads=1)
                table, right = placed(report.turns, truth)
                blamed = {
                    int(table[one.speaker].argmax()) for one in report.speakers if one.verdict == "synthetic"
                }
                named = len(report.speakers) > 1 and blamed == {1}
                spans = [Span(s.start_s, s.end_s) for s in report.segments]
                ratios = np.array([logit(segment.score) - prior for segment in report.segments])
                unpooled = engine.context.fusion.judge(spans, ratios).probability > triage.flag_above
                found.append((right, len(report.speakers) == 2, report.flagged, unpooled, named))
            right, two, flagged, unpooled, named = np.array(found).T
            yield (
                f"{line}, {title}: {right.mean():.1%} of speech placed right; two found in {two.mean():.0%}; "
                f"flagged {flagged.sum():.0f} of {cases} ({unpooled.sum():.0f} without speakers); "
                f"only the second party named in {named.sum():.0f}"
            )


def search(engine, _, random, __):
    scale = Scale.of(engine.config)
    prints = [scale.pack(vector, 10) for vector in random.standard_normal((2 * RECORDINGS, 96))]
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder), create=True) as store:
        with store.db.transaction():
            rows = ((at // 2 + 1, at % 2 + 1, packed) for at, packed in enumerate(prints))
            store.db.connection.executemany("INSERT INTO voiceprints VALUES (?, ?, 0, ?)", rows)
        started = time.process_time()
        like(store, load_config(state_dir=Path(folder)), {1: prints[0], 2: prints[1]}, None, 20)
        yield (
            f"among {len(prints):,} voiceprints: {time.process_time() - started:.2f} s of CPU; "
            f"{store.db.file.stat().st_size / len(prints):.0f} bytes a voiceprint"
        )


def main():
    parts = {part.__name__: part for part in (likeness, drift, conversations, sizes, search)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest")
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--split", default="holdout", help="Tune only on train.")
    parser.add_argument("--cases", type=int, default=30, help="Conversations of each kind.")
    options = parser.parse_args()
    engine, examples = Engine(), examples_of(options.manifest, options.split)
    print(f"model {engine.model}")
    for name in options.parts:
        for line in parts[name](engine, examples, np.random.default_rng(0), options.cases):
            print(line, flush=True)


if __name__ == "__main__":
    main()
