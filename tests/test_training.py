"""`hearsay train`, end to end, on a backbone of XLS-R's shape."""

import json
import shutil
from pathlib import Path

import pytest

from hearsay_engine.models.cards import Models
from hearsay_engine.registry import VOTERS
from hearsay_engine.store.store import Store
from tests import tiny_models
from tests.daemons import hearsay
from tests.sounds import REAL, REAL_FILE, SYNTHETIC, distinct, save, seconds


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    root = tmp_path_factory.mktemp("labelled")
    for label, source in (("real", REAL), ("synthetic", SYNTHETIC)):
        for number in range(10):
            distinct(root / label / f"group{number % 3}" / f"{number}.wav", 7000 * number, source)
    return root


def test_training_on_another_backbone_scores_resumes_and_repeats(labelled, tmp_path, engine):
    (tmp_path / "weights").mkdir()
    for folder in engine.context.weights.installed():
        (tmp_path / "weights" / folder.name).symlink_to(folder)
    backbone, weights = tiny_models.xls_r(tmp_path / "xls-r"), ["--weights", tmp_path / "weights"]
    command = ["train", labelled, "--backbone", backbone, "--layers", 2, "--twins", 1, *weights]
    first = hearsay(*command, "--cache", tmp_path / "cache", "--out", tmp_path / "first")
    assert "fused, clean" in first.stdout

    cached = sorted((tmp_path / "cache").glob("*/*"))
    lost = cached[:5] + [file for file in cached if file.name.startswith(VOTERS)]
    for file in lost:
        file.unlink()
    kept = {file: file.stat().st_mtime_ns for file in cached if file not in lost}
    hearsay(*command, "--cache", tmp_path / "cache", "--out", tmp_path / "second")
    assert kept == {file: file.stat().st_mtime_ns for file in kept}
    assert Models(tmp_path / "second").version == Models(tmp_path / "first").version != engine.model

    scored = hearsay("score", labelled, "--format", "json", "--models", tmp_path / "first", *weights)
    reports = [json.loads(line) for line in scored.stdout.splitlines()]
    assert {report["model"] for report in reports} == {Models(tmp_path / "first").version}
    assert sum((r["score"] > 0.3) == (Path(r["path"]).parts[-3] == "synthetic") for r in reports) >= 18


def test_unreadable_training_audio_is_named(labelled, tmp_path):
    shutil.copytree(labelled, tmp_path / "data")
    (tmp_path / "data/real/a.txt").write_text("notes")
    done = hearsay("train", tmp_path / "data", "--cache", tmp_path / "cache", expect=2, cwd=tmp_path)
    assert "a.txt: The file is not audio" in done.stderr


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
    with Store(site.state) as store:
        store.review([(e.id, "synthetic" if name[0] == "a" else "real", "") for name, e in entries.items()])
    assert "adapting helps" in site.run(*command).stdout
    assert not (site.root / "in-use").exists()
    site.run(*command, "--install")
    adapted = json.loads(site.run("score", REAL_FILE, "--format", "json").stdout)
    assert adapted["score"] > engine.score(REAL_FILE).score + 0.25
