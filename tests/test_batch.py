"""Scoring a list of files once, and the retry policy that it shares with the daemon."""

import json
import os
import subprocess

from hearsay_engine import load_config
from hearsay_engine.errors import ServiceError, TooLongError, WorkerLostError
from hearsay_engine.workers.retry import GiveUp, Later, after_error
from tests.daemons import HEARSAY
from tests.sounds import distinct

WITHOUT_ROOTS_POWERS = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)


def test_what_cannot_be_read_in_a_folder_is_named_and_the_rest_is_scored(tmp_path):
    (tmp_path / "closed").mkdir(0)
    (tmp_path / "loop.wav").symlink_to("loop.wav")
    (tmp_path / "link.wav").symlink_to("closed/behind.wav")
    distinct(tmp_path / "open.wav", 0)
    command = [*WITHOUT_ROOTS_POWERS, *HEARSAY, "score", tmp_path, "--format", "json", "--workers", "1"]
    done = subprocess.run(command, capture_output=True, text=True)
    reports = {os.path.basename(r["path"]): r for r in map(json.loads, done.stdout.splitlines())}
    assert done.returncode == 1, done.stderr
    assert reports.pop("open.wav")["verdict"] != "failed"
    assert {name: r["verdict"] for name, r in reports.items()} == dict.fromkeys(
        ["closed", "link.wav", "loop.wav"], "failed"
    )
    assert reports["closed"]["routing_log"] == ["The folder cannot be read: Permission denied."]


def test_only_a_lost_worker_uses_up_a_files_attempts():
    config = load_config()
    last, lost = config.limits.attempts - 1, WorkerLostError("it crashed.")
    assert after_error(lost, last - 1, config) == Later(0, "Trying again: it crashed.", crashed=True)
    assert after_error(lost, last, config) == GiveUp("Scoring was tried 3 times and given up: it crashed.")
    assert after_error(TooLongError(), last, config) == Later(0, long=True)
    assert after_error(ServiceError("No."), last, config) == Later(config.watch.retry_s, "No.", trouble=True)
