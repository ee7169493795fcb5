"""Model folders that users trained keep working, whatever has changed in Hearsay since."""

import json
import shutil
import subprocess
import tarfile

import pytest

from hearsay_engine import Engine, HearsayError, load_config
from hearsay_engine.acoustics import Measures
from hearsay_engine.acoustics.voice_features import voice_features
from hearsay_engine.detectors.handcrafted import Handcrafted
from hearsay_engine.registry import VOTERS
from tests.sounds import REAL_FILE, ROOT, SYNTHETIC, SYNTHETIC_FILE, result, seconds

CLIP = seconds(SYNTHETIC, 0, 3)


def edit_card(folder, name, change):
    card = json.loads((folder / f"{name}.card.json").read_bytes())
    change(card)
    (folder / f"{name}.card.json").write_text(json.dumps(card))


def test_a_folder_of_format_1_gives_the_scores_that_it_gave(tmp_path):
    subprocess.run(["git", "archive", "-o", tmp_path / "old.tar", "bfd5ada", "models"], cwd=ROOT, check=True)
    with tarfile.open(tmp_path / "old.tar") as archive:
        archive.extractall(tmp_path, filter="data")
    engine = Engine(load_config(models_dir=tmp_path / "models"))
    real, synthetic = engine.score(REAL_FILE), engine.score(SYNTHETIC_FILE)
    assert (real.score, synthetic.score) == pytest.approx((0.117, 0.989), abs=0.01)
    skipped = {found.name: found.status for found in real.detectors if found.status != "ok"}
    assert skipped == dict.fromkeys(("screen", "second_opinion", "replaced_words", "generator"), "skipped")
    assert [spec.backbone for spec in engine.context.encoders] == ["openai/whisper-small"]


def test_a_folder_that_was_trained_before_a_voter_existed_scores_without_it(engine, tmp_path):
    shutil.copytree(ROOT / "models", tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("fine_*"))
    edit_card(tmp_path, "calibration", lambda card: card["voters"].pop("fine_structure"))
    report = Engine(load_config(models_dir=tmp_path)).score(CLIP)
    assert result(report, "fine_structure").status == "skipped"
    assert "trained without it" in result(report, "fine_structure").evidence
    assert report.score == engine.score(CLIP, detectors=set(VOTERS) - {"fine_structure"}).score


def test_a_voter_from_another_training_is_refused(tmp_path):
    shutil.copytree(ROOT / "models", tmp_path, dirs_exist_ok=True)
    edit_card(tmp_path, "calibration", lambda card: card["voters"].update(ssl_head="0" * 64))
    with pytest.raises(HearsayError, match="was not trained with"):
        Engine(load_config(models_dir=tmp_path))


def test_trees_read_their_features_by_name(engine, monkeypatch):
    def measured(change):
        def features(clip):
            found = voice_features(clip)
            return Measures(dict(change(list(found.values.items()))), found.words)

        monkeypatch.setattr(Handcrafted, "features", staticmethod(features))
        return result(engine.score(CLIP, detectors=["handcrafted"]), "handcrafted")

    assert measured(reversed) == measured(list)
    assert "which is not measured; train it again" in measured(lambda pairs: pairs[1:]).evidence
