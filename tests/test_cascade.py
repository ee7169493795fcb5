"""Plainly real and plainly synthetic speech skips the full encoder, and nothing else does."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hearsay_engine import Engine, HearsayError, load_config
from hearsay_engine.audio import RATE
from hearsay_engine.audio.decode import decode_mono
from hearsay_engine.fitting.folds import Folds
from hearsay_engine.fitting.rows import Row
from hearsay_engine.fusion.cascade import RECENT, Bars, Cascade, Hurdles, Plainly
from hearsay_engine.labelled.manifest import Example
from hearsay_engine.models import weights
from hearsay_engine.registry import DETECTORS
from hearsay_engine.training import cascade
from hearsay_tui.findings import Findings
from tests.sounds import DATA, DOUBTFUL, ROOT, SYNTHETIC, hiss, result, seconds, silence

PLAIN, FAKE = decode_mono(DATA / "voices/real_prompt.flac"), seconds(SYNTHETIC, 0, 4)
NOISY_REAL = PLAIN[: 3 * RATE] + hiss(3, 0.03)
QUICK, EXPLAINING = ["screen", "fine_structure"], ["handcrafted", "generator"]
SLOW = ["ssl_probe", "ssl_head", "replaced_words"]
HURDLES = Hurdles(Bars(-2, 4, word=1), Bars(-0.5, 4, word=2), Bars(-2, 3, word=1))
REAL, NEITHER, FLAGGED = Plainly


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
    assert {result(report, name).evidence for name in SLOW + EXPLAINING} == {
        "Not run: the quick voters found the speech plainly real."
    }
    assert sum(found.share or 0 for found in report.detectors) == pytest.approx(1, abs=0.01)
    assert any("Of 1 window, the quick voters found 1 plainly real" in line for line in report.routing_log)


def test_plainly_synthetic_speech_is_flagged_and_explained_without_the_full_encoder(engine, full_passes):
    report = engine.score(FAKE)
    assert (report.verdict, full_passes) == ("synthetic", [])
    assert {result(report, name).status for name in QUICK + EXPLAINING} == {"ok"}
    assert {result(report, name).evidence for name in SLOW} == {
        "Not run: the quick voters found the speech plainly synthetic."
    }


def test_only_the_doubtful_part_of_a_recording_is_heard_in_full(engine, full_passes):
    report = engine.score(np.r_[PLAIN, silence(2), DOUBTFUL, silence(2), SYNTHETIC])
    assert report.flagged
    assert 0 < len(full_passes) <= len(report.segments) - 2
    assert result(report, "ssl_probe").features["windows"] == len(full_passes)
    assert result(report, "ssl_probe").evidence.endswith("what was plainly real or plainly synthetic.")


def test_a_voter_that_heard_none_of_the_flagged_speech_has_no_part_in_the_flag(engine):
    report = engine.score(np.r_[NOISY_REAL, silence(2), decode_mono(DATA / "resynthesis.flac")])
    probe = result(report, "ssl_probe")
    assert report.flagged
    assert (probe.status, probe.score < 0.5, probe.role, probe.share) == ("ok", True, "evidence", 0)
    assert [reason.score > 0.5 for reason in Findings.of(report).reasons] == [True, True]


def test_without_the_cascade_every_voter_hears_everything_and_the_verdicts_are_the_same(engine, tmp_path):
    (tmp_path / "fusion.yaml").write_text("cascade: false")
    thorough = Engine(load_config(rules_dir=tmp_path))
    for sound in (PLAIN, FAKE):
        report = thorough.score(sound)
        assert {result(report, name).status for name in SLOW + EXPLAINING} == {"ok"}
        assert report.verdict == engine.score(sound).verdict
    assert thorough.score(DOUBTFUL) == engine.score(DOUBTFUL)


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


def test_a_damaged_model_of_the_screens_stops_the_start(tmp_path):
    shutil.copy(ROOT / "models/screen_words.card.json", tmp_path)
    (tmp_path / "screen_words.safetensors").write_bytes(b"\0")
    with pytest.raises(HearsayError, match=r"screen_words\.safetensors does not match the hash"):
        Engine(load_config(models_dir=tmp_path))


def test_a_channel_of_real_speech_eases_its_own_bar_until_a_doubt():
    settle = Cascade(HURDLES).settle
    assert settle(0, -1, word=0) == NEITHER
    assert [settle(0, -4, word=0) for _ in range(RECENT)] == [REAL] * RECENT
    assert (settle(1, -1, word=0), settle(0, -1, word=1.5)) == (NEITHER, REAL)
    assert settle(0, -4, word=2) == NEITHER
    assert (settle(0, 3.5, word=3), settle(0, -1, word=0)) == (NEITHER, NEITHER)


def test_a_channel_of_synthetic_speech_eases_its_own_bar_until_a_doubt():
    settle = Cascade(HURDLES).settle
    assert (settle(0, 3.5, word=3), settle(0, 6, word=0)) == (NEITHER, NEITHER)
    assert [settle(0, 6, word=3) for _ in range(RECENT)] == [FLAGGED] * RECENT
    assert (settle(1, 3.5, word=3), settle(0, 3.5, word=3)) == (NEITHER, FLAGGED)
    assert (settle(0, -1, word=0), settle(0, 3.5, word=3)) == (NEITHER, NEITHER)


@given(st.lists(st.tuples(st.integers(0, 1), st.floats(-9, 9), st.floats(-3, 3))))
def test_no_history_settles_a_window_against_its_own_evidence(windows):
    settle = Cascade(HURDLES).settle
    for channel, ratio, word in windows:
        allowed = {NEITHER: True, REAL: ratio < 0 and word < 2, FLAGGED: ratio > 3 and word >= 1}
        assert allowed[settle(channel, ratio, word)]


@pytest.mark.parametrize("blind", [0, 1], ids=["when clean", "when damaged"])
def test_the_bars_are_set_by_the_audio_in_which_the_quick_voters_are_worst(blind):
    views, labels = np.arange(8000) % 2, np.arange(8000) >= 4000
    rows = [Row(Example(Path(), "real", ""), view, None, frozenset()) for view in views]
    full = np.where(labels, 4.0, -4.0)
    quick = np.where(views == blind, 0, full) + np.random.default_rng(0).normal(0, 1.5, len(full))
    word_bars = {"alone": 1, "among_real": 2}
    bars = cascade.fit_hurdles(quick, full, quick, word_bars, 2, Folds.of(rows, labels)).alone
    settled = bars.settle(quick, quick)
    assert np.mean(settled[labels & (views == blind)] == REAL) == pytest.approx(cascade.LOST_ALONE, abs=0.001)
    assert not (settled[~labels] == FLAGGED).any()
    assert (settled[labels] == FLAGGED).any()


def test_where_no_word_was_measured_the_bars_assume_that_none_stops_a_window():
    labels = np.arange(400) >= 200
    rows = [Row(Example(Path(), "real", ""), 0, None, frozenset()) for _ in labels]
    full, unknown = np.where(labels, 4.0, -4.0), np.full(400, np.nan)
    word_bars = {"alone": 1, "among_real": 2}
    bars = cascade.fit_hurdles(-1.5 * full, full, unknown, word_bars, 2, Folds.of(rows, labels)).alone
    assert (bars.settle(6, word=3), bars.settle(-6, word=0)) == (NEITHER, NEITHER)
