import sys

import numpy as np
import pytest
import yaml

from hearsay_engine import Engine, load_config
from hearsay_engine.detectors.second_opinion import synthetic_index
from hearsay_engine.errors import ModelError
from hearsay_engine.models.weights import ECAPA, Weights
from hearsay_engine.settings.paths import default_weights_dir
from tests import tiny_models
from tests.daemons import hearsay
from tests.sounds import REAL, ROOT, SYNTHETIC, real_speech, result, seconds

FAKE, TRUE = seconds(SYNTHETIC, 0, 4), seconds(REAL, 0, 4)


@pytest.fixture
def configured(tmp_path, engine):
    """An engine with its own weights folder, which holds only the encoder to begin with."""
    (tmp_path / "weights").mkdir()
    for folder in Weights(default_weights_dir()).installed():
        if "layers" in folder.name:
            (tmp_path / "weights" / folder.name).symlink_to(folder)

    def make(**settings):
        (tmp_path / "config.yaml").write_text(yaml.safe_dump({"weights_dir": "weights", **settings}))
        return Engine(load_config(tmp_path / "config.yaml"))

    return make


def with_spectra(configured, tmp_path, *arguments, **options):
    folder = tiny_models.spectra(tmp_path / "spectra", *arguments, **options)
    return configured(second_opinion={"model": str(folder)})


def test_spectra_is_installed_by_the_command_that_its_sentence_gives(configured, tmp_path):
    engine = configured()
    assert result(engine.score(FAKE), "second_opinion").status == "skipped"
    source = tiny_models.spectra(tmp_path / "download", 0, per_unit=100)
    hearsay("weights", "second_opinion", "--from", source, "--config", tmp_path / "config.yaml")
    short = FAKE[:32_300]  # Looped, it fills Spectra's input twice; zeros would halve the mean.
    emphasised = np.r_[short[0], short[1:] - 0.97 * short[:-1]]
    margin = result(engine.score(short), "second_opinion").features["margin"]
    assert margin == pytest.approx(100 * np.abs(emphasised).mean(), rel=1e-3)


def test_a_confident_real_opinion_lowers_the_score(engine, configured, tmp_path):
    report = with_spectra(configured, tmp_path, -5).score(FAKE)
    assert report.score < 0.5 < engine.score(FAKE).score
    assert any("lowered the score" in line for line in report.routing_log)


def test_a_confident_synthetic_opinion_only_asks_for_a_review(engine, configured, tmp_path):
    report = with_spectra(configured, tmp_path, 9).score(TRUE)
    assert (report.verdict, report.score) == ("uncertain", engine.score(TRUE).score)
    assert "second opinion" in report.summary


def test_a_rule_can_give_it_a_full_vote(engine, configured, tmp_path):
    (tmp_path / "rules").mkdir()
    (tmp_path / "rules" / "fusion.yaml").write_text("roles: {second_opinion: vote}")
    voting = with_spectra(configured, tmp_path, 9)
    assert voting.score(TRUE).score > engine.score(TRUE).score
    assert voting.score(TRUE, detectors=["second_opinion"]).verdict == "synthetic"


def test_it_hears_only_the_most_suspect_windows(configured, tmp_path):
    folder = tiny_models.spectra(tmp_path / "spectra", 0, per_unit=1)
    engine = configured(second_opinion={"model": str(folder), "windows": 2})
    opinion = result(engine.score(np.r_[real_speech(19.87), SYNTHETIC, REAL]), "second_opinion")
    assert opinion.features["windows"] == 2
    assert 18 <= int(opinion.evidence.split("from 0:")[1][:2]) <= 28


def test_a_graph_with_another_interface_is_an_error(configured, tmp_path):
    opinion = result(with_spectra(configured, tmp_path, 0, input_name="x").score(FAKE), "second_opinion")
    assert opinion.status == "error"
    assert "expected [('wav', [64600])" in opinion.evidence


@pytest.mark.parametrize(
    ("labels", "named", "margin"),
    [(["fake", "real"], None, 2), (["bonafide", "spoof"], None, -2), (["A", "B"], "B", -2)],
)
def test_any_transformers_classifier_can_stand_in(configured, tmp_path, labels, named, margin):
    folder = tiny_models.classifier(tmp_path / "classifier", labels, [3.0, 1.0])
    engine = configured(second_opinion={"model": str(folder), "synthetic_label": named})
    assert result(engine.score(FAKE), "second_opinion").features["margin"] == pytest.approx(margin)


def test_the_synthetic_class_is_never_guessed():
    assert synthetic_index({0: "not_fake", 1: "Fake"}, None) == 1
    for labels in ({0: "LABEL_0", 1: "LABEL_1"}, {0: "fake", 1: "spoof"}):
        with pytest.raises(ModelError, match="synthetic_label"):
            synthetic_index(labels, None)


def test_ecapa_loads_offline_from_the_weights_folder(engine, configured, tmp_path):
    with_ecapa = configured(speaker_drift={"embedder": "ecapa"})
    assert "hearsay weights ecapa" in result(with_ecapa.score(REAL), "speaker_drift").evidence
    source = tiny_models.ecapa(tmp_path / "download")
    hearsay("weights", "ecapa", "--from", source, "--config", tmp_path / "config.yaml")
    drift, builtin = (result(e.score(REAL), "speaker_drift") for e in (with_ecapa, engine))
    assert drift.status == "ok", drift.evidence
    assert drift.features["windows"] == builtin.features["windows"]
    assert drift.features["cosine_mean"] != builtin.features["cosine_mean"]


@pytest.mark.parametrize("failure", ["ImportError", "OSError"])
def test_a_model_whose_extra_is_absent_or_broken_is_skipped_with_the_command(
    configured, tmp_path, monkeypatch, failure
):
    folder = tiny_models.classifier(tmp_path / "classifier", ["fake", "real"], [3.0, 1.0])
    (tmp_path / "download").mkdir()
    (tmp_path / "download" / "embedding_model.ckpt").write_bytes(b"never read")
    Weights(tmp_path / "weights").install(ECAPA, tmp_path / "download")
    engine = configured(second_opinion={"model": str(folder)}, speaker_drift={"embedder": "ecapa"})
    (tmp_path / "torch.py").write_text(f"raise {failure}('no such library')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "torch")
    report = engine.score(FAKE)
    for detector, extra in [("second_opinion", "classifier"), ("speaker_drift", "ecapa")]:
        assert result(report, detector).status == "skipped"
        assert f" --editable '{ROOT}[{extra}]'" in result(report, detector).evidence


def test_changed_weights_are_refused(tmp_path):
    weights = Weights(tmp_path / "weights")
    folder = weights.install("lab260/Spectra-AASIST", tiny_models.spectra(tmp_path / "download", 0))
    (folder / "spectra-aasist.onnx").write_bytes(b"other")
    with pytest.raises(ModelError, match="SHA-256"):
        weights.optional("lab260/Spectra-AASIST", "second_opinion")
