"""The daemon says when it cannot work, outlives what it can, and refuses what would harm."""

import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from hearsay_engine import load_config
from tests.daemons import until
from tests.sounds import distinct, real_speech, save


def test_a_missing_inbox_is_waited_for_and_only_the_default_is_made(site):
    site.inbox.rmdir()
    assert "No such file" in site.findings()["inbox"]
    site.start()
    assert "Waiting for it" in site.findings()["daemon"]
    assert not site.inbox.exists()
    distinct(site.inbox / "a.wav", 0)
    site.scored(1)
    site.stop()
    site.config.write_text("state_dir: state")
    (site.root / "here").mkdir()
    site.start(through=["env", "-C", site.root / "here"], env={"PYTHONPATH": os.getcwd()})
    assert (site.health.inboxes, site.health.problems) == ([f"{site.root}/here/inbox"], [])


def test_writing_into_the_inbox_itself_is_refused(site):
    (site.root / "link").symlink_to("inbox")
    site.configure(state_dir="link")
    assert "`state_dir` makes Hearsay write to the inbox" in site.run("daemon", expect=2).stderr
    site.configure()
    site.triage(actions={"keep": {"verdicts": ["real"], "copy_to": "../link"}})
    assert "`copy_to` of the action keep" in site.run("daemon", expect=2).stderr
    assert not os.listdir(site.inbox)


def test_ignored_names_are_added_to_the_shipped_ones(site):
    site.configure(watch={"ignore": ["*.json", "!*.tmp", "!important"]})
    patterns = set(load_config(site.config).watch.ignore)
    assert patterns == set(load_config().watch.ignore) - {"*.tmp"} | {"*.json", "!important"}


def test_reloads_keep_the_daemon_and_its_wait_for_an_open_file(running):
    data, good = save(running.root / "whole.wav", real_speech(3)).read_bytes(), running.config.read_text()
    # The writer is out of sight of a lease, as one on a share or of another user is.
    with (running.inbox / "held.wav").open("wb", buffering=0) as held:
        held.write(data[:50_000])
        for text in ("inboxes: [~nobody_here/in]", "watch: {ignore: [2026-02-30]}", "state_dir: inbox", good):
            running.config.write_text(text)
            running.reload()
        time.sleep(2.5)
        assert not running.rows()
        held.write(data[50_000:])
    assert running.log.count("reload refused") == 3
    assert (running.scored(1)["held.wav"].duration_s, len(running.rows())) == (3, 1)


def test_a_lost_store_is_reported_and_a_backup_is_taken_up(site):
    site.tickets_on()
    site.start()
    file, backup = site.state / "hearsay.db", site.root / "backup.db"
    distinct(site.inbox / "0.wav", 0)
    site.scored(1)
    assert len(site.tickets) == 1
    with closing(sqlite3.connect(file)) as live, closing(sqlite3.connect(backup)) as copy:
        live.backup(copy)

    def corrupt():
        with file.open("r+b") as opened:
            opened.write(b"\xff" * 50_000)

    for harm in (file.unlink, lambda: file.write_bytes(b""), corrupt, lambda: shutil.rmtree(site.state)):
        site.scored(1)
        harm()
        until(lambda: site.health and "Put a backup in its place" in "".join(site.health.problems))
        assert site.findings().keys() >= {"state", "daemon"}
        shutil.copy(backup, file)
        until(lambda: not site.health.problems)

    distinct(site.inbox / "1.wav", 1)
    for put_back in (shutil.copy, shutil.move):  # Over the file that is open, and in its place.
        site.scored(2)
        taken_up = site.log.count("took up")
        put_back(backup, file)
        until(lambda taken_up=taken_up: site.log.count("took up") > taken_up)
    assert set(site.scored(2)) == {"0.wav", "1.wav"}
    assert len(os.listdir(site.state / "reports")) == 2
    assert sum("0.wav" in ticket for ticket in site.tickets) == 1
    assert not site.findings()
    assert "Traceback" not in site.log

    site.stop()
    file.unlink()
    site.start()
    site.scored(2)
    assert [len(os.listdir(folder)) for folder in site.state.glob("reports*")] == [2, 2]


NO_WATCHES = ["unshare", "-Ur", "sh", "-c", 'echo 0 > /proc/sys/user/max_inotify_watches && exec "$@"', "sh"]


@pytest.mark.skipif(
    subprocess.run([*NO_WATCHES, "true"], capture_output=True, check=False).returncode,
    reason="needs a user namespace, which has a limit of its own",
)
def test_running_out_of_inotify_watches_is_said_and_loses_nothing(site):
    site.start(through=NO_WATCHES)
    assert "fs.inotify.max_user_watches" in site.findings()["daemon"]
    distinct(site.inbox / "a.wav", 0)
    site.scored(1)
