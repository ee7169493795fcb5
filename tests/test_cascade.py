"""Plainly real speech skips the full encoder, and nothing else does."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hearsay_engine import Engine, HearsayError, load_config
from hearsay_engine.audio.decode import decode_mono
from hearsay_engine.fitting.folds import Folds
from hearsay_engine.fitting.rows import Row
from hearsay_engine.fusion.cascade import RECENT, Bars, Cascade
from hearsay_engine.labelled.manifest import Example
from hearsay_engine.models import weights
from hearsay_engine.registry import DETECTORS
from hearsay_engine.training import cascade
from tests.sounds import DATA, ROOT, SYNTHETIC, result, seconds, silence

PLAIN, FAKE = decode_mono(DATA / "voices/real_prompt.flac"), seconds(SYNTHETIC, 0, 4)
QUICK = ["screen", "handcrafted", "fine_structure"]
SLOW = ["ssl_probe", "ssl_head", "replaced_words", "generator"]
BARS = Bars(alone=-2, among_real=-0.5, word=1)


@pytest.fixture
def full_passes(engine, monkeypatch):
    encoder, passes = engine.context.encoder(engine.context.models.load("ssl_head").encoder), []
    run = encoder._run
    monkeypatch.setattr(encoder, "_run", lambda inputs: passes.append(1) or run(inputs))
    return passes


def test_plainly_real_speech_is_scored_by_the_quick_voters_and_says_so(engine, full_passes):
    report = engine.score(PLAIN)
    assert (report.verdict, full_passes) == ("real", [])
    assert report.score == engine.score(PLAIN, detectors=QUICK).score
    assert {result(report, name).evidence for name in SLOW} == {
        "Not run: the quick voters found the speech plainly real."
    }
    assert sum(found.share or 0 for found in report.detectors) == pytest.approx(1, abs=0.01)
    assert any("1 of 1 window plainly real" in line for line in report.routing_log)


def test_only_the_doubtful_part_of_a_recording_is_heard_in_full(engine, full_passes):
    report = engine.score(np.r_[PLAIN, silence(2), SYNTHETIC])
    suspect = sum(segment.score > 0.3 for segment in report.segments)
    assert report.flagged
    assert suspect <= len(full_passes) < len(report.segments)
    assert result(report, "ssl_probe").features["windows"] == len(full_passes)


def test_without_the_cascade_every_voter_hears_everything_and_a_flag_is_the_same(engine, tmp_path):
    (tmp_path / "fusion.yaml").write_text("cascade: false")
    thorough = Engine(load_config(rules_dir=tmp_path))
    assert {result(thorough.score(PLAIN), name).status for name in SLOW} == {"ok"}
    assert thorough.score(FAKE) == engine.score(FAKE)


def test_nothing_is_settled_when_the_screen_is_left_out_or_broken(engine, monkeypatch):
    without = engine.score(PLAIN, detectors=set(DETECTORS) - {"screen"})
    monkeypatch.setattr(engine.detector("screen"), "vote", lambda clip: 1 / 0)
    broken = engine.score(PLAIN)
    assert {result(report, name).status for report in (without, broken) for name in SLOW} == {"ok"}
    assert broken.score == without.score


def test_a_changed_small_encoder_is_refused(tmp_path, monkeypatch):
    (tmp_path / "models").mkdir()
    with Path(shutil.copy(ROOT / "models/small_encoder.onnx", tmp_path / "models")).open("ab") as file:
        file.write(b"\0")
    monkeypatch.setattr(weights, "SHIPPED", tmp_path)
    with pytest.raises(HearsayError, match=r"small_encoder\.onnx does not have the expected SHA-256"):
        Engine()


def test_a_channel_of_real_speech_eases_its_own_bar_until_a_doubt():
    asked = Cascade(BARS)
    assert not asked.settles(0, -1, word=0)
    assert all(asked.settles(0, -4, word=0) for _ in range(RECENT))
    assert (asked.settles(1, -1, word=0), asked.settles(0, -1, word=0)) == (False, True)
    assert not asked.settles(0, -4, word=2)
    assert (asked.settles(0, 4, word=0), asked.settles(0, -1, word=0)) == (False, False)


@given(st.lists(st.tuples(st.integers(0, 1), st.floats(-9, 9), st.floats(-3, 3))))
def test_no_history_settles_a_window_that_leans_synthetic(windows):
    asked = Cascade(BARS)
    assert all(
        ratio < 0 and word < BARS.word for at, ratio, word in windows if asked.settles(at, ratio, word)
    )


@pytest.mark.parametrize("blind", [0, 1], ids=["when clean", "when damaged"])
def test_the_bar_is_set_by_the_audio_in_which_the_quick_voters_are_worst(blind):
    views, labels = np.arange(8000) % 2, np.arange(8000) >= 4000
    rows = [Row(Example(Path(), "real", ""), view, None, frozenset()) for view in views]
    full = np.where(labels, 4.0, -4.0)
    quick = np.where(views == blind, 0, full) + np.random.default_rng(0).normal(0, 1.5, len(full))
    bars = cascade.fit_bars(quick, full, np.zeros(len(full)), 1, Folds.of(rows, labels))
    lost = np.mean(quick[labels & (views == blind)] < bars.alone)
    assert lost == pytest.approx(cascade.LOST_ALONE, abs=0.001)
