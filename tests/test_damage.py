"""The damage that training adds."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hearsay_engine.audio import RATE
from hearsay_engine.training.damage import lines, rooms, suppressors, timing
from hearsay_engine.training.damage.twins import Beds, Twin
from tests.sounds import REAL, REAL_FILE, SYNTHETIC, hiss, seconds, silence, tone

BEDS = Beds([REAL_FILE], [REAL_FILE], [REAL_FILE])


def pitch_of(samples):
    return np.abs(np.fft.rfft(samples, 4 * RATE)).argmax() / 4


@settings(max_examples=30)
@given(seed=st.integers(0, 10**6), length_s=st.floats(0.2, 2.5), silent=st.booleans())
def test_a_twin_is_finite_and_its_journey_does_not_depend_on_the_speech(seed, length_s, silent):
    one, other = (
        Twin(samples[: int(length_s * RATE)], np.random.default_rng(seed), BEDS)
        for samples in (silence(3) if silent else REAL, SYNTHETIC)
    )
    assert one.samples.dtype == np.float32
    assert np.isfinite(one.samples).all()
    assert one.conditions == other.conditions


def test_speed_moves_the_pitch_and_tempo_does_not():
    faster = timing.at_speed(tone(2, 400), 1.05)
    assert (len(faster) / RATE, pitch_of(faster)) == pytest.approx((2 / 1.05, 420), rel=0.005)
    for seed in range(6):
        faster = timing.at_tempo(tone(2, 400), 1.25, np.random.default_rng(seed))
        assert (len(faster) / RATE, pitch_of(faster)) == pytest.approx((1.6, 400), rel=0.03)


def test_a_rooms_response_dies_away():
    for seed in range(10):
        first, *_, last = np.array_split(rooms.room_response(np.random.default_rng(seed)), 4)
        assert 0 < last.std() < 0.03 * first.std()


def test_suppressors_quieten_the_pauses():
    clean = np.r_[silence(1), seconds(REAL, 1, 3)]
    noisy, random = clean + hiss(3, 0.2 * clean.std()), np.random.default_rng(0)
    for result in (suppressors.by_statistics(noisy, random), suppressors.by_mask(noisy, clean, random)):
        assert result[: RATE // 2].std() / result.std() < 0.6 * noisy[: RATE // 2].std() / noisy.std()


def test_a_call_loses_the_high_band():
    for seed in range(8):
        energy = np.abs(np.fft.rfft(lines.by_mobile(seconds(REAL, 1, 2), np.random.default_rng(seed)))) ** 2
        assert energy[len(energy) * 5 // 8 :].sum() < 1e-4 * energy.sum()
