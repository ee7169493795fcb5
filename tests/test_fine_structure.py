"""Decoder tones and room echoes, planted in real speech where the right answer is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hearsay_engine.acoustics.fine_structure import fine_structure
from hearsay_engine.acoustics.tones import FRAME_RATES_HZ, GSM_BUZZ_HZ, USB_WHINE_HZ, comb_name
from hearsay_engine.audio import RATE
from hearsay_engine.audio.clip import Clip
from hearsay_engine.training.damage.sound import buzz, mixed
from tests.sounds import OTHER_REAL, REAL, hiss, result, seconds, silence, tone

SPEECH = seconds(REAL, 0, 4)


def measured(samples):
    return fine_structure(Clip(samples.astype(np.float32))).values


def with_comb(samples, rate_hz, under_db, slope=0):
    return mixed(samples, buzz(len(samples), rate_hz, slope, np.random.default_rng(0)), under_db)


@pytest.mark.parametrize("rate_hz", FRAME_RATES_HZ)
def test_a_faint_comb_stands_out_at_its_own_rate(rate_hz):
    values = measured(with_comb(SPEECH, rate_hz, 50))
    assert max(FRAME_RATES_HZ, key=lambda rate: values[comb_name(rate)]) == rate_hz
    assert values["comb"] > 3 * measured(SPEECH)["comb"]


def test_noise_gives_combs_of_unit_deviation():
    values = [measured(hiss(4, seed=seed)) for seed in range(10)]
    strengths = [each[comb_name(rate)] for each in values for rate in FRAME_RATES_HZ]
    assert np.mean(strengths) == pytest.approx(0, abs=0.3)
    assert np.std(strengths) == pytest.approx(1, abs=0.25)


def test_mains_off_its_frequency_is_told_from_a_decoder_on_it():
    mains, decoder = (measured(with_comb(SPEECH, hz, 45))["mains_50_hz_drift"] for hz in (49.97, 50))
    assert mains > 10
    assert decoder < 0


def test_an_echo_is_found_at_its_delay():
    dry = hiss(4)
    values = measured(dry + 0.7 * np.roll(dry, 40 * RATE // 1000))
    echoes = {name: value for name, value in values.items() if name.startswith("echo") and "mid" in name}
    assert max(echoes, key=echoes.get) == "echo_32_ms_mid"
    assert echoes["echo_32_ms_mid"] > 0.3 > 0.1 > abs(measured(dry)["echo_32_ms_mid"])


@settings(max_examples=15)
@given(gain=st.floats(1e-3, 10), inverted=st.booleans(), length_s=st.floats(0.3, 8))
def test_gain_and_polarity_change_nothing(gain, inverted, length_s):
    samples = seconds(REAL, 0, length_s)
    assert measured(samples * (-gain if inverted else gain)) == pytest.approx(measured(samples), abs=0.02)


@pytest.mark.parametrize("sound", [silence(1), tone(2, 200), SPEECH[:50]])
def test_what_is_not_speech_still_gives_finite_features(sound):
    assert np.isfinite(list(measured(sound).values())).all()


def test_a_decoders_comb_is_named_and_counts_towards_synthesis(engine):
    plain, combed = (
        result(engine.score(samples), "fine_structure")
        for samples in (SPEECH, with_comb(SPEECH, 22_050 / 256, 55))
    )
    assert "steady tones every 86.13 Hz" in combed.evidence
    assert "steady tones" not in plain.evidence
    assert combed.score > plain.score + 0.3


@pytest.mark.parametrize("rate_hz", [49.98, 60.01, 100.03, GSM_BUZZ_HZ, USB_WHINE_HZ])
def test_real_speech_with_the_buzz_of_equipment_is_not_flagged(engine, rate_hz):
    for speech in (REAL, OTHER_REAL):
        assert not engine.score(with_comb(speech, rate_hz, 35, slope=0.5)).flagged
