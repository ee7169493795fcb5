"""Who speaks when, whose speech counts, and own prompts."""

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from hearsay_engine import Engine, HearsayError, Report, load_config
from hearsay_engine.audio import RATE
from hearsay_engine.audio.clip import Clip, Span
from hearsay_engine.audio.codecs import Codec, round_trip
from hearsay_engine.audio.decode import decode_mono
from hearsay_engine.audio.prepare import rms
from hearsay_engine.audio.windows import windows
from hearsay_engine.settings.rules import load_rules
from hearsay_engine.speakers import clusters
from hearsay_engine.speakers.cast import Casting
from hearsay_engine.speakers.embedders import Embedded
from hearsay_engine.speakers.named import Named, named_voices, save_sample
from hearsay_engine.speakers.phrases import LONGEST, phrases
from hearsay_engine.speakers.prompts import spectrogram
from hearsay_engine.speakers.voiceprints import Scale, unit
from tests.sounds import DATA, OTHER_REAL, REAL, SYNTHETIC, save, seconds


def level(samples):
    return samples * np.float32(0.05 / rms(samples))


# One synthetic voice, so that the caller is one who has bought the bank's own.
GREETING, SAME_VOICE = level(seconds(SYNTHETIC, 0, 4.4)), level(seconds(SYNTHETIC, 4.6, 9.3))
CALLER, JOHN = level(OTHER_REAL), level(decode_mono(DATA / "voices" / "synthetic_john.flac"))
PHONE = Codec("pcm_mulaw", "wav", 8000)
SAME = load_rules().speakers.same_voice_cosine.builtin


