import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from hearsay_engine import Report
from hearsay_engine.audio.codecs import Codec, encode
from hearsay_engine.fusion import defaults
from hearsay_engine.report import JUDGED
from hearsay_engine.wording import plain
from hearsay_tui.formats import cell
from tests.sounds import REAL, SYNTHETIC, WAV, seconds

HASHES = st.binary(min_size=32, max_size=32).map(bytes.hex)
CODECS = [
    WAV,
    Codec("flac", "flac"),
    Codec("libmp3lame", "mp3"),
    Codec("aac", "ipod"),
    Codec("libopus", "ogg"),
]


def check_valid(report):
    assert Report.from_json(report.to_json()) == report
    assert (report.score >= 0.001) == (report.verdict in JUDGED)
    assert report.flagged == (report.score > 0.8)
    assert report.summary.endswith(".")
    assert not [r.evidence for r in report.detectors if r.status == "error"]


@settings(max_examples=80)
@given(
    arrays.arrays(
        st.sampled_from(["f2", "f4", "f8", "i2", "u1", "i8", "c8", "?"]),
        st.one_of(
            st.tuples(st.sampled_from([0, 1, 7, 511, 1601, 4000, 20_000, 90_000])),
            st.tuples(st.integers(0, 3), st.sampled_from([0, 2, 600, 20_000])),
            arrays.array_shapes(min_dims=0, max_dims=3),
        ),
    )
)
def test_any_array_gives_a_valid_report(engine, samples):
    check_valid(engine.score(samples))


@settings(max_examples=60)
@given(st.binary(max_size=3000))
def test_any_bytes_give_a_valid_report(engine, tmp_path, data):
    (tmp_path / "file").write_bytes(data)
    check_valid(engine.score(tmp_path / "file"))


@settings(max_examples=80)
@given(st.sampled_from(CODECS), st.lists(st.tuples(st.floats(0, 1), st.binary(max_size=40)), max_size=4))
def test_any_damage_gives_a_valid_report(engine, tmp_path, codec, edits):
    encode(seconds(REAL, 1, 2.2), buffer := io.BytesIO(), codec)
    data = bytearray(buffer.getvalue())
    for where, junk in edits:
        at = int(where**4 * len(data))  # Mostly in the header.
        data[at : at + len(junk)] = junk
    (tmp_path / "file").write_bytes(data)
    check_valid(engine.score(tmp_path / "file"))


@settings(max_examples=12)
@given(st.sampled_from([REAL, SYNTHETIC]), st.floats(0, 3), st.floats(-65, 40))
def test_gain_changes_no_verdict(engine, source, start_s, gain_db):
    clip = seconds(source, start_s, start_s + 3)
    before, after = engine.score(clip), engine.score(clip * np.float32(10 ** (gain_db / 20)))
    assert after.verdict == before.verdict
    assert after.score == pytest.approx(before.score, abs=0.05)


@given(st.floats(0, 1), st.floats(0, 1), HASHES, HASHES)
def test_failed_ranks_below_gated_ranks_below_judged(probability, weak_signal, first, second):
    gated = defaults.gated_score(weak_signal, first)
    assert 0 <= defaults.failed_score(second) < 0.0001 <= gated < 0.001
    assert 0.001 <= defaults.judged_score(probability) <= 1


@given(st.text(st.characters()) | st.text('=+-@,; "\t\r\nA'))
def test_users_text_stays_one_inert_line(text):
    assert len(plain(text).encode().splitlines()) <= 1
    assert "\x1b" not in plain(text)
    for part in cell(text).replace(";", ",").split(","):
        assert not part.lstrip(' "').startswith(("=", "+", "-", "@", "\t", "\r"))
