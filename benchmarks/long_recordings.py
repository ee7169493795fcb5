"""Is 8 s of synthetic speech found in 1 to 10 real minutes, and are real minutes left alone?

    python -m benchmarks.long_recordings MANIFEST

The engine scores each minute of a recording independently, so minutes are scored once and then
assembled many ways, and each assembly is judged by the engine's own rule. The continuous speech
needs Debian's festvox-ru and codec2-examples.
"""

import sys
from types import SimpleNamespace

import numpy as np

from benchmarks.recordings import RUSSIAN, endless, examples_of, share, take
from hearsay_engine import Engine
from hearsay_engine.audio import RATE
from hearsay_engine.audio.clip import Span
from hearsay_engine.audio.decode import decode_mono
from hearsay_engine.audio.windows import BLOCK_S
from hearsay_engine.fusion import defaults
from hearsay_engine.fusion.logistic import logit
from hearsay_engine.grouping import grouped
from hearsay_engine.registry import VOTERS

PASSAGE_S, RECORDINGS = 8, 1000
DOUBTFUL = "wild-prompt"  # Labelled real, but the corpus warns that it may hold synthetic voices.
engine, random = Engine(), np.random.default_rng(0)


def scored(samples):
    return engine.score(samples, detectors=VOTERS).segments


def judged(minutes):
    """Whether these minutes, end to end, are flagged; and the suspect stretches."""
    rules = engine.context.rules
    placed = [(BLOCK_S * number, s) for number, segments in enumerate(minutes) for s in segments]
    spans = [Span(offset + s.start_s, offset + s.end_s) for offset, s in placed]
    chances = [(s.score - defaults.JUDGED_FLOOR) / (1 - defaults.JUDGED_FLOOR) for _, s in placed]
    ratios = np.array([logit(min(max(p, 1e-6), 1 - 1e-6)) for p in chances]) - logit(rules.fusion.prior)
    judgement = engine.context.fusion.judge(spans, ratios)
    return defaults.judged_score(judgement.probability) > rules.triage.flag_above, judgement.suspects


def assembled(minutes, count):
    return [minutes[index] for index in random.choice(len(minutes), min(count, len(minutes)), replace=False)]


def false_alarms(minutes):
    return [judged(assembled(minutes, random.integers(1, 11)))[0] for _ in range(RECORDINGS)]


def main(manifest):
    by_label = grouped(examples_of(manifest), lambda example: example.label)
    real = endless(by_label["real"], random)
    minutes = [scored(take(real, BLOCK_S)) for _ in range(34)]
    print(f"All real, mixed clips: flagged {share(false_alarms(minutes))}", flush=True)

    generators, planted = grouped(by_label["synthetic"], lambda example: example.source), []
    for index in random.choice(len(by_label["synthetic"]), 60, replace=False):
        passage = take(endless(generators[by_label["synthetic"][index].source], random), PASSAGE_S)
        start_s = random.uniform(0, BLOCK_S - PASSAGE_S)
        around = np.split(take(real, BLOCK_S - PASSAGE_S), [int(start_s * RATE)])
        planted.append((start_s, scored(np.r_[around[0], passage, around[1]])))
    hits = []
    for number in range(RECORDINGS):
        (start_s, segments), others = (
            planted[number % len(planted)],
            assembled(minutes, random.integers(10)),
        )
        at = random.integers(len(others) + 1)
        flagged, suspects = judged([*others[:at], segments, *others[at:]])
        start_s += at * BLOCK_S
        overlaps = (
            (min(s.end_s, start_s + PASSAGE_S) - max(s.start_s, start_s), s.length_s) for s in suspects
        )
        hits.append(flagged and any(both >= 2 and length <= 2 * PASSAGE_S for both, length in overlaps))
    print(f"One of {len(planted)} passages: flagged and placed {share(hits)}", flush=True)

    sources = {
        name: own for name, own in grouped(by_label["real"], lambda e: e.source).items() if len(own) > 100
    }
    sources["festvox-ru, one reader"] = [SimpleNamespace(path=file) for file in sorted(RUSSIAN.glob("*.wav"))]
    for name, own in sources.items():
        clips = endless(own, random)
        minutes = [scored(take(clips, BLOCK_S)) for _ in range(min(20, len(own) // 20))]
        print(
            f"All real, {len(minutes)} minutes of {name}: flagged {share(false_alarms(minutes))}", flush=True
        )
    clips = endless([example for example in by_label["real"] if example.source != DOUBTFUL], random)
    minutes = [scored(take(clips, BLOCK_S)) for _ in range(34)]
    print(f"All real, mixed clips without {DOUBTFUL}: flagged {share(false_alarms(minutes))}", flush=True)
    for name in ("ve9qrp", "vk5qi", "all"):
        report = engine.score(decode_mono(f"/usr/share/codec2/wav/{name}.wav"))
        print(f"Continuous, codec2's {name}, {report.duration_s:.0f} s: {report.verdict} {report.score:.2f}")


if __name__ == "__main__":
    main(sys.argv[1])
