"""From detector results to a verdict, with a log of what each detector was allowed to do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hearsay_engine.audio.source import Source
from hearsay_engine.detectors.ballot import Ballot
from hearsay_engine.detectors.context import Context
from hearsay_engine.fusion import defaults
from hearsay_engine.fusion.judge import Judgement
from hearsay_engine.fusion.logistic import Floats
from hearsay_engine.fusion.runs import Indices
from hearsay_engine.registry import DETECTORS, GATE, GENERATOR, REPLACED_WORDS, SECOND_OPINION
from hearsay_engine.report import (
    DetectorResult,
    Expected,
    Generator,
    Segment,
    Speaker,
    Stretch,
    Turn,
    Verdict,
)
from hearsay_engine.scoring.hearing import Hearing
from hearsay_engine.scoring.replacements import Replacements
from hearsay_engine.scoring.speakers import Speakers, describe, owners, verdict_of
from hearsay_engine.scoring.trust import weakness
from hearsay_engine.wording import counted, listed

LEAST_SHARE = 0.005  # A voter with less would be shown as 0%.
MOST_MARGIN = 10.0  # An outside model's certainty counts for no more than this.


@dataclass
class Decision:
    verdict: Verdict
    score: float | None
    log: list[str]
    segments: list[Segment] = field(default_factory=list)
    stretches: list[Stretch] = field(default_factory=list)
    log10_lr: float | None = None
    conditions: list[str] = field(default_factory=list)
    expected: Expected | None = None
    silent: list[str] = field(default_factory=list)  # Voters with no weight here, shown as evidence.
    shares: dict[str, float] = field(default_factory=dict)  # Of the vote.
    speakers: list[Speaker] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    voiceprints: dict[int, bytes] = field(default_factory=dict)
    generator: Generator | None = None

    def shown(self, result: DetectorResult) -> DetectorResult:
        """A detector's result, with the part that it had in this decision."""
        share = self.shares.get(result.name)
        role = "evidence" if result.name in self.silent else result.role
        return replace(result, role=role, share=share and round(float(share), 3))


def decide(
    context: Context, hearing: Hearing, results: Sequence[DetectorResult], source: Source, sha256: str
) -> Decision:
    log = _routing(results, len(hearing.speech))
    by_name = {result.name: result for result in results}
    voters = [result for result in results if result.role == "vote"]
    if not voters:
        return Decision("unscored", None, [*log, "No voting detector was chosen, so there is no score."])
    gate = by_name[GATE]
    if not hearing.counted(source).any() and (gate.status == "ok" or hearing.playings):
        score = defaults.gated_score(gate.features.get("speech_probability", 0), sha256)
        summary = "No speech that counts was heard." if hearing.playings or hearing.speech else gate.evidence
        found = describe(context, hearing, source, hearing.cast(), {})
        return _with(Decision("gated", score, [*log, summary]), found)
    if not any(result.status == "ok" for result in voters):
        stopped = next(result for result in (gate, *voters) if result.status != "ok")
        cause = f"No voter could score the file. {stopped.name}: {stopped.evidence}"
        return Decision("failed", defaults.failed_score(sha256), [*log, cause])
    return _judge(context, hearing, by_name.get(SECOND_OPINION), source, log)


