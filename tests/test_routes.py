"""Each route does what it says, and the shipped model holds up on a few voices sent through it."""

from functools import cache

import numpy as np
import pytest

from hearsay_engine.audio import RATE
from hearsay_engine.audio.decode import decode_mono
from hearsay_engine.audio.prepare import rms
from hearsay_engine.evaluation.conditions import CHANNELS, save_changed
from hearsay_engine.evaluation.room import room_response
from hearsay_engine.evaluation.routes import ROUTES, unavailable_routes
from hearsay_engine.evaluation.signals import filtered
from tests.sounds import DATA, REAL, hiss, save, seconds, silence, tone

VOICES = {
    "real": [DATA / "real_other.flac", *sorted(DATA.glob("voices/real_*"))],
    "synthetic": sorted(DATA.glob("voices/synthetic_*")),
}


@pytest.fixture(scope="module")
def send(tmp_path_factory):
    folder, missing = tmp_path_factory.mktemp("routes"), unavailable_routes()

    def through(route, samples, seed=0, music=()):
        if route in missing:
            pytest.skip(missing[route])
        return save_changed(samples, route, np.random.default_rng(seed), music, folder)

    return through


@pytest.fixture(scope="module")
def verdicts(send, engine):
    @cache
    def of(label, route):
        files = (send(route, decode_mono(voice), seed) for seed, voice in enumerate(VOICES[label]))
        return [engine.score(file).verdict for file in files]

    return of


def height(samples, hz):
    spectrum = np.abs(np.fft.rfft(samples * np.hanning(len(samples))))
    return spectrum[np.abs(np.fft.rfftfreq(len(samples), 1 / RATE) - hz) < 10].max()


@pytest.mark.parametrize("route", ROUTES)
def test_no_real_voice_is_flagged(verdicts, route):
    assert set(verdicts("real", route)) <= {"real", "uncertain"}


@pytest.mark.parametrize("route", ROUTES)
def test_most_synthetic_voices_do_not_pass_as_real(verdicts, route):
    found = verdicts("synthetic", route)
    assert sum(verdict in ("synthetic", "uncertain") for verdict in found) > len(found) / 2


@pytest.mark.parametrize("label", VOICES)
def test_over_all_routes_most_voices_get_a_firm_verdict(verdicts, label):
    found = [verdict for route in ROUTES for verdict in verdicts(label, route)]
    assert found.count(label) > len(found) / 2


@pytest.mark.parametrize("route", ROUTES)
def test_a_seed_repeats_and_another_differs(send, route):
    first, again, other = (decode_mono(send(route, seconds(REAL, 1, 2), seed)) for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert 0.01 < rms(first) < np.abs(first).max() < 1


@pytest.mark.parametrize("route", [*ROUTES, *CHANNELS])
def test_a_silent_instant_comes_through(send, route):
    assert np.isfinite(decode_mono(send(route, silence(0.001)))).all()


def test_a_call_is_narrow_and_keeps_its_length(send):
    heard = decode_mono(send("call", hiss(1)))
    assert len(heard) == pytest.approx(RATE, abs=400)
    assert height(heard, 6000) < height(heard, 1000) / 100


@pytest.mark.parametrize("decay_s", [0.25, 0.6])
def test_a_room_rings_for_about_as_long_as_asked(decay_s):
    response = filtered(room_response(decay_s, 1, np.random.default_rng(2)), "bandpass=f=700:t=o:w=1.5")
    left = np.cumsum(response[::-1] ** 2) / np.sum(response**2)
    falling_20_db_s = np.sum((left > 10**-2.5) & (left < 10**-0.5)) / RATE
    assert 3 * falling_20_db_s == pytest.approx(decay_s, rel=0.25)


def test_a_video_is_faster_at_the_same_pitch_over_the_music_given(send, tmp_path):
    heard = decode_mono(send("video", tone(2, 440), music=[save(tmp_path / "music.wav", tone(1, 3000))]))
    assert 1.55 < len(heard) / RATE < 1.95
    assert 0.08 < height(heard, 3000) / height(heard, 440) < 0.35


def test_resampling_moves_the_pitch_with_the_speed(send):
    heard = decode_mono(send("resampled", tone(1, 2000)))
    speed = RATE / len(heard)
    assert 0.009 < abs(speed - 1) < 0.051
    assert height(heard, 2000 * speed) > 10 * height(heard, 2000)


@pytest.mark.parametrize("seed", range(3))
def test_suppression_leaves_less_noise_than_was_added(send, seed):
    heard = decode_mono(send("suppressed", np.r_[seconds(REAL, 0.5, 2.5), silence(1)], seed))
    assert rms(heard[-RATE // 2 :]) < rms(heard) * 10 ** (-24 / 20)


def test_an_echo_is_one_quieter_copy(send):
    heard = decode_mono(send("echo", np.r_[np.float32(1), silence(0.5)]))
    direct, late = np.flatnonzero(heard)
    assert 0.03 <= late / RATE <= 0.25
    assert 0.25 <= heard[late] / heard[direct] <= 0.71


def test_a_few_whole_packets_are_lost(send):
    sent = hiss(10)
    errors = decode_mono(send("packets", sent)) - sent * 0.7 / np.abs(sent).max()
    assert 0.02 < np.mean(np.abs(errors).reshape(-1, RATE // 50).max(axis=1) > 1e-3) < 0.13
