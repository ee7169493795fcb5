"""Every track is heard, on the clock that a player shows."""

import io

import numpy as np
import pytest

from hearsay_engine.audio import RATE
from hearsay_engine.audio.codecs import Codec
from hearsay_engine.audio.decode import open_stream
from hearsay_engine.audio.source import Source
from tests.sounds import DATA, REAL, SYNTHETIC, decoded, encoded, filmed, hiss, seconds, tone

FAKE, BEEP = seconds(SYNTHETIC, 0, 4.5), tone(1, 440)


@pytest.fixture
def score(engine, tmp_path):
    def scored(data):
        (tmp_path / "file").write_bytes(data)
        return engine.score(tmp_path / "file")

    return scored


def loud_seconds(plane):
    """The whole seconds that are mostly sound."""
    middles = (seconds(plane, second + 0.3, second + 0.7) for second in range(round(len(plane) / RATE)))
    return [second for second, middle in enumerate(middles) if middle.std() > 0.05]


def test_a_fake_on_the_second_track_is_found_and_named(score):
    report = score(filmed([{0: seconds(REAL, 0, 3)}, {0: FAKE}], codec="pcm_s16le"))
    assert (report.verdict, report.channel_names) == ("synthetic", ["track 1", "track 2"])
    assert "on track 2" in report.summary
    assert max(report.segments, key=lambda segment: segment.score).channel == 1


def test_a_track_with_no_decoder_is_named_and_the_rest_are_heard(score):
    data = filmed([{0: BEEP}, {0: FAKE}], codec="pcm_alaw", picture_s=5)
    report = score(data.replace(b"alaw", b"apac", 1))
    assert report.verdict in ("synthetic", "uncertain")
    assert report.summary.endswith("Track 1 was not heard: FFmpeg has no decoder for it.")
    assert "damaged" not in report.routing_log[0]


def test_a_track_of_which_nothing_decodes_is_not_called_damage():
    data = filmed([{0: hiss(1)}, {0: BEEP}], "matroska", "pcm_s16le")
    planes, source = decoded(data.replace(b"A_PCM/INT/LIT", b"A_MPEG/L3\0\0\0\0", 1))
    assert (source.unheard, source.losses) == ({"Track 1": "none of it could be decoded"}, [])
    assert loud_seconds(planes[1]) == [0]


def test_identical_channels_are_not_named(score):
    report = score(encoded(np.array([SYNTHETIC, SYNTHETIC])))
    assert report.verdict == "synthetic"
    assert "channel" not in report.summary
    assert not any("left" in result.evidence for result in report.detectors)


@pytest.mark.parametrize(
    ("tracks", "distinct", "names"),
    [
        ({1: 2}, {0, 1}, ["the left channel", "the right channel"]),
        ({1: 2, 2: 2}, {0}, [""] * 4),
        (
            {1: 2, 2: 2},
            {0, 2, 3},
            ["track 1"] * 2 + [f"the {s} channel of track 2" for s in ("left", "right")],
        ),
        ({2: 1}, {0}, ["track 2"]),
    ],
)
def test_a_channel_is_named_only_as_far_as_there_is_a_choice(tracks, distinct, names):
    assert Source(channels=len(names), tracks=tracks, distinct=distinct).channel_names == names


def test_sound_that_starts_late_is_suspect_at_the_players_time(score):
    report = score(filmed([{20: SYNTHETIC}], "mp4", picture_s=30))
    assert "at 0:20 to 0:29" in report.summary
    assert "damaged" not in report.routing_log[0]


@pytest.mark.parametrize(
    ("container", "codec", "picture_s"),
    [("webm", "libopus", 0), ("webm", "libopus", 95), ("matroska", "flac", 0), ("mp4", "aac", 95)],
)
def test_tracks_keep_their_times_through_gaps_and_late_starts(container, codec, picture_s):
    beep = np.resize(
        BEEP, 18_432 if codec == "flac" else 16_640 if codec == "libopus" else 16_384
    )  # Whole packets.
    tracks = [{2: beep, 90: beep}, {5: np.array([beep, 0 * beep]), 80: np.array([0 * beep, beep])}]
    planes, source = decoded(filmed(tracks, container, codec, picture_s=picture_s))
    assert [loud_seconds(plane) for plane in planes] == [[2, 90], [5], [80]]
    assert not source.losses


@pytest.mark.parametrize(
    ("container", "options"),
    [
        ("mpegts", None),
        ("matroska", None),
        ("flv", None),
        ("mp4", {"movflags": "frag_keyframe+delay_moov+frag_discont"}),
    ],
)
def test_a_piece_of_a_live_stream_starts_at_zero(container, options):
    planes, source = decoded(filmed([{5000: np.r_[BEEP, BEEP]}], container, options=options))
    assert loud_seconds(planes[0]) == [0, 1]
    assert source.length_s == pytest.approx(2, abs=0.3)
    assert not source.losses


def test_a_track_that_ends_early_does_not_hold_up_the_stream():
    file = io.BytesIO(filmed([{0: hiss(200)}, {0: BEEP}], "matroska", "flac"))
    with open_stream(file) as stream:
        next(chunk for second, chunk in enumerate(stream.chunks) if second == 10)
        assert file.tell() < len(file.getvalue()) / 2


@pytest.mark.parametrize("container", ["webm", "ogg"])
def test_a_gap_where_bytes_are_lost_is_damage(container):
    data = bytearray(encoded(hiss(20), Codec("libopus", container, 48_000, 32_000)))
    data[len(data) // 2 : len(data) // 2 + 9000] = bytes(9000)
    _, source = decoded(data)
    (loss,) = source.losses
    assert source.decoded_s == pytest.approx(20, abs=0.1)
    assert loss.first_s == pytest.approx(10, abs=2)
    assert 2 < loss.length_s < 8


@pytest.mark.parametrize(("container", "options"), [("mp4", {"movflags": "empty_moov"}), ("matroska", None)])
def test_a_video_cut_short_says_how_much_is_missing(container, options):
    data = filmed([{0: hiss(12)}], container, picture_s=12, options=options)
    assert not decoded(data)[1].losses
    _, source = decoded(data[: len(data) // 2])
    assert source.decoded_s + source.losses[0].length_s == pytest.approx(12, abs=1)


def test_the_frames_that_a_phone_sends_in_a_pause_are_silence():
    whole = (DATA / "real.amr").read_bytes()
    pause = b"\x44" + bytes(5) + b"\x7c" * 149  # A description of the noise, then no data.
    planes, source = decoded(whole + pause + whole[6:])
    length_s = decoded(whole)[1].decoded_s
    assert source.decoded_s == pytest.approx(2 * length_s + 3, abs=0.001)
    assert seconds(planes[0], length_s, length_s + 3).std() < 0.01  # Newer FFmpeg makes a faint noise.
    assert not source.losses