def _judge(
    context: Context, hearing: Hearing, opinion: DetectorResult | None, source: Source, log: list[str]
) -> Decision:
    fusion, triage, ballot = context.fusion, context.rules.triage, hearing.ballot(hearing.speech)
    if hearing.settled:
        kinds = (f"{count:,} plainly {kind.name.lower()}" for kind, count in sorted(hearing.settled.items()))
        log.append(
            f"Of {counted(len(hearing.speech), 'window')}, the quick voters found {listed(kinds)}, "
            "and spared the full encoder."
        )
    votes_at = len(log)
    evidence, doubted = _weigh(context, ballot, opinion, log)
    words = Replacements(context, hearing, evidence)
    if words.count:
        evidence = words.evidence
        log.append(f"{REPLACED_WORDS} raised the score of {counted(words.count, 'window')}.")
    cast, counts = hearing.cast(), hearing.counted(source)
    whose, chances = owners(cast, evidence), np.zeros(len(evidence))
    judged: dict[int, tuple[Verdict, float]] = {}

    def judge(among: Indices) -> Judgement:
        found = fusion.judge([hearing.speech[at] for at in among], evidence[among], whose[among])
        chances[among] = found.window_probabilities
        for speaker, score in zip(
            found.speakers, map(defaults.judged_score, found.speakers.values()), strict=True
        ):
            judged[speaker] = verdict_of(score, triage), score
        return found

    if not counts.all():
        judge(np.flatnonzero(~counts))
    judgement = judge(windows := np.flatnonzero(counts))
    narrowed = words.narrowed(judgement.suspects)
    whole, judgement = narrowed == judgement.suspects, replace(judgement, suspects=narrowed)
    if len(windows) > 1:
        log.append(
            f"The score is that of the strongest run among {len(windows):,} windows, "
            "less an allowance for the length searched."
        )
    score = defaults.judged_score(judgement.probability)
    placed = len(evidence) > 1 or any(source.channel_names) or not whole
    where = judgement.where(source.channel_names) if placed else ""
    at = f"score {score:.2f}){where and f', at {where}'}"
    conditions, expected, weak, shares = [], None, "", {}
    if ballot.voters:
        # Shares and conditions are those of the windows that decided; a `real` verdict rests on all of them.
        suspect = score > triage.review_above
        deciding = windows[judgement.deciding] if suspect else windows
        shares, values = ballot.shares(deciding), ballot.conditions[deciding]
        log[votes_at:votes_at] = _voted(context, shares)
        longest = whose[windows] == np.bincount(whose[windows]).argmax()
        run = [hearing.speech[at] for at in windows[judgement.deciding if suspect else longest]]
        usual = np.average(values, axis=0, weights=4 ** -values[:, 0])  # By length, from the shortness.
        conditions, rates = context.conditions.named(usual), fusion.expect(ballot.voters, usual, run)
        expected = Expected(round(rates.recall, 3), round(rates.false_alarms, 3))
        weak = weakness(conditions, rates.passed)
    verdict = verdict_of(score, triage)
    if verdict == "synthetic":
        summary = f"The speech is probably synthetic ({at}."
    elif verdict == "uncertain":
        summary = f"There are signs of synthesis, too weak to flag ({at}."
    elif doubted:
        verdict = "uncertain"
        summary = f"The second opinion is confident of synthesis and the voters are not ({at}."
        judged |= {
            speaker: (verdict, score) for speaker in judgement.speakers if len(judgement.speakers) == 1
        }
    else:
        summary = (
            f"No sign of synthesis was found (score {score:.2f}), which is not proof of a real voice{weak}."
        )
    segments = [
        Segment(round(s.start_s, 2), round(s.end_s, 2), s.channel, defaults.judged_score(chance), who or None)
        for s, chance, who in zip(hearing.speech, chances.tolist(), whose.tolist(), strict=True)
    ]
    segments.sort(key=lambda segment: segment.start_s)
    log10_lr = round(judgement.ratio / np.log(10).item(), 3)
    found = segments, judgement.suspects, log10_lr, conditions, expected
    decision = Decision(verdict, score, [*log, summary], *found, _silent(shares), shares)
    if verdict == "synthetic" and whole and (classifier := hearing.heard_by(GENERATOR)):
        detector, heard = classifier
        suspected = {hearing.speech[at] for at in windows[judgement.suspected]}
        decision.generator = detector.named([item for item in heard if item[0] in suspected])
    return _with(decision, describe(context, hearing, source, cast, judged))


def _weigh(
    context: Context, ballot: Ballot, opinion: DetectorResult | None, log: list[str]
) -> tuple[Floats, bool]:
    """Each window's log-likelihood ratio, and whether the second opinion doubts the voters."""
    fusion, rules = context.fusion, context.rules.fusion
    evidence, doubted = ballot.ratios, False
    if opinion and opinion.status == "ok" and opinion.role != "evidence":
        margin, rule = opinion.features["margin"], rules.second_opinion
        if opinion.role == "vote":
            evidence = evidence + rule.vote_weight * np.clip(margin, -MOST_MARGIN, MOST_MARGIN)
            effect = f"voted, uncalibrated, at weight {rule.vote_weight:g}"
        elif margin < rule.real_margin:
            lowered = fusion.calibration(ballot.voters).lowered(evidence, rule.rank_factor)
            changed, evidence = (lowered < evidence).any(), lowered
            effect = "is confident of real speech and " + (
                "lowered the score" if changed else "had nothing to lower"
            )
        else:
            doubted = margin > rule.synthetic_margin
            effect = "may only lower the score, and did not"
        log.append(f"{SECOND_OPINION} (margin {margin:+.1f}) {effect}.")
    return evidence, doubted


def _voted(context: Context, shares: dict[str, float]) -> Iterator[str]:
    silent = _silent(shares)
    voted = (f"{name} {share:.0%}" for name, share in shares.items() if name not in silent)
    yield (
        f"Voted, in the {context.fusion.blend_name} blend: {listed(voted) or 'none'}; calibrated for these "
        f"voters at a prior of {context.rules.fusion.prior:g}."
    )
    if silent:
        yield f"With no weight in this verdict, and so only evidence: {listed(silent)}."


def _silent(shares: dict[str, float]) -> list[str]:
    return [name for name, share in shares.items() if share < LEAST_SHARE and len(shares) > 1]


def _with(decision: Decision, found: Speakers) -> Decision:
    *log, summary = decision.log
    log += [*found.log, " ".join([summary, *found.sentences])]
    return replace(
        decision, log=log, speakers=found.speakers, turns=found.turns, voiceprints=found.voiceprints
    )


def _routing(results: Sequence[DetectorResult], speech_windows: int) -> list[str]:
    log = []
    for result in results:
        if result.status == "error":
            log.append(f"{result.name} failed and counts as missing.")
        elif result.name == GATE:
            log.append(f"{GATE} passed {counted(speech_windows, 'window')} of speech.")
    groups = {
        "Shown, but not allowed to move the score": [
            r.name for r in results if r.status == "ok" and r.role in ("evidence", "routing")
        ],
        "Skipped": [result.name for result in results if result.status == "skipped"],
        "Not chosen": [name for name in DETECTORS if all(r.name != name for r in results)],
    }
    return log + [f"{label}: {listed(names)}." for label, names in groups.items() if names]
