"""How files really arrive, against the real daemon."""

import json
import os
import shutil
import signal
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from hearsay_engine import load_config
from hearsay_engine.report import Report
from hearsay_engine.service.watcher import Watcher
from hearsay_engine.store.report_files import without_workings
from tests.daemons import until
from tests.sounds import REAL_FILE, SYNTHETIC_FILE, distinct, real_speech, save, silence

WITHOUT_ROOTS_POWERS = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)


def test_dropped_files_get_verdicts_and_are_left_as_they_were(running):
    for file in (REAL_FILE, SYNTHETIC_FILE):
        shutil.copy2(file, running.inbox)
    save(running.inbox / "silence.wav", silence(3))
    (running.inbox / "notes.wav").write_text("not audio")
    before = {file: (file.stat().st_ctime_ns, file.read_bytes()) for file in running.inbox.iterdir()}
    assert {name: entry.verdict for name, entry in running.scored(4).items()} == {
        "real.flac": "real",
        "synthetic.flac": "synthetic",
        "silence.wav": "gated",
        "notes.wav": "failed",
    }
    time.sleep(2.5)  # Two scans, and every event that our own reading raised.
    assert running.sql("SELECT count(*), max(job_id) FROM runs") == [(4, 4)]
    assert before == {file: (file.stat().st_ctime_ns, file.read_bytes()) for file in running.inbox.iterdir()}
    explanations = [json.loads(file.read_text()) for file in sorted((running.state / "reports").iterdir())]
    assert explanations == list(map(without_workings, running.listed()))
    assert [Report.from_json(json.dumps(each)).verdict for each in explanations] == [
        each["verdict"] for each in explanations
    ]


def test_slow_writers_get_one_verdict_for_the_whole_file(site):
    site.configure(watch={"settle_s": 1, "quiet_s": 3})
    site.start()
    data = save(site.root / "whole.wav", real_speech(5)).read_bytes()
    with (site.inbox / "held.wav").open("wb", buffering=0) as held:
        held.write(data[:50_000])
        for index, start in enumerate(range(0, len(data), 40_000)):
            with (site.inbox / "reopened.wav").open("ab") as reopened:
                reopened.write(data[start : start + 40_000])
            time.sleep(1.3 if index else 0.1)
        held.write(data[50_000:])
    assert [entry.duration_s for entry in site.scored(2).values()] == [5, 5]
    assert (len(site.rows()), site.sql("SELECT count(*) FROM runs")) == (2, [(1,)])


def test_a_writer_that_began_before_the_daemon_is_waited_for(site):
    if not os.major(site.inbox.stat().st_dev):
        pytest.skip("only a file system on a disk reports its writers")
    data = save(site.root / "whole.wav", real_speech(5)).read_bytes()
    with (site.inbox / "held.wav").open("wb", buffering=0) as held:
        held.write(data[:50_000])
        site.start()
        time.sleep(2.5)
        held.write(data[50_000:])
    assert site.scored(1)["held.wav"].duration_s == 5
    assert len(site.runs("held.wav")) == 1


def test_a_changed_file_supersedes_its_verdict_and_its_review(running):
    file = Path(shutil.copy(REAL_FILE, running.inbox / "call"))
    running.scored(1)
    running.mark("call", "real", "heard it")
    file.chmod(0o640)
    time.sleep(2.5)
    assert (running.scored(1)["call"].mark, len(running.runs("call"))) == ("real", 1)
    shutil.copy(SYNTHETIC_FILE, file)
    until(lambda: running.entries()["call"].verdict == "synthetic")
    assert running.entries()["call"].mark == ""
    assert [run.report.verdict for run in running.runs("call")] == ["synthetic", "real"]
    running.scored(2)
    assert [(report["present"], report["review"]) for report in running.listed()] == [
        (False, "real"),
        (True, None),
    ]
    assert len(list((running.state / "reports").iterdir())) == 2


def test_moves_uploads_clutter_links_and_pipes(site):
    site.configure(watch={"scan_s": 1000}, state_dir="inbox/state")
    site.state = site.inbox / "state"
    site.start()
    root, inbox = site.root, site.inbox
    uploads = ["a.wav.part", "b.wav.filepart", "c.TMP", "d.wav.crdownload", ".e.wav.Xy12Zq"]
    clutter = ["._a.wav", ".DS_Store", "deep/Thumbs.db", "deep/@eaDir/a.wav/thumb.wav"]
    for number, name in enumerate(uploads + clutter):
        distinct(inbox / name, number)
    (inbox / "link.wav").symlink_to(distinct(root / "outside/secret.wav", 20))
    (inbox / "folder-link").symlink_to(root / "outside")
    (inbox / "device.wav").symlink_to("/dev/zero")
    os.mkfifo(inbox / "pipe.wav")
    distinct(root / "moved.wav", 21).rename(inbox / "moved.wav")
    distinct(root / "tree/sub/leaf.wav", 22)
    (root / "tree").rename(inbox / "tree")
    assert set(site.scored(2)) == {"moved.wav", "tree/sub/leaf.wav"}
    for number, name in enumerate(uploads):
        (inbox / name).rename(inbox / f"final{number}.wav")
    distinct(inbox / "tree/sub/later.wav", 23)
    assert len(site.scored(8)) == 8
    assert len(site.log.splitlines()) == 9


def test_the_scan_finds_what_no_event_announced(running):
    """A write through a link outside the inbox is as silent as a write on a network share."""
    outside = distinct(running.root / "outside.wav", 0)
    os.link(outside, running.inbox / "shared.wav")
    running.scored(1)
    outside.write_bytes(SYNTHETIC_FILE.read_bytes())
    until(lambda: running.entries()["shared.wav"].verdict == "synthetic")


