"""Files joined end to end, and headers that are wrong about where the sound ends."""

import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hearsay_engine.audio import RATE
from hearsay_engine.audio.codecs import Codec
from hearsay_engine.errors import AudioError
from tests.sounds import DATA, REAL, SYNTHETIC, WAV, decoded, encoded, result, seconds, tone

LOW, HIGH = tone(1, 300), tone(1.5, 900)
MP3, FLAC, OPUS = Codec("libmp3lame", "mp3"), Codec("flac", "flac"), Codec("libopus", "ogg", 48_000)
M4A, ADTS = Codec("aac", "ipod"), Codec("aac", "adts")
ANY_ORDER = [WAV, Codec("pcm_mulaw", "wav", 8000), Codec("pcm_s16be", "aiff"), FLAC, OPUS, MP3, M4A]
ANY_ORDER += [Codec("flac", "ogg"), Codec("libmp3lame", "mp3", 44_100), Codec("flac", "flac", 48_000)]
WITH_ITS_OWN = [ADTS, Codec("libopus", "webm", 48_000), Codec("aac", "mpegts"), Codec("pcm_s16le", "caf")]
WITH_ITS_OWN += [Codec("wmav2", "asf", 44_100, 96_000), Codec("aac", "flv"), Codec("pcm_s16le", "w64")]
WITH_ITS_OWN += [Codec("pcm_s16le", "avi"), Codec("pcm_s16le", "voc"), Codec("tta", "tta")]


def pitch_hz(samples, at_s):
    return 5 * np.abs(np.fft.rfft(seconds(samples, at_s, at_s + 0.2))).argmax()


def check_whole(data, length_s=2.5):
    planes, source = decoded(data)
    assert source.decoded_s == pytest.approx(length_s, abs=0.3)
    assert (pitch_hz(planes[0], 0.4), pitch_hz(planes[0], 2.1)) == (300, 900)
    assert not source.losses
    assert not source.unheard
    return planes


def resized(wav, riff=None, data=None):
    changed = bytearray(wav)
    for at, size in ((4, riff), (wav.index(b"data") + 4, data)):
        if size is not None:
            struct.pack_into("<I", changed, at, size)
    return bytes(changed)


def test_a_fake_after_a_second_header_is_heard(engine, tmp_path):
    (tmp_path / "a.wav").write_bytes(encoded(seconds(REAL, 0, 2)) + encoded(SYNTHETIC))
    report = engine.score(tmp_path / "a.wav")
    assert report.verdict == "synthetic"
    assert report.duration_s == pytest.approx(2 + len(SYNTHETIC) / RATE, abs=0.001)
    assert "joined from 2 files" in result(report, "container").evidence


@pytest.mark.parametrize("first", ANY_ORDER, ids=str)
def test_any_format_may_follow_another(first):
    for second in ANY_ORDER:
        check_whole(encoded(LOW, first) + encoded(HIGH, second))


@pytest.mark.parametrize("codec", WITH_ITS_OWN, ids=str)
def test_a_format_may_follow_itself(codec):
    check_whole(encoded(LOW, codec) + encoded(HIGH, codec))


@pytest.mark.parametrize("codec", [WAV, FLAC, MP3, OPUS, Codec("libopus", "webm", 48_000)], ids=str)
def test_streams_with_no_length_may_be_joined(codec):
    check_whole(encoded(LOW, codec, streamed=True) + encoded(HIGH, codec, streamed=True))


def test_chained_ogg_may_change_codec_and_channels():
    vorbis = (DATA / "real_vorbis.ogg").read_bytes()
    planes, source = decoded(vorbis + encoded(np.array([LOW, HIGH[:RATE]]), OPUS))
    start_s = decoded(vorbis)[1].decoded_s
    assert source.decoded_s == pytest.approx(start_s + 1, abs=0.05)
    assert [pitch_hz(plane, start_s + 0.4) for plane in planes] == [300, 900]


def test_bare_frames_may_follow_a_wav():
    check_whole(encoded(LOW) + encoded(HIGH, ADTS))


