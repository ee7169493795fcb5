"""Exchanges' headerless files, SILK voice notes, and formats that cannot be read."""

import io

import numpy as np
import pysilk
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from pysilk.backends.cffi._silk import ffi, lib

from hearsay_engine.audio import RATE
from hearsay_engine.audio.codecs import Codec
from hearsay_engine.errors import AudioError
from tests.parcels import tarred
from tests.sounds import DATA, REAL, SYNTHETIC, decoded, encoded, seconds

SPEECH = seconds(REAL, 0, 3)


def raw(samples, rate_hz):
    return encoded(samples, Codec("pcm_s16le", "s16le", rate_hz))


def by_libsndfile(subtype):
    soundfile.write(
        file := io.BytesIO(), np.frombuffer(raw(SPEECH, 8000), "<i2"), 8000, subtype, format="RAW"
    )
    return file.getvalue()


def silk(samples, **options):
    pysilk.encode(io.BytesIO(raw(samples, 24_000)), file := io.BytesIO(), 24_000, 24_000, **options)
    return file.getvalue()


def silk_in_long_packets(samples):
    """Three frames to a packet, which the package's own `encode` cannot write."""
    size, count, packet = ffi.new("int32_t *"), ffi.new("int16_t *"), ffi.new("uint8_t[]", 1024)
    lib.SKP_Silk_SDK_Get_Encoder_Size(size)
    state, kind = ffi.new("char[]", size[0]), "SKP_SILK_SDK_EncControlStruct *"
    lib.SKP_Silk_SDK_InitEncoder(state, ffi.new(kind))
    control, data = ffi.new(kind, [RATE, RATE, 960, 24_000]), b"#!SILK_V3"
    for part in np.frombuffer(raw(samples, RATE), "<i2").reshape(-1, 960):
        count[0] = len(packet)
        assert not lib.SKP_Silk_SDK_Encode(state, control, part.tolist(), len(part), packet, count)
        data += count[0].to_bytes(2, "little") + ffi.buffer(packet, count[0])[:]
    return data + b"\xff\xff"


def check_is_the_speech(data, name):
    planes, source = decoded(data, name)
    assert source.decoded_s == pytest.approx(3, abs=0.05)
    assert not source.losses
    loudness = [samples[:46_400].reshape(-1, 800).std(axis=1) for samples in (planes[0], SPEECH)]
    assert np.corrcoef(loudness)[0, 1] > 0.9


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("a.ulaw", lambda: encoded(SPEECH, Codec("pcm_mulaw", "mulaw", 8000))),
        ("A.ALAW", lambda: encoded(SPEECH, Codec("pcm_alaw", "alaw", 8000))),
        ("a.sln", lambda: raw(SPEECH, 8000)),
        ("a.sln16", lambda: raw(SPEECH, 16_000)),
        ("a.sln44", lambda: raw(SPEECH, 44_100)),
        ("a.sln48", lambda: raw(SPEECH, 48_000)),
        ("a.g722", lambda: encoded(SPEECH, Codec("g722", "g722"))),
        ("a.g729", (DATA / "real.g729").read_bytes),
        ("a.gsm", lambda: by_libsndfile("GSM610")),
        ("a.vox", lambda: by_libsndfile("VOX_ADPCM")),
        ("with a header.ulaw", lambda: encoded(SPEECH)),
        ("with a header.vox", lambda: encoded(SPEECH, Codec("libmp3lame", "mp3", 48_000))),
        ("wechat.amr", lambda: silk(SPEECH)),
        ("skype.silk", lambda: silk(SPEECH, tencent=False)),
        ("joined.slk", lambda: silk(SPEECH[:RATE]) + silk(SPEECH[RATE:])),
        ("long packets.silk", lambda: silk_in_long_packets(SPEECH)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_phone_formats_decode_to_the_speech(name, make):
    check_is_the_speech(make(), name)


def test_a_headerless_voicemail_is_scored_inside_an_archive_too(engine, tmp_path):
    (tmp_path / "box.tar").write_bytes(tarred({"msg.sln16": raw(SYNTHETIC, RATE)}))
    assert engine.score(f"{tmp_path}/box.tar!/msg.sln16").verdict == "synthetic"


def test_samples_that_look_like_game_audio_are_not_decoded_as_it():
    data = b"\x04\0\x07\0" + raw(SPEECH, 8000)
    check_is_the_speech(data, "a.sln")
    with pytest.raises(AudioError, match="no header"):
        decoded(data, "a")


def test_a_silk_note_cut_short_says_so():
    data = silk(SPEECH)
    _, source = decoded(data[: len(data) // 2])
    assert source.losses[0].first_s == pytest.approx(source.decoded_s, abs=0.01)


@settings(max_examples=60)
@given(st.just(silk(SPEECH[:8000])), st.integers(10, 900), st.binary(max_size=30), st.binary(max_size=50))
def test_any_damage_to_silk_gives_sound_or_a_cause(data, at, junk, tail):
    try:
        planes, _ = decoded(data[:at] + junk + data[at + len(junk) :] + tail)
    except AudioError:
        return
    assert 0 < planes.shape[1] < 3 * RATE


@pytest.mark.parametrize(
    ("name", "data", "advice"),
    [
        ("a.m4a", encoded(SPEECH, Codec("aac", "ipod"))[:9000], "unfinished recording"),
        ("a.raw", raw(SPEECH, 8000), "Rename it"),
        ("a.g726", bytes(range(256)) * 9, "Convert it to WAV"),
        ("a.ds2", b"\x03ds2" + bytes(3000), "DSS Pro dictation. Export it"),
        ("a.7z", b"7z\xbc\xaf\x27\x1c" + bytes(3000), "7-Zip archive. Unpack it"),
        ("a.mp3", b"<!DOCTYPE html><title>Sign in</title>", "web page"),
        ("a.tar", tarred({"a.mp3": encoded(SPEECH, Codec("libmp3lame", "mp3"))}), "is an archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_cannot_be_read_is_named_with_what_to_do(name, data, advice):
    with pytest.raises(AudioError, match=advice):
        decoded(data, name)


def test_mp3_under_a_header_that_says_pcm_is_heard_as_mp3():
    inside = encoded(SPEECH, Codec("libmp3lame", "mp3", 44_100, 64_000))
    frames = inside[inside.index(b"\xff\xfb") :]
    soundfile.write(file := io.BytesIO(), np.frombuffer(frames, "<i2", len(frames) // 2), RATE, format="WAV")
    _, source = decoded(file.getvalue())
    assert source.codec == "mp3" and source.decoded_s == pytest.approx(3, abs=0.2)
