"""A synthetic word in a real sentence is flagged and placed, and an honest cut is not."""

from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hearsay_engine import Engine, load_config
from hearsay_engine.audio import RATE
from hearsay_engine.audio.decode import decode_mono
from hearsay_engine.audio.prepare import rms
from hearsay_engine.fitting import word_head
from hearsay_engine.fitting.bench import Bench
from hearsay_engine.fitting.folds import Folds
from hearsay_engine.fitting.measurements import Measurements
from hearsay_engine.fitting.rows import Row
from hearsay_engine.labelled.manifest import Example
from hearsay_engine.models.word_heads import NOTHING, step_logits, suspect_word
from hearsay_engine.registry import VOTERS
from hearsay_engine.training.splices import make_splices, plan_splices
from tests.sounds import DATA, OTHER_REAL, REAL, hiss, result, save, seconds

AT_S, LENGTH_S = 1.0, 0.8
RESYNTHESIS = decode_mono(DATA / "resynthesis.flac")  # OTHER_REAL, through a neural codec.


def untracked(items, *_):
    return items


def with_word(donor):
    samples, word = seconds(OTHER_REAL, 0, 4).copy(), seconds(donor, AT_S, AT_S + LENGTH_S)
    at = slice(int(AT_S * RATE), int(AT_S * RATE) + len(word))
    fade = (np.minimum(np.arange(len(word)), np.arange(len(word))[::-1]) / 160).clip(max=1)
    samples[at] = samples[at] * (1 - fade) + word * fade * rms(samples[at]) / rms(word)
    return samples


def test_a_synthetic_word_is_flagged_and_placed_where_the_voters_miss_it(engine):
    report = engine.score(with_word(RESYNTHESIS))
    assert report.flagged
    assert not engine.score(with_word(RESYNTHESIS), detectors=VOTERS).flagged
    (stretch,) = report.stretches
    assert (stretch.start_s, stretch.end_s) == pytest.approx((AT_S, AT_S + LENGTH_S), abs=0.3)
    assert result(report, "replaced_words").score == pytest.approx(report.score, abs=0.01)
    assert report.generator is None


def test_as_evidence_it_moves_no_score(engine, tmp_path):
    (tmp_path / "fusion.yaml").write_text("roles: {replaced_words: evidence}")
    report = Engine(load_config(rules_dir=tmp_path)).score(with_word(RESYNTHESIS))
    assert report.score == engine.score(with_word(RESYNTHESIS), detectors=VOTERS).score
    assert "stands out" in result(report, "replaced_words").evidence


@pytest.mark.parametrize("donor", [OTHER_REAL[RATE // 2 :], REAL], ids=["the same voice", "another voice"])
def test_a_real_word_cut_in_is_not_flagged(engine, donor):
    assert not engine.score(with_word(donor)).flagged


def test_the_numpy_head_matches_the_torch_head():
    torch.manual_seed(0)
    head = word_head.WordHead(32).eval()
    steps = np.random.default_rng(0).integers(-100, 100, (20, 2, 16), np.int8)
    arrays = {name: value[None] for name, value in head.arrays().items()}
    padded = torch.nn.functional.pad((torch.from_numpy(steps).reshape(1, 20, 32) - 2.0) / 9, (0, 0, 0, 6))
    expected = head(padded, (torch.arange(26) < 20).float()[None, None])[0, 0, :20].detach()
    found = step_logits(arrays | {"mean": np.float32(2), "deviation": np.float32(9)}, steps)
    assert found == pytest.approx(expected.numpy(), abs=1e-4)


@given(st.lists(st.floats(-12, 12), min_size=1, max_size=90))
def test_a_suspect_word_lies_inside_its_window(logits):
    word = suspect_word(np.array(logits))
    assert word.strength == NOTHING or 0 <= word.first < word.last <= len(logits)
    assert suspect_word(np.abs(logits)).strength == NOTHING


def test_splices_are_made_from_a_clip_and_its_resynthesis(engine, tmp_path):
    real = seconds(REAL, 0, 2.5)
    sounds = {
        "real": real,
        "other": OTHER_REAL[: len(real)],
        "copy": seconds(REAL, 0.1, 2.6) + hiss(2.5, 1e-3),
    }
    examples = [
        Example(save(tmp_path / f"{name}.wav", samples), "synthetic" if name == "copy" else "real", name)
        for name, samples in sounds.items()
    ]
    spec = engine.context.models.load("ssl_head").encoder
    graphs = {spec: engine.context.weights.encoder(spec, "cpu")}
    bench = Bench(Measurements(tmp_path / "cache", 1, untracked), graphs, 0)
    assert plan_splices(examples, bench, least=2) == []
    paired, _, *cuts = make_splices(plan_splices(examples, bench, least=1), [4], bench)
    assert (paired.base.group, paired.donor.group) == ("real", "copy")
    assert 4 <= paired.synthetic.sum() <= 22
    assert [cut.synthetic.any() for cut in cuts] == [False, False]


def test_training_finds_planted_words_and_holds_false_alarms_down():
    random = np.random.default_rng(0)

    def made(number, label, inside):
        steps = random.normal(0, 20, (30, 1, 8)) + 50 * inside[:, None, None]
        return steps.astype(np.int8), Example(Path(), label, label, fold=number % 2)

    labels = ["real"] * 400 + ["synthetic"] * 40
    whole = [made(n, label, np.full(30, label == "synthetic")) for n, label in enumerate(labels)]
    splices = []
    for number, label in enumerate(["synthetic"] * 100 + ["real"] * 100):
        inside = (np.abs(np.arange(30) - random.integers(5, 25)) < 4) & (label == "synthetic")
        steps, example = made(number, label, inside)
        splices.append(word_head.Splice(steps, inside, example, example))
    data = Folds.of([Row(e, 0, None, frozenset()) for _, e in whole], [k == "synthetic" for k in labels])
    heads = word_head.train_word_heads(data, [steps for steps, _ in whole], splices, 60, 0, untracked)
    above = word_head.for_screening(heads).card["out_of_fold_above"]
    assert above["replaced"] > 0.9
    assert above["real"] == pytest.approx(1 - word_head.SCREENED_OUT["alone"], abs=0.01)
    fitted = word_head.calibrated(2.2, heads)
    flagged = fitted.card["out_of_fold_flagged"]
    assert flagged["replaced"] > 0.8
    assert np.mean(fitted.out_of_fold[:400] > 2.2) == pytest.approx(flagged["real"], abs=1e-4)
    assert flagged["real"] <= 0.005
