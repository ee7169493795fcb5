"""A real Dask scheduler and workers, on loopback."""

import json
import os
import signal
import subprocess

import pytest
from distributed import LocalCluster

from tests.daemons import HEARSAY, hearsay
from tests.sounds import distinct


@pytest.fixture(scope="module")
def cluster(apart_from_the_user):
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as made:
        yield made


def test_the_same_reports_come_back_even_when_a_worker_is_killed(cluster, tmp_path):
    for number in range(40):
        distinct(tmp_path / f"{number}.wav", 1000 * number)
    (tmp_path / "notes.txt").write_text("not audio")
    command = ["score", ".", "--format", "json"]
    remote = subprocess.Popen(
        [*HEARSAY, *command, "--cluster", cluster.scheduler_address],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        text=True,
    )
    lines = [remote.stdout.readline() for _ in range(3)]
    assert cluster.scheduler.tasks, "the kill must come while there is work"
    os.kill(next(iter(cluster.workers.values())).pid, signal.SIGKILL)
    lines += remote.stdout.readlines()
    assert remote.wait() == 1
    assert "".join(lines) == hearsay(*command, cwd=tmp_path, expect=1).stdout


def test_the_daemon_sends_its_jobs_to_the_cluster(cluster, site, engine):
    site.configure(cluster=cluster.scheduler_address)
    site.start()
    files = [distinct(site.inbox / f"{number}.wav", number) for number in range(4)]
    site.scored(4)
    assert not site.workers
    assert site.listed("--sort", "name") == [json.loads(engine.score(file).to_json()) for file in files]
