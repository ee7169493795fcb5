import numpy as np
import pytest

from hearsay_engine.audio import RATE, pitch
from hearsay_engine.audio.codecs import Codec
from hearsay_engine.training.damage.lines import MU_LAW, saved
from tests.sounds import OTHER_REAL, REAL, SYNTHETIC, result, seconds, tone


def found(engine, name, samples):
    return result(engine.score(samples, detectors=[name]), name)


@pytest.mark.parametrize("hz", [50, 60])
def test_hum_is_found_and_named(engine, hz):
    hum = found(engine, "enf", SYNTHETIC + tone(len(SYNTHETIC) / RATE, hz + 0.1, 0.003))
    assert (hum.features["hum"], hum.features["mains_hz"]) == (1, hz)
    assert f"{hz} Hz hum: a line at {hz}.1 Hz" in hum.evidence
    assert "steady" in hum.evidence


def test_no_hum_is_claimed_without_one(engine):
    assert found(engine, "enf", SYNTHETIC).features["hum"] == 0
    assert found(engine, "enf", SYNTHETIC + tone(len(SYNTHETIC) / RATE, 55, 0.003)).features["hum"] == 0


def test_a_click_and_a_dc_jump_are_timed_anywhere_in_the_file(engine):
    audio = np.resize(REAL, 10 * len(REAL))
    assert found(engine, "splice", REAL).score == 0.5
    audio[int(66.6 * RATE)] += 0.3
    audio[int(30.3 * RATE) :] += 0.03
    marks = found(engine, "splice", audio)
    assert marks.features["click_s"] == pytest.approx(66.6, abs=0.005)
    assert marks.features["dc_jump_s"] == pytest.approx(30.3, abs=0.15)
    assert "1:06.60" in marks.evidence


def test_lossy_coding_shows_through_a_lossless_container(engine):
    assert found(engine, "compression", SYNTHETIC).score == 0.5
    again = found(engine, "compression", saved(SYNTHETIC, Codec("libmp3lame", "mp3", RATE, 24_000)))
    assert again.score == 0.6
    assert "though the file is lossless" in again.evidence
    assert "Too narrow" in found(engine, "compression", saved(SYNTHETIC, MU_LAW)).evidence


def test_a_change_of_voice_is_found_and_timed(engine):
    same = found(engine, "speaker_drift", np.r_[REAL, OTHER_REAL])
    assert (same.features["drift"], same.score) == (0, 0.5)
    changed = found(engine, "speaker_drift", np.r_[REAL, SYNTHETIC])
    assert (changed.features["drift"], changed.score) == (1, 0.6)
    assert changed.features["change_s"] == pytest.approx(8.29, abs=1)


def test_one_window_is_no_drift(engine):
    short = found(engine, "speaker_drift", seconds(REAL, 1, 2.1))
    assert short.features == {"windows": 1, "drift": 0}


@pytest.mark.parametrize("hz", [70, 123, 220, 380])
def test_pitch_is_the_fundamental_not_a_multiple(hz):
    track = pitch.track(sum(tone(1, hz * n, 0.1) for n in (1, 2, 3, 4)))
    assert track.voiced.mean() > 0.9
    assert np.median(track.hz) == pytest.approx(hz, rel=0.005)
