"""The hand-written signal processing, and decoding, held to librosa, SciPy and soundfile."""

import librosa
import numpy as np
import pytest
import soundfile
from scipy import signal

from hearsay_engine.acoustics.voice_features import voice_features
from hearsay_engine.audio import RATE, pitch, spectrum
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.decode import decode_mono
from hearsay_engine.audio.prepare import CUTOFF_HZ, lowpass_taps
from hearsay_engine.audio.spectrum import FRAME, HOP
from tests.sounds import OTHER_REAL, REAL, SYNTHETIC, seconds

SPEECH = seconds(REAL, 1, 2.5)
FRAMING = {"hop_length": HOP, "pad_mode": "reflect"}


def test_the_spectrogram_is_librosas():
    expected = librosa.stft(SPEECH, n_fft=FRAME, **FRAMING).T
    np.testing.assert_allclose(spectrum.stft(SPEECH), expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize(("length", "taps"), [(97, 97), (4096, 71), (5001, 3)])
def test_filtering_is_numpys_convolution(length, taps):
    samples, kernel = SPEECH[:length], np.random.default_rng(0).standard_normal(taps, np.float32)
    np.testing.assert_allclose(
        spectrum.filtered(samples, kernel), np.convolve(samples, kernel, "same"), atol=1e-5
    )


@pytest.mark.parametrize(("bands", "length", "top_hz"), [(80, 400, 8000), (40, 512, 7000)])
def test_the_mel_filters_are_librosas(bands, length, top_hz):
    expected = librosa.filters.mel(sr=RATE, n_fft=length, n_mels=bands, fmax=top_hz).T
    np.testing.assert_allclose(spectrum.mel_bank(bands, length, top_hz), expected, atol=1e-7)


def test_the_low_pass_is_scipys():
    expected = signal.firwin(71, CUTOFF_HZ, window=("kaiser", signal.kaiser_beta(45)), fs=RATE)
    np.testing.assert_allclose(lowpass_taps(CUTOFF_HZ), expected, atol=1e-7)


@pytest.fixture(scope="module")
def measured():
    clip = Clip(SPEECH)
    magnitude = np.abs(librosa.stft(clip.engineered, n_fft=FRAME, **FRAMING))
    return voice_features(clip).values, magnitude**2


def triangles(edges_hz, length):
    hz = librosa.fft_frequencies(sr=RATE, n_fft=length)
    corners = np.lib.stride_tricks.sliding_window_view(edges_hz, 3)
    return np.array([np.interp(hz, three, [0, 2 / (three[2] - three[0]), 0]) for three in corners])


@pytest.mark.parametrize(("name", "count"), [("mfcc", 20), ("lfcc", 20), ("cqcc", 24)])
def test_the_cepstra_are_librosas(measured, name, count):
    values, power = measured
    if name == "mfcc":
        bands = librosa.feature.melspectrogram(S=power, sr=RATE, n_mels=40, fmax=7000)
    elif name == "lfcc":
        bands = triangles(np.linspace(0, 7000, 42), FRAME) @ power
    else:
        fine = librosa.stft(Clip(SPEECH).engineered, n_fft=2048, hop_length=4 * HOP, pad_mode="reflect")
        bands = triangles(np.geomspace(65, 7000, 66), 2048) @ np.abs(fine) ** 2
    expected = librosa.feature.mfcc(S=librosa.power_to_db(bands, amin=1e-12, top_db=80), n_mfcc=count)
    expected[0] *= np.sqrt(2)  # Ours scales the first like the rest, which is all the same to trees.
    for statistic, reference in (("mean", expected.mean(axis=1)), ("sd", expected.std(axis=1))):
        ours = [values[f"{name}_{index}_{statistic}"] for index in range(count)]
        np.testing.assert_allclose(ours, reference, atol=0.01)


def test_the_spectral_shape_is_librosas(measured):
    values, power = measured
    expected = {
        "centroid_hz": librosa.feature.spectral_centroid(S=power, sr=RATE),
        "bandwidth_hz": librosa.feature.spectral_bandwidth(S=power, sr=RATE),
        "rolloff_85_hz": librosa.feature.spectral_rolloff(S=power, sr=RATE, roll_percent=0.85),
    }
    for name, series in expected.items():
        assert values[f"{name}_mean"] == pytest.approx(series.mean(), rel=1e-3)


@pytest.mark.parametrize("voice", [REAL, OTHER_REAL, SYNTHETIC], ids=["real", "other", "synthetic"])
def test_the_pitch_is_within_a_quarter_tone_of_librosas_yin(voice):
    speech = seconds(voice, 0, 3)
    ours = pitch.track(speech)
    search = {"fmin": pitch.LOW_HZ, "fmax": pitch.HIGH_HZ, "trough_threshold": 0.2}
    expected = librosa.yin(speech, sr=RATE, frame_length=752, **search, **FRAMING)
    voiced = np.flatnonzero(ours.voiced[::2]) * 2  # The frames between are repeats.
    cents = 1200 * np.abs(np.log2(ours.hz[voiced] / expected[voiced]))
    assert len(voiced) > 30
    assert (cents < 50).mean() > 0.95


@pytest.mark.parametrize(
    ("container", "subtype"),
    [
        *(("WAV", subtype) for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "ULAW", "ALAW")),
        *(("FLAC", "PCM_16"), ("FLAC", "PCM_24"), ("AIFF", "PCM_16"), ("RF64", "PCM_16"), ("CAF", "PCM_16")),
    ],
)
def test_decoding_gives_soundfiles_samples(tmp_path, container, subtype):
    soundfile.write(tmp_path / "sound", SPEECH, RATE, subtype, format=container)
    expected, _ = soundfile.read(tmp_path / "sound", dtype="float32")
    np.testing.assert_allclose(decode_mono(tmp_path / "sound"), expected, atol=1e-7)


@pytest.mark.parametrize("rate", [8000, 44_100, 48_000])
def test_resampling_keeps_time_and_level_as_librosas_does(tmp_path, rate):
    in_band = np.convolve(SPEECH, lowpass_taps(2800), mode="same")  # Resamplers differ near their edge.
    soundfile.write(
        tmp_path / "a.wav", librosa.resample(in_band, orig_sr=RATE, target_sr=rate), rate, "FLOAT"
    )
    expected = librosa.resample(soundfile.read(tmp_path / "a.wav")[0], orig_sr=rate, target_sr=RATE)
    error = decode_mono(tmp_path / "a.wav") - expected
    assert np.linalg.norm(error) < 0.01 * np.linalg.norm(expected)