def cut_s(named, samples):
    """The times that are cut out of one window."""
    voice = np.ones(-(-len(samples) // 512), np.float32)
    playings, _ = named.cut((Span(0, len(samples) / RATE), Clip(samples, voice)))
    return [(span.start_s, span.end_s) for span, _ in playings]


@pytest.fixture(scope="module")
def greeting():
    return Named([("greeting", spectrogram(GREETING))])


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """An engine that knows the greeting, and the parties of the recordings in `calls`."""
    root = tmp_path_factory.mktemp("desk")
    (root / "rules").mkdir()
    rule = {"folder": "../calls", "channels": ["agent", "caller"], "counts": ["caller"]}
    (root / "rules" / "speakers.yaml").write_text(yaml.safe_dump({"parties": [rule]}))
    save_sample(root / "state", "greeting", spectrogram(GREETING), "0" * 64, 4.4, "someone")
    return Engine(load_config(state_dir=root / "state", rules_dir=root / "rules")), root / "calls"


def test_each_voice_in_mono_has_its_own_verdict(engine):
    report = engine.score(np.r_[REAL, SYNTHETIC, OTHER_REAL])
    assert [(one.speaker, one.verdict) for one in report.speakers] == [(1, "real"), (2, "synthetic")]
    assert [turn.speaker for turn in report.turns] == [1, 2, 1]
    assert (report.turns[1].start_s, report.turns[1].end_s) == pytest.approx((8.9, 17.5), abs=1)
    assert "the suspect one is speaker 2" in report.summary
    assert report.speakers[1].score == report.score
    assert {stretch.speaker for stretch in report.stretches} == {2}
    assert {segment.speaker for segment in report.segments} == {1, 2}
    assert set(report.voiceprints) == {1, 2}
    assert "voiceprint" not in report.to_json()
    assert Report.from_json(report.to_json()) == report


def test_one_speaker_has_the_recordings_score(engine):
    report = engine.score(OTHER_REAL, detectors=["ssl_probe"])
    assert [(one.verdict, one.score) for one in report.speakers] == [(report.verdict, report.score)]
    assert [found.name for found in report.detectors] == ["speech_gate", "ssl_probe"]
    assert "voices" not in report.summary


def test_short_turns_add_up_to_a_flag_that_none_earns_alone(engine):
    spans, owners = [Span(3.5 * at, 3.5 * at + 3.5) for at in range(40)], np.tile([1, 2], 20)
    ratios, judge = np.where(owners == 2, 3.2, -5.0), engine.context.fusion.judge
    pooled = judge(spans, ratios, owners)
    assert judge(spans, ratios).probability < 0.8 < pooled.probability
    assert pooled.speakers[1] < 0.3
    assert {stretch.speaker for stretch in pooled.suspects} == {2}
    assert all(stretch.end_s - stretch.start_s == 3.5 for stretch in pooled.suspects)


@given(st.lists(st.tuples(st.floats(-9, 9), st.integers(1, 3)), min_size=1, max_size=30))
def test_the_most_suspect_speaker_has_the_recordings_probability(engine, heard):
    ratios, owners = map(np.array, zip(*heard, strict=True))
    judgement = engine.context.fusion.judge(
        [Span(4 * at, 4 * at + 4) for at in range(len(ratios))], ratios, owners
    )
    assert set(judgement.speakers) == set(owners.tolist())
    assert max(judgement.speakers.values()) == judgement.probability
    assert all(a.end_s <= b.start_s for a, b in zip(judgement.suspects, judgement.suspects[1:], strict=False))


@settings(max_examples=10)
@given(st.integers(0, 2**32 - 1), st.integers(1, 4))
def test_speakers_are_found_alike_at_once_and_as_a_call_grows(seed, count):
    random = np.random.default_rng(seed)
    truth = np.repeat(np.r_[np.arange(count), random.integers(count, size=90)], 5)
    vectors = unit(
        unit(random.standard_normal((count, 96)))[truth] + 0.1 * random.standard_normal((len(truth), 96))
    )

    def heard(length):
        starts_s = np.arange(length) * 1.3
        return Embedded(starts_s, starts_s + 1.2, np.full(length, 1.2), vectors[:length].astype("f4"))

    growing = clusters.Clusters(SAME)
    for length in (1, 7, clusters.BATCH, clusters.BATCH + 30):
        growing.speakers(heard(length))
    found = clusters.Clusters(SAME).speakers(heard(len(truth)))
    assert np.array_equal(growing.speakers(heard(len(truth))), found)
    assert len(set(found)) == len(set(zip(found, truth, strict=True))) == count


def sentences(order, shared, mood, noise, seed):
    """A window of three phrases for each speaker in `order`. The numbers are shares of a phrase's power."""
    random = np.random.default_rng(seed)

    def part(power, *shape):
        return np.sqrt(power) * unit(random.standard_normal((*shape, 96)))

    voices = part(shared) + part(1 - shared - mood - noise, max(order) + 1)
    starts_s = np.array([0.1, 1.3, 2.5])
    return [
        (Span(4 * at, 4 * at + 4), Embedded(starts_s, starts_s + 1.19, np.full(3, 1.2), vectors.astype("f4")))
        for at, who in enumerate(order)
        for vectors in [unit(voices[who] + part(mood) + part(noise, 3))]
    ]


@pytest.mark.parametrize("seed", range(5))
def test_a_lively_speaker_stays_one_and_two_steady_ones_who_sound_alike_are_two(seed):
    lively = Casting(SAME).cast(sentences([0] * 6, shared=0, mood=0.35, noise=0.3, seed=seed))
    assert len(lively.voices) == 1
    alike = Casting(SAME).cast(sentences([0, 1] * 3, shared=0.33, mood=0.05, noise=0.35, seed=seed))
    assert [turn.speaker for turn in alike.turns] == [1, 2] * 3


def test_a_turn_takes_in_its_soft_edges_but_keeps_to_its_window():
    cast = Casting(SAME).cast(sentences([0, 0, 1, 1], shared=0, mood=0, noise=0.3, seed=0))
    assert [(turn.start_s, turn.end_s) for turn in cast.turns] == [(0, 7.89), (8, 15.89)]


@settings(max_examples=30)
@given(st.integers(1, 5 * RATE), st.integers(0, 2**32 - 1))
def test_phrases_are_short_and_never_overlap(length, seed):
    random = np.random.default_rng(seed)
    voice = np.repeat(random.random(160) < 0.6, random.integers(1, 30, 160))[: -(-length // 512)]
    found = phrases(Clip(REAL[:length], voice.astype("f4")))
    assert all(1 < len(frames) <= LONGEST for frames in found)
    assert (np.diff(np.concatenate(found)) > 0).all()


def test_a_likeness_favours_one_voice_through_a_phone_and_not_two(engine):
    drift, scale = engine.detector("speaker_drift"), Scale.of(engine.config)

    def voiceprint(samples):
        heard = drift.measure(Clip(samples, engine.voice(samples)))
        return scale.pack(heard.weighted.sum(axis=0), heard.seconds.sum())

    others = [voiceprint(each) for each in (OTHER_REAL, round_trip(OTHER_REAL, PHONE), SYNTHETIC, JOHN)]
    (likeness,) = scale.likeness([voiceprint(REAL)], others)
    assert min(likeness[:2]) > 0.5
    assert max(likeness[2:]) < 0
    assert scale.likeness(others, [voiceprint(REAL * 0.01)])[:, 0] == pytest.approx(likeness, abs=0.05)


@pytest.mark.parametrize(
    "codec", [PHONE, Codec("libopus", "ogg", RATE, 8000), Codec("libmp3lame", "mp3", RATE, 16_000)], ids=repr
)
def test_a_prompt_is_recognised_through_a_codec_and_its_voice_is_not(greeting, codec):
    call = round_trip(np.r_[seconds(CALLER, 0, 0.537), GREETING] * 0.2, codec)
    cuts = cut_s(greeting, call)
    assert cuts[0][0] > 0.45
    assert sum(end - start for start, end in cuts) > 4
    assert cut_s(greeting, round_trip(SAME_VOICE, codec)) == []


def test_a_caller_who_interrupts_or_talks_over_a_prompt_is_not_cut(greeting):
    ((_, end_s),) = cut_s(greeting, np.r_[seconds(GREETING, 0, 2.5), seconds(JOHN, 0.3, 2.5)])
    assert end_s == pytest.approx(2.45, abs=0.2)
    over = GREETING.copy()
    over[2 * RATE : 4 * RATE] += seconds(JOHN, 0.3, 2.3) / 2
    assert sum(max(0, min(end, 4) - max(start, 2)) for start, end in cut_s(greeting, over)) < 0.3


@settings(max_examples=25)
@given(st.integers(1, 5 * RATE), st.sampled_from([0, 1e-30, 1, 1e9]))
def test_any_other_sound_is_left_whole(greeting, length, gain):
    assert cut_s(greeting, REAL[:length] * np.float32(gain)) == []


@pytest.mark.parametrize("lead_s", [0, 0.31, 1.27, 2.03])
def test_what_follows_a_prompt_starts_a_window_and_holds_none_of_it(engine, lead_s):
    prompt = seconds(GREETING, 0, 2.5)  # It ends in the middle of a word.
    named, end_s = Named([("greeting", spectrogram(prompt))]), lead_s + 2.5
    call = round_trip(np.r_[np.pad(prompt, (int(lead_s * RATE), RATE // 8)), CALLER], PHONE)
    cut = [
        each for block in windows([call[None]], engine.voice, shorten=named.to_prompts_end) for each in block
    ]
    assert np.array_equal(np.concatenate([clip.samples for _, clip in cut]), call)
    first = next(span for each in cut for span, _ in named.cut(each)[1] if span.end_s > end_s)
    assert end_s + 0.01 < first.start_s < end_s + 0.1
    assert first.length_s > 2.6


def test_an_own_greeting_is_labelled_and_hides_no_caller(desk):
    engine, _ = desk
    genuine, fraud = (engine.score(np.r_[GREETING, caller]) for caller in (CALLER, SAME_VOICE))
    assert (genuine.verdict, fraud.verdict) == ("real", "synthetic")
    assert "Left out as an own prompt: greeting at 0:00 to 0:04." in genuine.summary
    caller, prompt = genuine.speakers
    assert (caller.own, prompt.own, prompt.known_as, prompt.score) == (False, True, "greeting", None)
    assert genuine.turns[0].speaker == prompt.speaker
    assert min(segment.start_s for segment in genuine.segments) > 4
    assert sum(segment.end_s - segment.start_s for segment in fraud.segments) > 4.3
    alone = engine.score(GREETING)
    assert (alone.verdict, [one.known_as for one in alone.speakers]) == ("gated", ["greeting"])


def test_only_the_party_that_counts_decides(desk):
    engine, calls = desk
    real, bot = seconds(CALLER, 0, 3), seconds(SAME_VOICE, 0, 3)
    report = engine.score(save(calls / "monday" / "a.wav", np.array([bot, real])))
    assert (report.verdict, report.stretches) == ("real", [])
    assert {(one.party, one.verdict, one.counted) for one in report.speakers} == {
        ("agent", "synthetic", False),
        ("caller", "real", True),
    }
    assert len(report.voiceprints) == 1
    assert "the speech of agent does not count" in report.summary
    swapped = engine.score(save(calls / "b.wav", np.array([real, bot])))
    assert (swapped.verdict, "(caller)" in swapped.summary) == ("synthetic", True)


@pytest.mark.parametrize("copies", [1, 2])
def test_a_rule_never_hides_a_caller_who_has_no_channel_of_their_own(desk, copies):
    engine, calls = desk
    report = engine.score(save(calls / "c.wav", np.array([SAME_VOICE] * copies)))
    assert report.verdict == "synthetic"
    assert any("all speech counts" in line for line in report.routing_log)


def test_a_damaged_sample_is_reported_and_the_others_still_serve(tmp_path):
    save_sample(tmp_path, "greeting", spectrogram(GREETING), "0" * 64, 4.4, "someone")
    (tmp_path / "voices" / "own-0-0.safetensors").write_bytes(b"cut short")
    named = named_voices(tmp_path)
    assert "1 named voice could not be read" in named.problem
    assert cut_s(named, GREETING)


def test_a_sample_that_is_added_again_counts_once(tmp_path):
    for name, voiceprint in (("Eve", b"one"), ("Eve", b"one"), ("Eve", b"two"), ("Bob", b"one")):
        save_sample(tmp_path, name, voiceprint, "0" * 64, 5, "someone")
    assert named_voices(tmp_path).watched == {"Eve": [b"one", b"two"], "Bob": [b"one"]}


@pytest.mark.parametrize(
    ("file", "rules", "cause"),
    [
        ("speakers", {"parties": [{"folder": "a", "channels": ["x", "y"], "counts": ["z"]}]}, "names z"),
        ("speakers", {"parties": [{"folder": "a", "channels": ["x", "y"], "count": ["x"]}]}, "unknown key"),
        ("triage", {"actions": {"a": {"command": ["true"]}}}, "to say when it runs"),
    ],
)
def test_wrong_rules_are_refused(tmp_path, file, rules, cause):
    (tmp_path / f"{file}.yaml").write_text(yaml.safe_dump(rules))
    with pytest.raises(HearsayError, match=cause):
        load_rules(tmp_path)
