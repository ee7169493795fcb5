"""`hearsay eval`: end to end, and its figures on trials whose answers are known."""

import csv
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

from hearsay_engine.errors import ConfigError, TrainingError
from hearsay_engine.evaluation import choosing, trials
from hearsay_engine.evaluation.evaluate import summarise
from hearsay_engine.evaluation.trials import Plan, Trial
from hearsay_engine.labelled import fingerprint, metrics
from hearsay_engine.labelled.manifest import TRAINED_ON, Example, for_training, set_aside, short_hash
from hearsay_engine.models.cards import CALIBRATION, Model, Models, save_model
from hearsay_engine.workers.jobs import Setup
from hearsay_tui.figures import print_evaluation
from tests.daemons import hearsay
from tests.sounds import REAL, ROOT, SYNTHETIC, distinct, hiss, save


def trial(label, score, condition="clean", name=None, stretches=(), **fields):
    verdict = "synthetic" if score > 0.8 else "uncertain" if score > 0.3 else "real"
    name = name or f"{label}{score}"
    example = Example(Path(name), label, name, label, **fields)
    return Trial(example, condition, verdict, score, 3, {}, list(stretches))


@pytest.fixture
def examples(tmp_path):
    """Twenty files of each class, which are only ever hashed."""
    for number in range(40):
        (tmp_path / f"{number}.wav").write_text(str(number))
    return [
        Example(
            tmp_path / f"{n}.wav", ("real", "synthetic")[n % 2], f"g{n % 10}", columns={"mic": "AB"[n // 30]}
        )
        for n in range(40)
    ]


def test_eval_reports_what_score_gives(tmp_path, engine):
    distinct(tmp_path / "a.wav", 0, REAL)
    distinct(tmp_path / "b.wav", 7000, SYNTHETIC)
    save(tmp_path / "mute.wav", hiss(2))
    (tmp_path / "broken.wav").write_text("notes")
    rows = [
        "a.wav,real,=1+1",
        "b.wav,fake,tts",
        "mute.wav,fake,mute",
        "broken.wav,fake,odd",
        "b.wav,real,slip",
    ]
    (tmp_path / "m.csv").write_text("\n".join(["path,label,source", *rows]))
    command = [
        "eval",
        "m.csv",
        "--channels",
        "--routes",
        "echo",
        "--without",
        "source=slip",
        "--cache",
        "cache",
    ]
    done = hearsay(*command, "--json", "--plot", "det.png", "--scores", "s.csv", "--workers", 1, cwd=tmp_path)
    figures, report = json.loads(done.stdout), engine.score(tmp_path / "b.wav")
    assert figures["overall"]["recall"] == report.flagged / 3
    assert figures["generators"]["mute"] == {"files": 1, "gated": 1, "recall": 0, "fakes_called_real": 0}
    assert figures["failed"] == [str(tmp_path / "broken.wav")]
    assert len(figures["channels"]) == 6
    assert list(figures["routes"]) == ["clean", "echo", "together"]
    assert figures["shortcuts"]["level: 30 dB lower"]["verdicts_changed"] == 0
    assert (tmp_path / "det.png").read_bytes().startswith(b"\x89PNG")
    with (tmp_path / "s.csv").open(encoding="utf-8-sig") as file:
        real, synthetic, *others = csv.DictReader(file)
    assert real["source"] == "'=1+1"
    assert float(synthetic["score"]) == pytest.approx(report.score, abs=1e-4)
    assert len(others) == 4 * 10 - 2

    again = hearsay(*command, "--by", "Source", "--sample", 1, cwd=tmp_path)
    assert "Scoring" not in again.stderr
    for title in ("EER", "Cllr", "95% interval", "By route", "By generator", "By source", "Worst misses"):
        assert title in again.stdout
    assert "would overwrite" in hearsay(*command, "--scores", "m.csv", cwd=tmp_path, expect=2).stderr


def test_a_route_that_lacks_its_program_says_what_to_install(tmp_path):
    done = hearsay("eval", tmp_path, "--routes", "call", expect=3, env=os.environ | {"PATH": str(tmp_path)})
    assert "apt install sox" in done.stderr


@pytest.mark.parametrize(
    ("module", "redone"),
    [
        ("audio/windows.py", ["clean", "echo"]),
        ("detectors/ssl_probe.py", ["clean", "echo"]),
        ("evaluation/routes.py", ["echo"]),
        ("evaluation/rates.py", []),
    ],
)
def test_changed_code_is_measured_afresh(examples, tmp_path, engine, monkeypatch, module, redone):
    shutil.copytree(ROOT / "hearsay_engine", tmp_path / "hearsay_engine", ignore=lambda *_: ["__pycache__"])
    monkeypatch.setattr(fingerprint, "_ROOT", tmp_path)
    report, scored = engine.score(hiss(1)).to_json(), []

    def score(_, jobs, *__):
        scored.append([job.condition for job in jobs if job.result.write_text(report)])

    monkeypatch.setattr(trials, "in_processes", score)
    plan = Plan([(examples[0], "clean"), (examples[0], "echo")], [], 0)
    for _ in range(2):
        fingerprint._read.cache_clear()
        trials.run_trials(plan, Setup.load(engine.config), tmp_path / "cache", None)
        with (tmp_path / "hearsay_engine" / module).open("a") as file:
            file.write("CONSTANT = 1\n")
    fingerprint._read.cache_clear()
    assert scored == [["clean", "echo"], redone]


def test_a_model_is_never_measured_on_its_training_data_without_a_word(examples, tmp_path):
    def trained_on(rows):
        shipped = Models().load(CALIBRATION)
        arrays = {name: array for name, array in shipped.arrays.items() if name != TRAINED_ON}
        if rows:
            arrays[TRAINED_ON] = np.array([short_hash(example.path) for example in rows], np.uint64)
        save_model(tmp_path / "models", CALIBRATION, Model(arrays, shipped.card))
        return Models(tmp_path / "models")

    rows, note = choosing.held_out(examples, trained_on(for_training(examples)))
    assert set(rows) == set(set_aside(examples))
    assert "less 32 files" in note
    assert choosing.held_out(examples[1:], trained_on(examples[:1]))[0] == examples[1:]
    assert "does not record" in choosing.held_out(examples, trained_on([]))[1]
    with pytest.raises(TrainingError, match="trained on all"):
        choosing.held_out([replace(e, split="holdout") for e in examples], trained_on(examples))


def test_a_larger_sample_holds_a_smaller_one(examples):
    def sampled(rows, size, seed=0):
        plan = choosing.plan(rows, ["room"], music=[], sample=size, shortcuts=False, seed=seed)
        return {example for example, condition in plan.wanted if condition == "room"}

    assert sorted(example.label for example in sampled(examples, 2)) == ["real"] * 2 + ["synthetic"] * 2
    assert sampled(examples, 2) < sampled(examples[::-1], 5) != sampled(examples, 5, seed=1)


def test_rows_are_chosen_by_any_column(examples):
    assert choosing.matching(examples, ["Mic = b"]) == {"mic": set(examples[30:])}
    for test, message in (("mic", "COLUMN=VALUE"), ("mike=A", "no column"), ("mic=C", "are 'A' and 'B'")):
        with pytest.raises(ConfigError, match=message):
            choosing.matching(examples, [test])


def test_no_errors_in_twelve_real_clips_leaves_room_for_many(capsys):
    figures = summarise([trial("real", number / 100) for number in range(12)], 0.3, 0)
    assert figures["overall"] == {"files": 12, "gated": 0, "false_alarms": 0, "real_uncertain": 0}
    print_evaluation(figures | {"model": "m", "notes": []}, 0.8)
    assert "0.0% to 26.5%" in capsys.readouterr().out


def test_a_perfect_result_has_intervals_too():
    perfect = [
        trial(label, base + n / 999) for label, base in (("real", 0), ("synthetic", 0.9)) for n in range(50)
    ]
    assert all(high - low > 0.03 for low, high in summarise(perfect, 0.3, 0)["intervals"].values())


@pytest.mark.parametrize(("hits", "total"), [(0, 12), (1, 1), (3, 40), (700, 2000)])
def test_the_exact_interval_is_scipys(hits, total):
    assert metrics.binomial_interval(hits, total) == pytest.approx(binomtest(hits, total).proportion_ci())


def test_the_routes_together_share_one_threshold():
    scores = {"clean": (0.01, 0.99), "room": (0.1, 0.2), "echo": (0.5, 0.9), "call": (0.3, 0.3)}
    tried = [
        trial(label, score, condition, label)
        for condition, pair in scores.items()
        for label, score in zip(("real", "synthetic"), pair, strict=True)
    ]
    figures = summarise(tried, 0.3, 0)
    routes = figures["routes"]
    assert routes["room"]["eer"] == routes["echo"]["eer"] == 0 < routes["together"]["eer"]
    assert (routes["together"]["fakes_called_real"], routes["together"]["real_uncertain"]) == (2 / 3, 1 / 3)
    assert routes["call"]["cllr"] == pytest.approx(1)  # A score at the prior says nothing.
    assert [(miss["condition"], miss["score"]) for miss in figures["worst"]["misses"]] == [("room", 0.2)]


def test_an_edit_is_placed_only_if_it_is_flagged_and_both_ends_are_close():
    cases = [(0.9, [(5, 6), (0.5, 2.5)]), (0.91, [(0, 4)]), (0.92, [(1, 2.6)]), (0.5, [(1, 2)])]
    tried = [trial("synthetic", score, stretches=found, edit_s=(1, 2)) for score, found in cases]
    assert summarise(tried, 0.3, 0)["edits"] == {"files": 4, "recall": 0.75, "placed": 0.25}
