"""Kills, crashes, hangs and full disks. KILLS and BURST_FILES in the environment scale the first up."""

import os
import random
import resource
import signal
import sqlite3
import time
from contextlib import closing, suppress

import psutil
import pytest

from hearsay_engine.store import database
from tests.daemons import alive, until
from tests.sounds import distinct, real_speech, save

KILLS, BURST_FILES = int(os.environ.get("KILLS", 4)), int(os.environ.get("BURST_FILES", 96))


def test_kill_9_at_any_moment_loses_and_doubles_nothing(site):
    chance, written, scored_at_kill = random.Random(0), 0, []

    def scored():
        return site.sql("SELECT count(*) FROM runs")[0][0]

    for kill in range(KILLS):
        # Each life gets its own share of the burst, and dies as it starts or while it scores that share.
        share = range(written, written := (kill + 1) * BURST_FILES // KILLS)
        site.start(wait=kill % 4 != 3)
        for number in share:
            distinct(site.inbox / f"{number % 7}" / f"{number}.wav", number, length_s=1.2)
        if kill % 4 == 3:
            time.sleep(chance.uniform(0, 1))
        else:
            least = share.start + chance.randint(1, len(share) // 3)
            until(lambda least=least: scored() >= least)
        if kill % 2:
            site.kill()
        else:  # The daemon alone; its workers must go by themselves.
            orphans = site.workers
            site.process.kill()
            site.process.wait()
            until(lambda orphans=orphans: not any(alive(orphan.pid) for orphan in orphans))
        scored_at_kill.append(scored())
        assert 0 < scored_at_kill[-1] < written, "the kill must land inside the burst"
    assert len(set(scored_at_kill)) > KILLS // 2, "work must go on between the kills"
    site.start()
    entries = site.scored(BURST_FILES, 90 + BURST_FILES)
    assert "failed" not in {entry.verdict for entry in entries.values()}
    assert site.sql("SELECT count(*), count(DISTINCT recording_id) FROM runs") == [(BURST_FILES,) * 2]
    assert len(site.listed()) == len(os.listdir(site.state / "reports")) == BURST_FILES
    assert site.sql("PRAGMA integrity_check") == [("ok",)]
    assert not site.sql("PRAGMA foreign_key_check")


@pytest.mark.parametrize(("blow", "cause"), [(signal.SIGSEGV, "crashed"), (signal.SIGSTOP, "hung")])
def test_a_file_that_always_fells_its_worker_fails_alone(site, blow, cause):
    site.configure(limits={"stall_s": 6, "attempts": 2})
    site.start()
    poison = save(site.inbox / "poison.wav", real_speech(50))
    distinct(site.inbox / "fine.wav", 0)

    def strike():
        for worker in site.workers:
            with suppress(psutil.Error):
                if str(poison) in {file.path for file in worker.open_files()}:
                    worker.send_signal(blow)
        return getattr(site.entries().get("poison.wav"), "verdict", None)

    assert until(strike) == "failed"
    assert f"tried 2 times and given up: the scoring process {cause}" in site.report("poison.wav").summary
    site.stop()
    site.start()
    distinct(site.inbox / "after.wav", 1)
    entries = site.scored(3)
    assert [name for name, entry in entries.items() if entry.verdict == "failed"] == ["poison.wav"]
    assert len(site.runs("poison.wav")) == 1


def test_a_worker_past_its_memory_limit_fails_its_file(site):
    site.configure(limits={"worker_gigabytes": 0.05})
    done = site.run("score", save(site.root / "a.wav", real_speech(60)), "--format", "json", expect=1)
    assert "given up" in done.stdout


def test_a_second_daemon_is_refused(running):
    done = running.run("daemon", expect=3)
    assert f"Another daemon (pid {running.process.pid})" in done.stderr


def test_work_resumes_when_a_locked_store_is_released(running):
    with closing(sqlite3.connect(running.state / database.FILE_NAME)) as other:
        other.execute("BEGIN EXCLUSIVE")
        distinct(running.inbox / "a.wav", 0)
        assert "database is locked" in until(lambda: running.health.problems)[0]
    running.scored(1)
    until(lambda: not running.health.problems)


def test_work_resumes_when_the_disk_has_room_again(running):
    """A limit on file size makes the kernel refuse the daemon's writes, as a full disk does."""
    unlimited = resource.RLIM_INFINITY
    resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (17_000, unlimited))
    for number in range(3):
        distinct(running.inbox / f"{number}.wav", number)
    assert "Cannot write" in until(lambda: running.health.problems)[0]
    resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    assert len(running.scored(3)) == len(running.sql("SELECT id FROM runs")) == 3


def test_an_operators_rerun_goes_ahead_of_the_backlog(running):
    distinct(running.inbox / "first.wav", 0)
    first = running.scored(1)["first.wav"]
    for number in range(1, 200):
        distinct(running.inbox / f"{number}.wav", number, length_s=7)
    until(lambda: len(running.entries()) == 200)
    with running.store() as store:
        store.jobs.request([first.id], ["enf"])
    until(lambda: len(running.runs("first.wav")) == 2)
    assert running.sql("SELECT count(*) FROM jobs")[0][0] > 50
