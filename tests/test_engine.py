import json
import subprocess
import sys

import numpy as np
import pytest

from hearsay_engine import Engine, HearsayError, Report, load_config
from hearsay_engine.audio import pitch, spectrum
from hearsay_engine.detectors.contract import Detector, Finding
from hearsay_engine.models.encoder import Encoder
from hearsay_engine.registry import DETECTORS, VOTERS
from tests.sounds import (
    DOUBTFUL,
    REAL,
    REAL_FILE,
    SYNTHETIC,
    SYNTHETIC_FILE,
    hiss,
    music,
    result,
    save,
    seconds,
    silence,
    tone,
)

CLIP = seconds(SYNTHETIC, 0, 4)


class Faulty(Detector):
    """A detector behind the real contract, doing whatever `fault` does."""

    def __init__(self, fault):
        self.fault = fault

    def measure(self, clip):
        return self.fault(clip)

    def conclude(self, heard, source):
        return heard[0][1]


def raises(clip):
    raise RuntimeError("boom")


def test_real_and_synthetic_speech_get_their_verdicts(engine):
    real, synthetic = engine.score(REAL_FILE), engine.score(SYNTHETIC_FILE)
    assert (real.verdict, real.flagged) == ("real", False)
    assert (synthetic.verdict, synthetic.flagged) == ("synthetic", True)
    assert synthetic.score > 0.8


def test_a_report_lists_every_detector_in_the_public_format(engine, tmp_path):
    report = engine.score(save(tmp_path / "a.wav", DOUBTFUL))
    fields = json.loads(report.to_json())
    assert " ".join(fields) == (
        "path sha256 duration_s verdict score flagged model detectors segments routing_log"
        " channel_names provenance metadata stretches log10_lr conditions expected version"
        " speakers turns generator provisional"
    )
    assert " ".join(fields["detectors"][0]) == "name role status score evidence features share"
    assert " ".join(fields["segments"][0]) == "start_s end_s channel score speaker"
    assert len(report.detectors) == 15
    assert {r.name: r.status for r in report.detectors if r.status != "ok"} == {"second_opinion": "skipped"}
    assert "hearsay weights second_opinion" in result(report, "second_opinion").evidence
    assert result(report, "handcrafted").evidence.count(" SD ") == 3
    assert Report.from_json(report.to_json()) == report


def test_the_ratio_and_the_stretches_agree_with_the_score(engine):
    report = engine.score(np.r_[REAL, SYNTHETIC])
    odds = 10**report.log10_lr * 0.3 / 0.7
    assert report.score == pytest.approx(0.001 + 0.999 * odds / (1 + odds), abs=1e-3)
    (stretch,) = report.stretches
    assert (stretch.start_s, stretch.end_s) == pytest.approx((8.3, report.duration_s), abs=2)
    assert stretch.score == report.score
    assert Report.from_json(report.to_json()) == report


def test_a_stored_report_with_no_stretches_gets_them_from_its_segments(engine):
    fields = json.loads(engine.score(SYNTHETIC).to_json())
    old = json.dumps({key: fields[key] for key in list(fields)[:10]})
    (stretch,) = Report.from_json(old).stretches
    assert (stretch.start_s, stretch.end_s) == (0, fields["segments"][-1]["end_s"])


def test_an_array_scores_like_its_file(engine):
    expected = engine.score(REAL_FILE).score
    assert engine.score(REAL).score == expected
    assert engine.score((REAL * 32768).astype(np.int16)).score == pytest.approx(expected, abs=0.02)
    assert engine.score(np.c_[REAL, REAL]).score == expected
    assert engine.score(np.repeat(REAL, 3), sample_rate=48_000).duration_s == 8.29


def test_turning_evidence_detectors_off_changes_no_score(engine):
    full, voters = engine.score(SYNTHETIC), engine.score(SYNTHETIC, detectors=VOTERS)
    assert (voters.score, voters.segments) == (full.score, full.segments)


def test_one_voter_alone_gives_the_probability_in_its_own_result(engine):
    for name in VOTERS:
        report = engine.score(CLIP, detectors=[name])
        assert report.score == pytest.approx(0.001 + 0.999 * result(report, name).score, abs=1e-5)


def test_a_run_with_no_voter_is_unscored(engine):
    report = engine.score(CLIP, detectors=["enf"])
    assert (report.verdict, report.score, report.flagged) == ("unscored", None, False)


