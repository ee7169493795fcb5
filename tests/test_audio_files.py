"""Recordings as people really save them."""

import http.server
import os
import re
import struct
import threading

import numpy as np
import pytest

from hearsay_engine import Engine, load_config
from hearsay_engine.audio import RATE
from hearsay_engine.audio.codecs import Codec, encode
from tests.sounds import (
    DATA,
    REAL,
    SYNTHETIC,
    WAV,
    Pipe,
    music,
    mux,
    real_speech,
    result,
    save,
    seconds,
    silence,
)

CLIPS = {"real": seconds(REAL, 0, 4.5), "synthetic": seconds(SYNTHETIC, 0, 4.5)}
FAKE = CLIPS["synthetic"]
LOSSLESS = [
    *(Codec(f"pcm_{kind}", "wav") for kind in ("s16le", "s24le", "s32le", "f32le", "f64le")),
    *(Codec("pcm_s24le", "wav", hz) for hz in (22_050, 44_100, 48_000, 192_000)),
    Codec("flac", "flac", 96_000),
    Codec("pcm_s16be", "aiff"),
    Codec("pcm_s16le", "caf"),
    Codec("alac", "ipod"),
]
LOSSY = [
    *(Codec(name, "wav", 8000) for name in ("pcm_mulaw", "pcm_alaw", "pcm_s16le")),
    *(Codec(name, "wav") for name in ("pcm_u8", "adpcm_ima_wav", "adpcm_ms")),
    Codec("libmp3lame", "mp3", 44_100, 96_000),
    Codec("aac", "ipod", 44_100, 96_000),
    Codec("aac", "3gp", RATE, 48_000),
    Codec("libopus", "ogg", 48_000, 24_000),
    Codec("wmav2", "asf", 44_100, 96_000),
]


@pytest.mark.parametrize("verdict", CLIPS)
def test_lossless_copies_score_alike(engine, tmp_path, verdict):
    reports = [engine.score(save(tmp_path / "copy", CLIPS[verdict], codec)) for codec in LOSSLESS]
    reports.append(engine.score(CLIPS[verdict]))
    assert {report.verdict for report in reports} == {verdict}
    assert np.ptp([report.score for report in reports]) < 0.05


@pytest.mark.parametrize("codec", LOSSY, ids=str)
def test_lossy_formats_are_judged(engine, tmp_path, codec):
    report = engine.score(save(tmp_path / "note", FAKE, codec))
    assert report.verdict in ("synthetic", "uncertain")
    assert report.duration_s == pytest.approx(4.5, abs=0.2)
    assert not any("damaged" in line for line in report.routing_log)


@pytest.mark.parametrize("name", ["real.amr", "real_gsm.wav", "real_vorbis.ogg"])
def test_formats_that_ffmpeg_only_reads_are_judged(engine, name):
    report = engine.score(DATA / name)
    assert report.verdict in ("real", "uncertain")
    assert result(report, "container").features["lossy"] == 1


@pytest.mark.parametrize(
    ("container", "picture", "sound", "options"),
    [
        ("mp4", "mpeg4", "aac", None),
        ("mov", "mpeg4", "pcm_s16le", None),
        ("matroska", "mpeg4", "flac", None),
        ("webm", "libvpx", "libopus", None),
        ("mp3", "png", "libmp3lame", None),
        ("wav", None, "pcm_s16le", {"rf64": "always"}),
    ],
)
def test_the_sound_of_videos_covers_and_rf64(engine, tmp_path, container, picture, sound, options):
    assert (
        engine.score(mux(tmp_path / "file", container, picture, sound, FAKE, options)).verdict == "synthetic"
    )


def test_a_tag_that_is_not_utf8(engine, tmp_path):
    file = save(tmp_path / "a.wav", FAKE[:RATE])
    file.write_bytes(file.read_bytes().replace(b"Lavf", b"L\xe4v\xff"))
    assert b'written by "L' in result(engine.score(file), "container").evidence.encode()


def test_the_name_changes_nothing(engine, tmp_path):
    names = ["a.wav", "A.WAV", "a.mp3", "a.txt", "a.m3u8", "a", "http:a", "%d.png", os.fsdecode(b"\xff")]
    assert len({engine.score(save(tmp_path / name, FAKE)).score for name in names}) == 1


@pytest.mark.parametrize("codec", [WAV, Codec("flac", "flac"), Codec("libopus", "webm", 48_000)], ids=str)
def test_no_length_in_the_header(engine, tmp_path, codec):
    encode(FAKE, pipe := Pipe(), codec)
    (tmp_path / "streamed").write_bytes(pipe.data)
    report = engine.score(tmp_path / "streamed")
    assert report.verdict == "synthetic"
    assert report.duration_s == pytest.approx(4.5, abs=0.05)
    assert not any("damaged" in line for line in report.routing_log)


@pytest.mark.parametrize("size", [0, 0x7FFFFFFF, 0x7FFFF000])
def test_a_wav_whose_recorder_never_wrote_its_length(engine, tmp_path, size):
    data = bytearray(save(tmp_path / "a.wav", FAKE).read_bytes())
    struct.pack_into("<I", data, data.index(b"data") + 4, size)
    (tmp_path / "a.wav").write_bytes(data)
    report = engine.score(tmp_path / "a.wav")
    assert (report.verdict, report.duration_s) == ("synthetic", 4.5)


@pytest.mark.parametrize("codec", [WAV, Codec("flac", "flac"), Codec("libmp3lame", "mp3")], ids=str)
def test_a_truncated_file_is_scored_and_says_how_much_was_lost(engine, tmp_path, codec):
    file = save(tmp_path / "cut", seconds(SYNTHETIC, 0, 8), codec)
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    report = engine.score(file)
    assert report.segments
    assert report.duration_s == pytest.approx(4, abs=0.7)
    assert f"{8 - report.duration_s:.0f}" == f"{float(report.routing_log[0].split(': ')[1].split()[0]):.0f}"