def test_nothing_is_lost_when_the_event_queue_overflows(running):
    running.process.send_signal(signal.SIGSTOP)
    for _ in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) // 2 + 100):
        (running.inbox / "noise.tmp").open("w").close()
    distinct(running.inbox / "unannounced.wav", 0)
    running.process.send_signal(signal.SIGCONT)
    assert set(running.scored(1)) == {"unannounced.wav"}


def test_a_file_that_cannot_be_opened_waits_with_the_cause(site):
    distinct(site.inbox / "locked.wav", 0).chmod(0)
    site.start(through=WITHOUT_ROOTS_POWERS)
    until(lambda: any("Permission denied" in (e.waiting or "") for e in site.entries().values()))
    time.sleep(1)
    assert site.log.count("Permission denied") == 1
    (site.inbox / "locked.wav").chmod(0o600)
    assert site.scored(1)["locked.wav"].verdict != "failed"


def test_a_file_that_vanishes_unscored_is_reported_and_scored_if_it_returns(site):
    distinct(site.inbox / "share/a.wav", 0).chmod(0)
    site.start(through=WITHOUT_ROOTS_POWERS)
    until(site.entries)
    (site.inbox / "share").rename(site.root / "away")
    assert site.scored(1)["share/a.wav"].verdict == "failed"
    assert "gone" in site.report("a.wav").summary
    (site.root / "away/a.wav").chmod(0o600)
    (site.root / "away").rename(site.inbox / "share")
    until(lambda: site.entries()["share/a.wav"].verdict != "failed")


def test_watching_resumes_when_an_inbox_comes_back(site):
    site.configure(inboxes=["inbox", "second"])
    (site.root / "second").mkdir()
    site.start()
    site.inbox.rmdir()
    assert "Cannot watch" in until(lambda: site.health.problems)[0]
    distinct(site.root / "second/b.wav", 1)
    site.scored(1)
    distinct(site.inbox / "a.wav", 0)
    assert set(site.scored(2)) == {"a.wav", "b.wav"}
    until(lambda: not site.health.problems)


def test_events_resume_when_watchdogs_thread_dies(tmp_path):
    arrivals = []
    rules = load_config().watch.model_copy(update={"scan_s": 1e6})
    receiver = SimpleNamespace(arrived=arrivals.append, ended=lambda _: None)
    watcher = Watcher(str(tmp_path), rules, {}, receiver, receiver, {}, lambda *_: None)
    watcher.start()
    first = until(lambda: watcher.events.observer)
    for emitter in first.emitters:
        emitter.stop()
    until(lambda: watcher.events.observer not in (first, None))
    time.sleep(0.3)  # Past the scan that follows, so that only an event can tell.
    distinct(tmp_path / "a.wav", 0)
    assert until(lambda: arrivals)[0].name == "a.wav"
    watcher.stop()
    until(lambda: watcher not in threading.enumerate())


def test_a_restart_scores_what_came_meanwhile_and_reads_nothing_again(running):
    distinct(running.inbox / "old.wav", 0)
    running.scored(1)
    running.stop()
    distinct(running.inbox / "new.wav", 1)
    running.start()
    running.scored(2)
    time.sleep(1.5)
    assert running.sql("SELECT seq FROM sqlite_sequence WHERE name = 'jobs'") == [(2,)]


def test_any_name_is_scored_and_stays_text(running):
    names = [
        "a b [bold]x.wav",
        "[un",
        "two\nlines",
        "\x1b[31mred",
        "-rf",
        "=1+1",
        "声🎙.wav",
        "'; DROP TABLE files",
    ]
    names += [os.fsdecode(b"\xff\xfe.wav"), "x" * 255, ".hidden.wav"]
    for number, name in enumerate(names):
        distinct(running.inbox / name, number)
    entries = running.scored(len(names))
    assert {os.path.basename(entry.path) for entry in entries.values()} == set(names)
    assert "failed" not in {entry.verdict for entry in entries.values()}
    assert {os.path.basename(report["path"]) for report in running.listed()} == set(names)
    outputs = [running.run("list", "--format", kind).stdout for kind in ("table", "tsv", "csv")]
    for text in (running.log, *outputs):
        assert len(text.splitlines()) == len(names) + 1
        assert "\x1b" not in text
    assert "\n'=1+1\t" in outputs[1]
    assert "\n'-rf\t" in outputs[1]


def test_the_same_bytes_get_their_own_row_but_one_scoring(running):
    for name in "abc":
        shutil.copy(SYNTHETIC_FILE, running.inbox / name)
    entries = running.scored(3)
    (original,) = (name for name, entry in entries.items() if not entry.duplicate_of)
    for name in set("abc") - {original}:
        assert (entries[name].duplicate_of, entries[name].score) == (original, entries[original].score)
        assert running.report(name).path == str(running.inbox / name)
        assert "not scored again" in running.report(name).routing_log[0]


@pytest.mark.parametrize("workers", [1, 2])
def test_short_files_do_not_wait_behind_long_ones(site, workers):
    site.configure(workers=workers, watch={"long_s": 30})
    site.start()
    for number in range(2):
        save(site.inbox / f"long{number}.wav", real_speech(600 + number))
    until(lambda: any(site.health.running.values()))
    distinct(site.inbox / "short.wav", 0)
    assert until(lambda: [name for name, entry in site.entries().items() if entry.verdict]) == ["short.wav"]
