"""What `hearsay score` and `hearsay report` take beside plain files: archives, mail and standard input."""

import json
import os
import wave

import numpy as np

from hearsay_engine.audio.overview import write_excerpt
from tests.daemons import hearsay
from tests.parcels import ABOUT, mailed, outlook, zipped
from tests.sounds import REAL, SYNTHETIC, encoded, filmed, seconds, silence, tone

FAKE, GENUINE = encoded(seconds(SYNTHETIC, 0, 4.5)), encoded(seconds(REAL, 1, 2.5))


def test_score_opens_archives_mail_and_standard_input(tmp_path):
    (folder := tmp_path / "in").mkdir()
    (folder / "mail.eml").write_bytes(mailed({"chat.zip": zipped({"a.wav": FAKE, "_chat.txt": b"Hello\n"})}))
    (folder / "cut.zip").write_bytes(zipped({"a.wav": FAKE})[:5000])
    (folder / "photos.zip").write_bytes(zipped({"a.png": b"\x89PNG"}))
    (folder / "notes.txt").write_text("Call back.\n")
    (tmp_path / "named.zip").write_bytes(zipped({"a.png": b"\x89PNG"}))
    (tmp_path / "two.zip").write_bytes(zipped({"a.wav": FAKE, "b.wav": GENUINE}))
    before = sorted(tmp_path.rglob("*"))
    arguments = ["in", "named.zip", "two.zip!/b.wav", "-", "--format", "json", "--workers", "1"]
    piped = zipped({"c.wav": FAKE}).decode("latin-1")
    done = hearsay("score", *arguments, cwd=tmp_path, input=piped, encoding="latin-1", expect=1)
    reports = {report["path"]: report for report in map(json.loads, done.stdout.splitlines())}
    attached = "in/mail.eml!/chat.zip!/a.wav"
    assert list(reports) == ["in/cut.zip", attached, "named.zip", "two.zip!/b.wav", "-!/c.wav"]
    assert (reports[attached]["verdict"], reports[attached]["metadata"]) == ("synthetic", ABOUT)
    assert reports["-!/c.wav"]["score"] == reports[attached]["score"]
    assert reports["two.zip!/b.wav"]["duration_s"] == 1.5
    assert "cut short" in reports["in/cut.zip"]["routing_log"][-1]
    assert "no recordings" in reports["named.zip"]["routing_log"][-1]
    assert sorted(tmp_path.rglob("*")) == before


def test_endless_standard_input_is_refused_at_the_limit(tmp_path):
    (tmp_path / "c.yaml").write_text("limits: {max_gigabytes: 0.002}")
    with open("/dev/zero", "rb") as endless:
        done = hearsay("score", "-", "--config", tmp_path / "c.yaml", stdin=endless, expect=1)
    assert "limits.max_gigabytes" in done.stdout
    assert "/proc" not in done.stdout


def test_report_needs_no_store_and_makes_none(tmp_path):
    two_tracks = filmed([{0: seconds(REAL, 1, 2.5)}, {0: seconds(SYNTHETIC, 0, 4.5)}], codec="pcm_s16le")
    (tmp_path / "mail.eml").write_bytes(mailed({"<b>call.mov": two_tracks, "empty.wav": b""}))
    options = ["--state", "state"]
    refused = hearsay("report", "mail.eml", "-o", "page.html", *options, cwd=tmp_path, expect=2)
    assert "holds 2 recordings" in refused.stderr
    call, empty = (
        (tmp_path / path).read_text()
        for path in hearsay("report", "mail.eml", "--words=none", *options, cwd=tmp_path).stdout.splitlines()
    )
    for part in (
        "synthetic",
        "data:image/png",
        "speech on track 2",
        "&lt;b&gt;call.mov",
        "&lt;zoe@example.org&gt;",
    ):
        assert part in call
    assert "The file is empty." in empty
    assert not (tmp_path / "state").exists()


def test_a_member_is_played_with_all_its_tracks(engine, tmp_path):
    video = filmed([{0: np.array([silence(1)] * 2)}, {0: tone(1, 440)}], codec="pcm_s16le")
    (tmp_path / "a.zip").write_bytes(zipped({"video.mov": video}))
    report = engine.score(f"{tmp_path}/a.zip!/video.mov")
    for channel, audible in ((None, True), (0, False), (2, True)):
        write_excerpt(report, 0.25, 0.75, channel, tmp_path / "out.wav")
        with wave.open(str(tmp_path / "out.wav")) as played:
            assert (played.getnframes(), any(played.readframes(8000))) == (8000, audible)


def test_the_daemon_gives_each_kind_of_file_the_verdict_that_the_library_does(site, engine):
    speech = seconds(SYNTHETIC, 0, 2)
    files = {
        "joined.wav": GENUINE + encoded(speech),
        "tracks.mov": filmed([{0: seconds(REAL, 1, 2.5)}, {3: speech}]),
        "voicemail.sln16": (speech * 32767).astype("<i2").tobytes(),
        "labelled.mp3": filmed(
            [{0: seconds(REAL, 1, 2.5)}], "mp3", "libmp3lame", tags={"encoded_by": "Suno"}
        ),
        "mail.msg": outlook({"chat.zip": zipped({"note.wav": GENUINE, "_chat.txt": b"Hello\n"})}),
    }
    for name, data in files.items():
        (site.inbox / name).write_bytes(data)
    site.start()
    site.scored(len(files))
    reports = {os.path.relpath(report["path"], site.inbox): report for report in site.listed()}
    assert reports.keys() == files.keys() - {"mail.msg"} | {"mail.msg!/chat.zip!/note.wav"}
    assert reports["mail.msg!/chat.zip!/note.wav"]["metadata"] == ABOUT
    assert reports["labelled.mp3"]["provenance"][0]["producer"] == "Suno"
    for report in reports.values():
        direct = engine.score(report["path"])
        assert (report["verdict"], report["routing_log"][-1]) == (direct.verdict, direct.summary)
        assert report["segments"]
