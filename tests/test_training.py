"""`hearsay train`, end to end, on a backbone of XLS-R's shape."""

import json
import os
import shutil
from pathlib import Path

import pytest

from hearsay_engine import Engine, load_config
from hearsay_engine.models.cards import Models
from hearsay_engine.registry import DETECTORS
from tests import tiny_models
from tests.daemons import hearsay
from tests.sounds import REAL, REAL_FILE, ROOT, SYNTHETIC, distinct, result, save, seconds


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    root = tmp_path_factory.mktemp("labelled")
    for label, source in (("real", REAL), ("synthetic", SYNTHETIC)):
        for number in range(10):
            distinct(root / label / f"group{number % 3}" / f"{number}.wav", 7000 * number, source)
    return root


@pytest.fixture(scope="module")
def trained(labelled, tmp_path_factory, engine):
    """A folder with a model in `first`, and the command and the weights option that made it."""
    root = tmp_path_factory.mktemp("trained")
    (root / "weights").mkdir()
    for folder in engine.context.weights.installed():
        (root / "weights" / folder.name).symlink_to(folder)
    weights, shipped = ["--weights", root / "weights"], engine.context.models.load("ssl_probe").encoder
    command = ["train", labelled, "--twins", 1, "--cache", root / "cache", *weights]
    command += ["--backbone", tiny_models.xls_r(root / "xls-r"), "--layers", 2]
    command += ["--backbone", shipped.backbone, "--layers", shipped.layers]
    assert "fused, clean" in hearsay(*command, "--out", root / "first").stdout
    return root, command, weights


def test_a_model_on_two_backbones_scores(trained, labelled):
    root, _, weights = trained
    scored = hearsay("score", labelled, "--format", "json", "--models", root / "first", *weights)
    reports = [json.loads(line) for line in scored.stdout.splitlines()]
    assert {report["model"] for report in reports} == {Models(root / "first").version}
    assert sum((r["score"] > 0.3) == (Path(r["path"]).parts[-3] == "synthetic") for r in reports) >= 18
    own = Engine(load_config(models_dir=root / "first", weights_dir=weights[1]))
    probe = result(own.score(REAL_FILE, detectors="ssl_probe"), "ssl_probe")
    assert {"state_2_logit", "units_4@1_logit"} <= probe.features.keys()


def test_training_resumes_and_repeats(trained, engine):
    root, command, _ = trained
    cached = sorted((root / "cache").glob("*/*"))
    lost = [file for file in cached if file.parent.name == "fitted"]
    lost += [file for file in cached if file.parent.name.startswith("views")][:5]
    for file in lost:
        file.unlink()
    kept = {file: file.stat().st_mtime_ns for file in cached if file not in lost}
    hearsay(*command, "--out", root / "second")
    assert kept == {file: file.stat().st_mtime_ns for file in kept}
    assert Models(root / "second").version == Models(root / "first").version != engine.model


def test_a_changed_constant_is_trained_again_and_nothing_else_is(trained, tmp_path):
    root, command, _ = trained
    for name in ("hearsay_engine", "hearsay_tui", "models", "rules"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "config.yaml", tmp_path)
    (tmp_path / "weights").mkdir()
    shutil.copy(ROOT / "weights/manifest.json", tmp_path / "weights")
    head = tmp_path / "hearsay_engine/fitting/head.py"
    head.write_text(head.read_text().replace("WIDTH, BOTTLENECK = ", "WIDTH, BOTTLENECK = 8, 8  # "))
    before = set((root / "cache").glob("*/*"))
    hearsay(*command, "--out", root / "third", cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert [file.name.split("-")[0] for file in set((root / "cache").glob("*/*")) - before] == ["ssl_head"]
    assert Models(root / "third").load("ssl_head").arrays["project.bias"].shape[1] == 8


def test_unreadable_training_audio_is_named(labelled, tmp_path):
    shutil.copytree(labelled, tmp_path / "data")
    for group in (tmp_path / "data/real").iterdir():  # One of them is kept back for `eval`.
        (group / "a.wav").write_text("notes")
    done = hearsay("train", tmp_path / "data", "--cache", tmp_path / "cache", expect=2, cwd=tmp_path)
    assert "a.wav: The file is not audio" in done.stderr


def test_marks_adapt_the_model_and_replace_nothing_unless_asked(site, engine):
    """The operators here call the reader synthetic and the machine real, which only learning can follow."""
    site.configure(models_dir="in-use")
    for number in range(12):
        save(site.inbox / f"a{number}.wav", seconds(REAL, 0.4 * number, 0.4 * number + 2))
        save(site.inbox / f"b{number}.wav", seconds(SYNTHETIC, 0.5 * number, 0.5 * number + 2))
    site.start()
    entries = site.scored(24)
    command = ["train", "--from-reviews", "--out", site.root / "adapted"]
    assert "There are 0 and 0" in site.run(*command, expect=2).stderr
    for name in entries:
        site.mark(name, "synthetic" if name[0] == "a" else "real")
    assert "adapting helps" in site.run(*command).stdout
    assert not (site.root / "in-use").exists()
    site.run(*command, "--install")
    adapted = json.loads(site.run("score", REAL_FILE, "--format", "json").stdout)
    assert not any("plainly" in line for line in adapted["routing_log"])
    heard_in_full = engine.score(REAL_FILE, detectors=DETECTORS.keys() - {"screen"})
    assert adapted["log10_lr"] > heard_in_full.log10_lr + 0.7
