"""The order and the words of the evidence, and how it fits a terminal."""

import os
import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from hearsay_engine.report import DetectorResult, Expected, Report
from hearsay_engine.store.records import Query
from hearsay_engine.store.store import Store
from hearsay_engine.wording import short_of
from hearsay_tui.brief import Brief
from hearsay_tui.dashboard.rows import Rows
from hearsay_tui.findings import Findings, probability
from hearsay_tui.layout import shortened
from tests.daemons import hearsay
from tests.rows import CONVERSATION, add

RESULTS = [
    DetectorResult("speech_gate", "gate", "ok", 0.93, "Speech."),
    DetectorResult("ssl_probe", "vote", "ok", 0.9, "The probe.", share=0.3),
    DetectorResult("ssl_head", "vote", "ok", 0.52, "The head.", share=0.2),
    DetectorResult("handcrafted", "evidence", "ok", 0.99, "The LFCC.", share=0),
    DetectorResult("fine_structure", "vote", "ok", 0.98, "The comb.", {"decoder_rate_hz": 75}, 0.5),
    DetectorResult("compression", "evidence", "error", 0.5, "It broke."),
    DetectorResult("enf", "evidence", "ok", 0.5, "No hum."),
    DetectorResult("splice", "evidence", "ok", 0.6, "A click."),
    DetectorResult("speaker_drift", "evidence", "ok", 0.5, "No drift."),
]


def report(**fields):
    return Report(None, None, 1, "synthetic", 0.9, True, "", **fields)


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    folder = tmp_path_factory.mktemp("state")
    add(
        folder,
        f"{'long ' * 20}call.wav",
        "synthetic",
        0.97,
        {"Agent": "Zoë"},
        detectors=RESULTS,
        **CONVERSATION,
    )
    for name in ("calm.wav", "call$(reboot).wav", "call.wav"):
        add(folder, name, "real", 0.1)
    return folder


def shown(state, *options, **environment):
    arguments = ["show", f"{'long ' * 20}call.wav", "--state", state, *options]
    return hearsay(*arguments, env=os.environ | {"COLUMNS": ""} | environment).stdout


def test_the_verdict_comes_first_then_who_then_why_and_the_rest_is_folded(state):
    text = shown(state)
    order = [
        "▲ synthetic 0.97",
        "(noise), Hearsay flags about 70% of synthetic speech, and wrongly flags about 1 in 80 real",
        "Most like Acme",
        "own prompt greeting: 0:05 of speech on the left channel; left out of the verdict",
        "like Mallory on the watchlist (a lead, not an identification)",
        "0.97 0:30 to 0:40, speaker 3 (caller)",
        "0.98 It holds faint, perfectly steady tones every 75 Hz",
        "0.90 The texture of the voice is much more like synthetic",
        "Failed, and left out of the verdict: compression.",
        "with no effect on the score: marks of cutting.",
        "Not found: mains hum and a change of voice.",
    ]
    assert sorted(order, key=text.index) == order
    assert not any(result.evidence in text for result in RESULTS)


def test_unfolded_in_a_narrow_terminal_only_probabilities_are_scores(state):
    text = shown(state, "--all", COLUMNS="50")
    assert max(map(cell_len, text.splitlines())) <= 50
    rows = re.findall(
        r"^(\d\.\d\d| {4}) (\w+) \((?:\d+% of vote|no vote|gate|evidence|error)", text, re.MULTILINE
    )
    assert rows == [
        *(("0.98", "fine_structure"), ("0.90", "ssl_probe"), ("0.52", "ssl_head"), ("0.99", "handcrafted")),
        *(("    ", "splice"), ("    ", "speech_gate"), ("    ", "compression")),
    ]


@given(st.floats(0, 1), st.sampled_from(["ssl_probe", "ssl_head", "handcrafted", "fine_structure"]))
def test_a_reason_leans_as_its_number_does(score, name):
    result = DetectorResult(name, "vote", "ok", score, "Said.", share=1)
    (reason,) = Findings.of(report(detectors=[result])).reasons
    number = float(f"{reason.score:.2f}")
    assert ("more like synthetic" in reason.text, "more like real" in reason.text) == (
        number >= 0.6,
        number <= 0.4,
    )


def test_a_replaced_word_is_the_first_reason_and_has_a_score_only_when_found():
    found = DetectorResult("replaced_words", "raise", "ok", 0.85, "Said.", {"start_s": 3.1, "end_s": 3.7})
    findings = Findings.of(report(detectors=[*RESULTS, found]))
    assert findings.reasons[0] == (0.85, "A word or two, from 0:03.1 to 0:03.7, seem to have been replaced.")
    assert "replaced" not in findings.noticed
    nothing = DetectorResult("replaced_words", "raise", "ok", 0.5, "Said.")
    findings = Findings.of(report(detectors=[nothing]))
    assert (findings.reasons, findings.not_found, probability(nothing)) == (
        [],
        "Not found: replaced words.",
        None,
    )


@given(st.floats(-50, 100), st.floats(0, 1), st.integers(0, 2))
def test_a_value_under_its_bar_is_never_shown_at_it(bar, below, decimals):
    value, needed = map(float, short_of(bar - below**8, bar, decimals))
    assert value < needed
    assert (value, needed) == pytest.approx((bar - below**8, bar), abs=0.51 * 10**-decimals)


@given(st.floats(0, 1), st.floats(0, 1))
def test_no_error_rate_is_claimed_to_be_nil(recall, false_alarms):
    assert not re.search(r"\b(0|100)%|in [01] ", Brief(report(expected=Expected(recall, false_alarms))).trust)


@given(st.text("ab 声é.", max_size=60), st.integers(4, 40))
def test_a_name_is_shortened_in_the_middle_to_fit(name, width):
    head, cut, tail = shortened(name, width).partition("…")
    assert cell_len(head + cut + tail) <= width
    assert bool(cut) == (cell_len(name) > width)
    assert name.startswith(head.rstrip())
    assert name.endswith(tail)


@pytest.mark.parametrize("fields", [[], ["agent"], ["agent", "caller", "a" * 40, "d"]])
def test_a_row_uses_the_width_that_there_is(state, fields):
    with Store(state) as store:
        (entry,) = store.entries([1])
    for width in range(70, 260):
        rows = Rows.fitting(width, fields)
        row = f"  {rows.verdict('▲ synthetic', '0.97', 0.97)}{rows.rest(entry)}"
        assert rows.header(Query()).index("REVIEW") == cell_len(row) == width - len("✓ fake*")
        assert "◆ lon" in row
        assert ".wav" in row
        assert ("Zoë" in row) == bool(fields)


def test_bash_completes_commands_detectors_and_harmless_stored_names(state, tmp_path):
    command = tmp_path / "hearsay"
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m hearsay_tui "$@"\n')
    command.chmod(0o755)
    script = f"""
        eval "$(hearsay --show-completion; :)"
        offers() {{
            COMP_WORDS=(hearsay "$@"); COMP_CWORD=$#
            _hearsay_completion hearsay; echo "${{COMPREPLY[@]}}"
        }}
        offers wor; offers score --detectors enf,spl; offers show --state {state} cal
    """
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True, env=environment)
    assert done.stdout.splitlines() == ["words", "enf,splice", "call.wav calm.wav"], done.stderr
