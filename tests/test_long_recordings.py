import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hearsay_engine.audio import RATE
from hearsay_engine.audio.clip import Span
from hearsay_engine.fusion.runs import SearchCost, ranked_runs
from tests.sounds import SYNTHETIC, hiss, real_speech, result, silence

COST = SearchCost(1.0, 0.5)


def spans(count):
    return [Span(3.5 * index, 3.5 * index + 3.5) for index in range(count)]


def test_a_short_synthetic_passage_is_found_and_placed(engine):
    shares = []
    audio = np.r_[real_speech(66.19), SYNTHETIC, real_speech(23.16)]
    report = engine.score(audio, progress=lambda done_s, total_s: shares.append(done_s / total_s))
    assert report.verdict == "synthetic"
    flagged = [segment for segment in report.segments if segment.score > 0.8]
    assert (flagged[0].start_s, flagged[-1].end_s) == pytest.approx((66.2, 75.5), abs=3)
    assert " at 1:0" in report.summary
    assert result(report, "speaker_drift").features["change_s"] == pytest.approx(70.8, abs=5.7)
    assert shares == [0, pytest.approx(0.6, abs=0.06), pytest.approx(1)]  # A block ends with a window.


def test_a_call_says_which_channel_is_suspect(engine):
    caller = np.r_[silence(10), SYNTHETIC, silence(5)]
    report = engine.score(
        np.array([real_speech(len(caller) / RATE), caller + hiss(len(caller) / RATE, 1e-4)])
    )
    assert report.verdict == "synthetic"
    assert "right channel" in report.summary
    assert "left" not in report.summary
    assert {segment.channel for segment in report.segments} == {0, 1}
    assert {segment.channel for segment in report.segments if segment.score > 0.8} == {1}


def test_threads_change_nothing(engine):
    assert engine.score(real_speech(15), threads=1) == engine.score(real_speech(15), threads=3)


@given(st.floats(-8, 8), st.integers(1, 300))
def test_length_alone_does_not_change_the_score(ratio, count):
    score, _ = next(ranked_runs(spans(count), np.full(count, ratio), COST))
    assert score == pytest.approx(ratio, abs=1e-6)


def test_a_lone_high_window_counts_for_less_in_a_longer_recording():
    scores = [next(ranked_runs(spans(n), np.r_[4.0, np.full(n - 1, -5)], COST))[0] for n in (1, 10, 100)]
    assert scores[0] == 4
    assert scores[0] > scores[1] > scores[2]


def test_separate_passages_are_each_placed_exactly():
    ratios = np.full(400, -4.0)
    ratios[50:67], ratios[300:303], ratios[58] = 7, 6, -1
    runs = ranked_runs(spans(400), ratios, COST)
    assert [next(runs)[1].tolist() for _ in range(2)] == [list(range(50, 67)), [300, 301, 302]]
