import csv
import io
import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from hearsay_engine.settings.paths import default_weights_dir
from tests.daemons import Site, hearsay, until
from tests.sounds import REAL_FILE, ROOT, SYNTHETIC_FILE, distinct, save, silence


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("filled")) as site:
        shutil.copy(REAL_FILE, site.inbox / "Real.flac")
        shutil.copy(SYNTHETIC_FILE, site.inbox / "<script>alert(1).flac")
        save(site.inbox / "sub/silence.wav", silence(2))
        (site.inbox / "notes.wav").write_text("not audio")
        site.start()
        site.scored(4)
        site.mark("Real.flac", "real", "=HYPERLINK(1)<b>")
        yield site


def names(reports):
    return [os.path.basename(report["path"]) for report in reports]


def test_score_prints_only_reports_and_matches_the_library(filled, engine):
    done = hearsay("score", filled.inbox, "--format", "json", expect=1)
    paths = sorted(file for file in filled.inbox.rglob("*") if file.is_file())
    assert done.stdout.splitlines() == [engine.score(path).to_json() for path in paths]
    assert done.stderr == ""


def test_score_as_tsv_and_as_a_table(engine):
    lines = hearsay("score", REAL_FILE, SYNTHETIC_FILE, "--format", "tsv").stdout.splitlines()
    assert lines[:2] == ["filename\tcm-score", f"real.flac\t{engine.score(REAL_FILE).score}"]
    one = hearsay("score", SYNTHETIC_FILE, "--detectors", "ssl_probe,enf", "--all").stdout
    assert "▲ synthetic" in one
    assert "ssl_probe (100% of vote)" in one
    assert "handcrafted (" not in one


def test_wrong_input_exits_2_and_a_missing_store_3(tmp_path):
    assert "Allowed: speech_gate" in hearsay("score", REAL_FILE, "--detectors", "x", expect=2).stderr
    assert "no files" in hearsay("score", tmp_path, expect=2).stderr
    assert "No such file" in hearsay("list", "--config", tmp_path / "none.yaml", expect=2).stderr
    assert "no store" in hearsay("list", "--state", tmp_path, expect=3).stderr
    assert "needs a terminal" in hearsay("--state", tmp_path, expect=2).stderr


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--verdict", "gated,failed", "--sort", "name"], ["notes.wav", "silence.wav"]),
        (["--min-score", "0.8"], ["<script>alert(1).flac"]),
        (["--max-score", "0.5", "--sort", "score", "--limit", "2"], ["Real.flac", "silence.wav"]),
        (["--name", "REAL", "--since", "1h"], ["Real.flac"]),
        (["--name", "%"], []),
        (["--until", "2020-01-01"], []),
    ],
)
def test_list_filters(filled, options, expected):
    assert names(filled.listed(*options)) == expected


def test_no_csv_cell_runs_as_a_formula(filled):
    (row,) = csv.DictReader(io.StringIO(filled.run("list", "--format", "csv", "--name", "real").stdout))
    assert (row["verdict"], row["review"], row["note"]) == ("real", "real", "'=HYPERLINK(1)<b>")


def test_show_finds_a_file_by_name_path_or_hash(filled):
    sha256 = filled.report("silence.wav").sha256
    for wanted in ("silence.wav", "sub/silence.wav", filled.inbox / "sub/silence.wav", sha256[:10]):
        assert "No speech to judge" in filled.run("show", wanted).stdout
    shown = filled.run("show", "silence.wav", "--format", "json").stdout
    assert json.loads(shown).items() > json.loads(filled.report("silence.wav").to_json()).items()
    assert "has no file" in filled.run("show", "other.wav", expect=3).stderr


def test_the_html_report_stands_alone_and_keeps_text_as_text(filled, tmp_path):
    for name in filled.entries():
        filled.run("report", name, "--words", "none", "--out", tmp_path / "page.html")
        page, report = (tmp_path / "page.html").read_text(), filled.report(name)
        for part in (report.sha256, report.model, report.verdict, "does not mean"):
            assert part in page
        assert ("data:image/png" in page) == (report.verdict != "failed")
        for markup in ("<script>alert", "(1)<b>", "http:", "https:"):
            assert markup not in page
    filled.run("report", "Real.flac", "--words", "none", "--out", filled.inbox / "Real.flac", expect=3)
    assert (filled.inbox / "Real.flac").read_bytes() == REAL_FILE.read_bytes()


def test_reruns_are_kept_and_never_cost_the_verdict(running):
    file = running.inbox / "a.flac"
    shutil.copy(SYNTHETIC_FILE, file)
    running.scored(1)
    full = running.report("a.flac")
    assert "unscored" in running.run("rescore", "a.flac", "--detectors", "enf").stdout
    running.stop()  # From here on, the command stands in for the daemon.
    shutil.copy(REAL_FILE, file)
    assert "has changed" in running.run("rescore", "a.flac", expect=1).stdout
    file.unlink()
    assert "is gone" in running.run("rescore", "a.flac", expect=1).stdout
    assert running.report("a.flac") == full
    runs = running.runs("a.flac")
    assert [run.full for run in runs] == [False, False, False, True]
    assert (runs[2].detectors, runs[2].report.model, runs[2].rules) == (
        "speech_gate,enf",
        full.model,
        runs[3].rules,
    )


def test_rescore_stale_takes_only_what_another_model_scored(running):
    for number in range(2):
        distinct(running.inbox / f"{number}.wav", number)
    entry = running.scored(2)["1.wav"]
    running.sql(f"UPDATE runs SET model = 'older' WHERE id = {entry.run_id}")
    assert names(
        map(json.loads, running.run("rescore", "--stale", "--format", "json").stdout.splitlines())
    ) == ["1.wav"]
    running.stop()
    running.sql("UPDATE runs SET model = 'older'")
    (running.inbox / "0.wav").unlink()
    assert "Left out: 1 file" in running.run("rescore", "--stale").stderr
    running.start()
    until(lambda: not running.entries()["0.wav"].present)
    assert "current model" in running.run("rescore", "--stale").stderr


def test_doctor_is_well_until_something_is_wrong(running, tmp_path):
    assert "the synthetic clip scores" in running.run("doctor").stdout
    running.stop()
    findings = running.run("doctor", "--weights", tmp_path / "none", expect=1).stdout
    assert [line.split()[1] for line in findings.splitlines() if "FAIL" in line] == [
        "weights",
        "self-test",
        "daemon",
    ]


def test_help_list_and_the_dashboard_load_no_numerics(filled):
    code = f"""
import sys
from hearsay_tui import cli
import hearsay_tui.dashboard.app, hearsay_tui.dashboard.own_daemon
cli.app(["list", "--state", {str(filled.state)!r}], standalone_mode=False)
sys.exit(" ".join({{"numpy", "onnxruntime", "torch"}} & set(sys.modules)) or 0)
"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_a_wheel_carries_all_that_scoring_needs(tmp_path, engine):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    for name in ("hearsay_tui/page/player.js", "hearsay_tui/dashboard/dashboard.tcss"):
        assert (tmp_path / "site" / name).exists()
    findings = hearsay("doctor", "--weights", default_weights_dir(), cwd=tmp_path / "site").stdout
    assert f"{engine.model}, {tmp_path}/site/hearsay_engine/shipped/models" in findings
