"""Moves, renumbering, archiving and unmounting, against the real daemon."""

import json
import os
import shutil
import subprocess
import time

import pytest

from hearsay_engine.audio.codecs import Codec
from tests.daemons import Site, until
from tests.parcels import ABOUT, mailed, zipped
from tests.sounds import REAL_FILE, SYNTHETIC, SYNTHETIC_FILE, distinct, save
from tests.test_inbox import WITHOUT_ROOTS_POWERS


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """Each test keeps to its own folder and its own clips."""
    with Site(tmp_path_factory.mktemp("shared")) as site:
        site.tickets_on()
        site.start()
        yield site


def rows(site, folder):
    return [entry for entry in site.rows() if entry.name.startswith(folder)]


def comes_to(site, folder, *expected):
    """Waits for just these rows, oldest first: a name, with "gone " in front where that is so."""

    def now():
        found = rows(site, folder)
        names = [f"{'' if entry.present else 'gone '}{entry.name.removeprefix(folder)}" for entry in found]
        return names == list(expected) and all(entry.verdict for entry in found) and found

    until(now)
    site.scored(1)
    return now()


def test_a_moved_folder_keeps_its_row_and_its_mark_and_repeats_no_action(shared):
    distinct(shared.inbox / "move/new/moved.wav", 0)
    (before,) = comes_to(shared, "move/", "new/moved.wav")
    shared.mark("moved.wav", "synthetic", "called back")
    tickets = shared.tickets
    (shared.inbox / "move/new").rename(shared.inbox / "move/done")
    comes_to(shared, "move/", "done/moved.wav")
    shutil.move(shared.inbox / "move", shared.root / "archive")
    comes_to(shared, "move/", "gone done/moved.wav")
    (shared.inbox / "move").mkdir()
    copy = shutil.copy2(shared.root / "archive/done/moved.wav", shared.root / "from-fat")
    os.utime(copy, (0, os.stat(copy).st_mtime // 2 * 2))
    os.rename(copy, shared.inbox / "move/back.wav")
    (after,) = comes_to(shared, "move/", "back.wav")
    assert (after.id, after.mark, after.notes, after.run_id) == (before.id, "synthetic", 1, before.run_id)
    assert shared.tickets == tickets
    (file,) = (shared.state / "reports").glob(f"{after.id:06}-*")
    assert json.loads(file.read_text())["path"] == after.path


def test_a_replayed_message_is_news_but_shares_the_verdict_and_the_reviews(shared):
    first = distinct(shared.inbox / "replay/monday.wav", 1)
    comes_to(shared, "replay/", "monday.wav")
    shared.mark("monday.wav", "synthetic")
    data = first.read_bytes()
    first.unlink()
    (shared.inbox / "replay/friday.wav").write_bytes(data)
    monday, friday = comes_to(shared, "replay/", "gone monday.wav", "friday.wav")
    assert (friday.run_id, friday.mark, friday.duplicate_of) == (monday.run_id, "synthetic", monday.name)
    assert [ticket.split()[1] for ticket in shared.tickets if "day.wav" in ticket] == [
        "friday.wav",
        "monday.wav",
    ]
    assert shared.report(shared.report("friday.wav").sha256[:8]).path == friday.path


def test_an_exchange_renumbers_its_messages(shared):
    box = shared.inbox / "box"
    for number in range(2):
        distinct(box / f"msg000{number}.wav", 2 + number)
        (box / f"msg000{number}.txt").write_text(f"[message]\ncallerid=caller {number}\n")
        first, *second = comes_to(shared, "box/", *(f"msg000{each}.wav" for each in range(number + 1)))
    tickets = shared.tickets
    for suffix in ("wav", "txt"):
        (box / f"msg0000.{suffix}").unlink()
        (box / f"msg0001.{suffix}").rename(box / f"msg0000.{suffix}")
    after = comes_to(shared, "box/", "gone msg0000.wav", "msg0000.wav")
    assert [(e.id, e.run_id, e.metadata["caller"]) for e in after] == [
        (first.id, first.run_id, "caller 0"),
        (second[0].id, second[0].run_id, "caller 1"),
    ]
    assert [run.id for run in shared.runs("box/msg0000.wav")] == [second[0].run_id]
    assert shared.tickets == tickets


def test_a_file_that_is_touched_and_archived_at_once_only_goes(shared):
    file = distinct(shared.inbox / "archived/touched.wav", 4)
    (before,) = comes_to(shared, "archived/", "touched.wav")
    shared.mark("touched.wav", "real", "fine")
    tickets = shared.tickets
    file.chmod(0o400)
    time.sleep(0.3)
    file.rename(shared.root / "touched.wav")
    (after,) = comes_to(shared, "archived/", "gone touched.wav")
    assert (after.verdict, after.mark, after.notes) == (before.verdict, "real", 1)
    assert (len(shared.runs("touched.wav")), shared.tickets) == (1, tickets)


def test_what_is_no_recording_is_counted_and_gets_no_row(shared):
    folder, others = shared.inbox / "clutter", shared.health.others
    distinct(folder / ".stversions/old~20260101-120000.wav", 5)
    distinct(folder / "audio.txt", 6)
    (folder / "readme.txt").write_text("Calls land here.\n")
    (folder / "scan.pdf").write_bytes(b"%PDF-1.7\n\0")
    (folder / "broken.wav").write_text("<html>Not found</html>\n")
    until(lambda: shared.health.others == others + 2 and len(rows(shared, "clutter/")) == 2)
    entries = shared.scored(1)
    assert entries["clutter/broken.wav"].verdict == "failed" != entries["clutter/audio.txt"].verdict
    (folder / "scan.pdf").unlink()
    until(lambda: shared.health.others == others + 1)


def test_each_member_of_a_mail_is_a_sighting_that_moves_with_it(shared):
    clips = {name: distinct(shared.root / name, number).read_bytes() for number, name in enumerate("ab", 7)}
    inner = zipped({"b.wav": clips["b"], "chat.txt": b"hello\n", "twin.wav": clips["b"]})
    (shared.inbox / "post").mkdir()
    (shared.inbox / "post/in.eml").write_bytes(mailed({"a.wav": clips["a"], "chat.zip": inner}))
    members = ["!/a.wav", "!/chat.zip!/b.wav", "!/chat.zip!/twin.wav"]
    before = comes_to(shared, "post/", *(f"in.eml{member}" for member in members))
    assert [entry.metadata for entry in before] == [ABOUT] * 3
    assert "failed" not in {entry.verdict for entry in before}
    assert before[1].run_id == before[2].run_id
    tickets = shared.tickets
    (shared.inbox / "post/in.eml").rename(shared.inbox / "post/read.eml")
    after = comes_to(shared, "post/", *(f"read.eml{member}" for member in members))
    assert ([entry.id for entry in after], shared.tickets) == ([entry.id for entry in before], tickets)

    shared.run("report", "a.wav", "--words=none", "-o", shared.root / "member.html")
    assert "data:image/png" in (shared.root / "member.html").read_text()
    shared.run("forget", "read.eml", "--yes")
    (shared.inbox / "post/read.eml").rename(shared.inbox / "post/old.eml")
    (shared.inbox / "post/cut.zip").write_bytes(inner[:3000])
    (cut,) = comes_to(shared, "post/", "cut.zip")
    assert cut.verdict == "failed"


def test_a_headerless_file_is_scored_again_once_it_is_named_rightly(shared):
    file = save(shared.inbox / "bare/voicemail.raw", SYNTHETIC[:48_000], Codec("pcm_mulaw", "mulaw", 8000))
    (before,) = comes_to(shared, "bare/", "voicemail.raw")
    file.rename(file.with_suffix(".ulaw"))
    (after,) = comes_to(shared, "bare/", "voicemail.ulaw")
    assert (before.verdict, after.id, after.duration_s) == ("failed", before.id, pytest.approx(3, abs=0.01))
    shutil.copy(file.with_suffix(".ulaw"), file)
    assert [e.run_id for e in comes_to(shared, "bare/", "voicemail.ulaw", "voicemail.raw")] == [
        after.run_id
    ] * 2


def test_any_spelling_of_an_inbox_is_one_inbox(site):
    shutil.copy(REAL_FILE, site.inbox)
    (site.root / "link").symlink_to("inbox")
    (site.root / "up").mkdir()
    site.tickets_on()
    for number, inboxes in enumerate([["up/../inbox"], ["link", "inbox", "inbox/sub"]]):
        distinct(site.inbox / f"sub/{number}.wav", number)
        site.configure(inboxes=inboxes)
        site.start()
        site.scored(2 + number)
        assert len(site.tickets) == 2 + number
        site.stop()
    assert sorted(entry.path for entry in site.rows()) == [
        f"{site.inbox}/{name}" for name in ("real.flac", "sub/0.wav", "sub/1.wav")
    ]

    shutil.copy(SYNTHETIC_FILE, site.inbox / "real.flac")
    shown = site.run("show", site.root / "link/real.flac").stdout
    assert shown.startswith("The file has changed since it was scored.")
    assert "other audio" in site.run("mark", "real.flac", "real", expect=3).stderr


def lock(file):
    file.chmod(0)
    return file


def test_files_wait_for_an_inbox_that_is_away(site):
    """As when a share is unmounted: what is left at its path is an empty folder."""
    for number in range(3):
        lock(distinct(site.inbox / f"{number}.wav", number))
    site.tickets_on("failed")
    site.start(through=WITHOUT_ROOTS_POWERS)
    until(lambda: len(site.rows()) == 3)
    assert "Permission denied" in until(lambda: site.findings().get("queue"))
    site.inbox.rename(site.root / "share")
    site.inbox.mkdir()
    until(lambda: all("empty folder" in entry.waiting for entry in site.rows()))
    site.kill()
    site.start()
    time.sleep(6)  # Longer than it takes for a file that was removed to fail.
    assert site.findings().keys() == {"queue", "daemon"}
    assert [(entry.verdict, entry.present) for entry in site.rows()] == [(None, True)] * 3
    (site.root / "share").rename(site.inbox)
    assert "failed" not in {entry.verdict for entry in site.scored(3).values()}
    until(lambda: not site.findings())
    assert site.tickets == []


@pytest.mark.skipif(
    subprocess.run(["unshare", "-m", "true"], check=False).returncode, reason="needs to mount"
)
def test_a_share_inside_the_inbox_is_really_unmounted(site):
    share = site.inbox / "share"
    share.mkdir()
    mount = f'mount -t tmpfs none {share} && cp {REAL_FILE} {share} && exec "$@"'
    site.start(through=["unshare", "-m", "sh", "-c", mount, "sh"])
    site.scored(1)
    subprocess.run(["nsenter", "-m", "-t", str(site.process.pid), "umount", "-l", share], check=True)
    distinct(share / "stray.wav", 0)
    distinct(site.inbox / "beside.wav", 1)
    assert f"{share} is not mounted" in until(lambda: site.findings().get("daemon"))
    assert {name: entry.present for name, entry in site.scored(2).items()} == {
        "share/real.flac": True,
        "beside.wav": True,
    }
    site.reload()
    assert not site.scored(3)["share/real.flac"].present
    assert not site.findings()
