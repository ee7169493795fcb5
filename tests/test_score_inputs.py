"""What `hearsay score` and `hearsay report` take beside plain files: archives, mail and standard input."""

import json

from tests.daemons import hearsay
from tests.parcels import ABOUT, mailed, zipped
from tests.sounds import REAL, SYNTHETIC, encoded, seconds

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