def test_when_the_gate_cannot_measure_speech_is_still_judged_and_silence_is_not(engine, monkeypatch):
    expected = engine.score(CLIP).score
    monkeypatch.setattr(engine.detector("speech_gate"), "measure", lambda clip: 1 / 0)
    spoken, silent = engine.score(CLIP), engine.score(silence(2))
    assert (result(spoken, "speech_gate").status, spoken.score) == ("error", expected)
    assert (result(silent, "speech_gate").status, silent.verdict) == ("error", "failed")


def test_an_unknown_detector_is_refused_with_the_choices(engine):
    with pytest.raises(HearsayError, match=r"probe\b.*Allowed: speech_gate"):
        engine.score(CLIP, detectors=["probe"])


@pytest.mark.parametrize(
    "fault",
    [
        raises,
        lambda clip: clip.samples.fill(0),
        lambda clip: Finding("Too sure.", score=1.5),
        lambda clip: Finding("Not a number.", {"x": float("nan")}),
        lambda clip: Finding(" "),
    ],
)
@pytest.mark.parametrize("name", ["handcrafted", "enf", "speech_gate"])
def test_a_broken_detector_counts_as_missing(engine, monkeypatch, name, fault):
    expected = engine.score(CLIP, detectors=set(DETECTORS) - {name}).score
    if name == "speech_gate":
        monkeypatch.setattr(engine.detector(name), "conclude", lambda *_: fault(None))
    else:
        monkeypatch.setitem(engine._detectors, name, Faulty(fault))
    report = engine.score(CLIP)
    assert (result(report, name).status, result(report, name).score) == ("error", 0.5)
    assert report.score == expected
    assert f"{name} failed and counts as missing." in report.routing_log


def test_a_file_fails_when_no_voter_ran(engine, monkeypatch):
    for name in VOTERS:
        monkeypatch.setitem(engine._detectors, name, Faulty(raises))
    report = engine.score(CLIP)
    assert report.verdict == "failed"
    assert "boom" in report.summary


def test_shared_intermediates_are_computed_once_a_clip(engine, monkeypatch):
    calls = []
    for owner, name in ((pitch, "track"), (spectrum, "stft"), (Encoder, "_run")):
        real = getattr(owner, name)

        def counting(*arguments, real=real, name=name):
            calls.append((name, len(arguments)))
            return real(*arguments)

        monkeypatch.setattr(owner, name, counting)
    engine.score(DOUBTFUL)
    counts = [calls.count(call) for call in (("track", 1), ("stft", 1), ("_run", 2))]
    assert counts == [1, 1, 2]  # Two encoders.


@pytest.mark.parametrize(
    ("sound", "reason"),
    [
        (silence(3), "silence"),
        (hiss(3, 1e-4), "silence"),
        (hiss(3), "noise"),
        (tone(3, 200), "tone"),
        (music(4), "No speech"),
        (seconds(REAL, 1, 1.4), "too little speech"),
    ],
)
def test_what_is_not_speech_is_gated_with_its_reason(engine, sound, reason):
    report = engine.score(sound, detectors=["ssl_probe"])
    assert report.verdict == "gated"
    assert reason in report.summary


def test_speech_in_heavy_noise_is_not_gated(engine):
    assert engine.score(CLIP + hiss(4, CLIP.std())).verdict != "gated"


def test_rules_choose_the_blend_and_can_demote_a_voter(engine, tmp_path):
    (tmp_path / "fusion.yaml").write_text("blend: ranks\nroles: {handcrafted: evidence}")
    report = Engine(load_config(rules_dir=tmp_path)).score(SYNTHETIC)
    assert report.verdict == "synthetic"
    assert any(
        "ranks blend: ssl_probe 44%, ssl_head 22% and fine_structure 33%" in line
        for line in report.routing_log
    )


def test_scoring_imports_neither_torch_nor_training():
    code = f"""
import sys
from hearsay_engine import Engine
Engine().score({str(REAL_FILE)!r})
print(sorted({{"torch", "lightgbm", "numba", "scipy", "hearsay_engine.training"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_scoring_leaves_no_telemetry_behind(tmp_path):
    """With telemetry on, onnxruntime keeps a device id and a queue of events under the home folder."""
    code = f"from hearsay_engine import Engine; Engine().score({str(REAL_FILE)!r})"
    subprocess.run(
        [sys.executable, "-c", code], env={"HOME": str(tmp_path), "HEARSAY_CONFIG": "/dev/null"}, check=True
    )
    assert not list(tmp_path.iterdir())