def test_a_length_guessed_from_the_bit_rate_is_not_believed(engine, tmp_path):
    encode(np.r_[silence(8), FAKE], pipe := Pipe(), Codec("aac", "adts", RATE, 64_000))
    (tmp_path / "quiet start").write_bytes(pipe.data)
    lengths = []
    report = engine.score(tmp_path / "quiet start", progress=lambda _, total_s: lengths.append(total_s))
    assert lengths[0] == pytest.approx(12.5, abs=0.2)
    assert "damaged" not in report.routing_log[0]


def test_damage_in_the_middle_costs_only_the_damaged_part(engine, tmp_path):
    file = save(tmp_path / "hole.flac", seconds(SYNTHETIC, 0, 8), Codec("flac", "flac"))
    data = bytearray(file.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 20_000] = bytes(20_000)
    file.write_bytes(data)
    report = engine.score(file)
    assert report.duration_s == 8
    assert re.search(r"could not be read \((1\.\d|0\.[5-9]) s, from 0:04\)", report.summary), report.summary
    assert "damaged" in report.routing_log[0]


def test_joined_recordings_may_change_rate_midway(engine, tmp_path):
    parts = [save(tmp_path / "p", FAKE, Codec("aac", "adts", hz)).read_bytes() for hz in (44_100, 22_050)]
    (tmp_path / "joined").write_bytes(b"".join(parts))
    assert engine.score(tmp_path / "joined").duration_s == pytest.approx(9, abs=0.3)


def test_what_holds_no_sound_fails_with_the_cause(engine, tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "notes.txt").write_text("Call back on Monday.\n" * 50)
    mux(tmp_path / "image.png", "image2", "png")
    mux(tmp_path / "mute.mp4", "mp4", "mpeg4")
    os.mkfifo(tmp_path / "pipe")
    causes = {
        "empty.wav": "empty",
        "notes.txt": "not audio",
        "image.png": "no sound",
        "mute.mp4": "no sound",
        "pipe": "not a regular file",
        "absent.wav": "No such file",
    }
    for name, cause in causes.items():
        report = engine.score(tmp_path / name)
        assert (report.verdict, cause in report.summary) == ("failed", True), report.summary


def test_a_playlist_opens_no_other_file_and_no_url(engine, tmp_path, monkeypatch):
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def parse_request(self):
            asked.append(self.raw_requestline)
            return super().parse_request()

    monkeypatch.chdir(tmp_path)
    save("secret.wav", FAKE)
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for target in ("secret.wav", f"http://127.0.0.1:{server.server_port}/secret.wav"):
            scripts = {
                "a.ffconcat": f"ffconcat version 1.0\nfile '{target}'\n",
                "a.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:5\n#EXTINF:5,\n{target}\n#EXT-X-ENDLIST\n",
            }
            for name, text in scripts.items():
                (tmp_path / name).write_text(text)
                assert engine.score(name).verdict == "failed"
        server.shutdown()
    assert not asked


@pytest.mark.parametrize("planes", [(1, -1), (1, 0), (0, 1), (1, 1), (0, 0, 1, 0, 0, 0), (0,) * 9 + (1,)])
def test_copies_on_several_channels_score_like_the_mono_original(engine, tmp_path, planes):
    mono = engine.score(FAKE)
    report = engine.score(np.outer(planes, FAKE))
    assert (report.score, len(report.segments)) == (mono.score, 1)
    if len(planes) < 8:
        file = save(tmp_path / "a.wav", np.outer(planes, FAKE))
        assert engine.score(file).score == pytest.approx(mono.score, abs=0.02)


@pytest.mark.parametrize("lead", [silence(9), music(12)], ids=["silence", "music"])
def test_speech_is_found_after_a_wait(engine, lead):
    report = engine.score(np.r_[lead, SYNTHETIC])
    assert report.verdict == "synthetic"
    assert report.segments[0].start_s == pytest.approx(len(lead) / RATE, abs=1)


@pytest.mark.parametrize("verdict", CLIPS)
def test_bad_samples_and_levels_change_no_verdict(engine, tmp_path, verdict):
    clip = CLIPS[verdict]
    holed = clip.copy()
    holed[[5, 900, -5]] = np.nan, np.inf, -np.inf
    limit = 0.7 * np.abs(clip).max()
    for changed in (holed, clip + 0.3, clip.clip(-limit, limit), clip * 1e-3, clip * 1e4):
        assert engine.score(save(tmp_path / "a", changed, Codec("pcm_f32le", "wav"))).verdict == verdict


def test_input_past_a_limit_is_refused_before_it_is_scored(tmp_path):
    (tmp_path / "c.yaml").write_text("limits: {max_hours: 0.002, max_gigabytes: 0.001, max_channels: 2}")
    engine = Engine(load_config(tmp_path / "c.yaml"))
    encode(real_speech(20), pipe := Pipe(), Codec("flac", "flac"))
    (tmp_path / "streamed").write_bytes(pipe.data)
    files = {
        save(tmp_path / "long", real_speech(20), Codec("flac", "flac")): "limits.max_hours",
        tmp_path / "streamed": "limits.max_hours",
        save(tmp_path / "big", real_speech(40)): "limits.max_gigabytes",
        save(tmp_path / "wide", np.outer([1] * 6, FAKE[:RATE])): "limits.max_channels",
    }
    for file, key in files.items():
        report = engine.score(file)
        assert (report.verdict, key in report.summary) == ("failed", True), report.summary