@settings(max_examples=25)
@given(st.lists(st.integers(1, 23_999), max_size=8, unique=True), st.sampled_from(["own", "none", "whole"]))
def test_a_stream_saved_in_chunks_gives_the_same_samples(cuts, sizes):
    whole = encoded(seconds(REAL, 1, 2), Codec("pcm_s16le", "wav", 24_000))
    start = whole.index(b"data") + 8
    header, samples = whole[:start], np.frombuffer(whole[start:], "<i2")
    joined = b""
    for chunk in np.split(samples, sorted(cuts)):
        size = {"own": chunk.nbytes, "none": 0xFFFFFFFF, "whole": samples.nbytes}[sizes]
        joined += resized(header, min(size + start - 8, 0xFFFFFFFF), size) + chunk.tobytes()
    assert np.array_equal(decoded(joined)[0], decoded(whole)[0])


def test_a_whole_wav_is_never_called_damaged():
    wav = encoded(np.r_[LOW, HIGH])
    notes = b"LIST" + struct.pack("<I", 5001) + b"INFO".ljust(5001, b"x") + b"\0"
    for changed in (
        resized(wav, riff=len(wav) + 0x60000000),
        resized(wav, riff=36),
        resized(wav, data=0x3FFFFFFF),
        resized(wav, riff=32_070, data=32_000),  # The recorder last wrote its header after a second.
        wav + notes,
        wav + bytes(50_000),
        resized(wav[: wav.index(b"data") + 8], riff=len(wav) + 70, data=len(wav)) + wav,
    ):
        assert np.array_equal(check_whole(changed), decoded(wav)[0])


def test_a_whole_bare_stream_is_never_called_damaged():
    def without_tag(samples, hz):
        data = encoded(samples, Codec("libmp3lame", "mp3", hz))
        return data[data.index(b"\xff") :]

    picture = np.random.default_rng(0).bytes(30_000)
    ape = picture + b"APETAGEX" + struct.pack("<IIII8x", 2000, len(picture) + 32, 1, 0)
    check_whole(without_tag(LOW, 44_100) + without_tag(HIGH, 8000))
    check_whole(without_tag(LOW, 16_000) + b"TAG".ljust(128, b"x") + without_tag(HIGH, 16_000))
    check_whole(encoded(np.r_[LOW, HIGH], MP3) + ape)
    check_whole(encoded(np.r_[LOW, HIGH, np.zeros(8 * RATE, "f4")], ADTS), 10.5)


def test_a_header_inside_a_tag_starts_no_part():
    inner = encoded(LOW[:800])
    tag = b"ID3\x04\0\0\0\0" + bytes(divmod(len(inner), 128)) + inner
    box = struct.pack(">I", len(inner) + 8) + b"free" + inner
    check_whole(tag + encoded(np.r_[LOW, HIGH], MP3))
    check_whole(encoded(np.r_[LOW, HIGH], M4A) + box)


def test_a_part_that_cannot_be_read_is_named(engine, tmp_path):
    unfinished = encoded(HIGH, M4A).partition(b"moov")[0][:-4]
    (tmp_path / "a").write_bytes(encoded(seconds(REAL, 1, 2.5)) + unfinished)
    assert engine.score(tmp_path / "a").summary.endswith("Part 2 of 2 was not heard: it cannot be read.")


@pytest.mark.parametrize("codec", [Codec("flac", "matroska"), Codec("aac", "mpegts")], ids=str)
def test_a_part_that_cannot_be_split_off_is_named(codec):
    assert list(decoded(encoded(LOW, codec) + encoded(HIGH))[1].unheard) == ["A recording added at the end"]


@settings(max_examples=120)
@given(
    st.lists(st.sampled_from([encoded(LOW[:4000], codec) for codec in ANY_ORDER]), min_size=1, max_size=3),
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 90), st.binary(max_size=4)), max_size=4),
)
def test_any_damage_to_the_headers_gives_sound_or_a_cause(parts, edits):
    parts = [bytearray(part) for part in parts]
    for index, at, junk in edits:
        parts[index % len(parts)][at : at + len(junk)] = junk
    try:
        planes, source = decoded(b"".join(parts))
    except AudioError:
        return
    assert np.isfinite(planes).all()
    assert planes.shape == (source.channels, round(source.decoded_s * RATE))
