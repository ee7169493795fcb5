"""A real Dask scheduler and workers, on loopback."""

import json
import os
import signal
import subprocess
from contextlib import closing

import pytest
from distributed import LocalCluster

from hearsay_engine import load_config
from hearsay_engine.workers.cluster import Cluster
from hearsay_engine.workers.jobs import Setup
from tests.daemons import HEARSAY, hearsay, until
from tests.sounds import distinct

ON_LOOPBACK = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def cluster(apart_from_the_user):
    with LocalCluster(n_workers=2, **ON_LOOPBACK) as made:
        yield made


def test_the_same_reports_come_back_even_when_a_worker_is_killed(cluster, tmp_path):
    for number in range(40):
        distinct(tmp_path / f"{number}.wav", 1000 * number)
    (tmp_path / "notes.wav").write_text("not audio")
    command = ["score", ".", "--format", "json"]
    remote = subprocess.Popen(
        [*HEARSAY, *command, "--cluster", cluster.scheduler_address],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        text=True,
    )
    with remote.stdout:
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
    assert [site.report(file.name) for file in files] == [engine.score(file) for file in files]


def test_a_cluster_with_no_workers_says_so_and_scores_once_one_joins(tmp_path):
    file = distinct(tmp_path / "a.wav", 0)
    with LocalCluster(n_workers=0, **ON_LOOPBACK) as empty:
        address = empty.scheduler_address
        command = [*HEARSAY, "score", file, "--format", "json", "--cluster", address]
        with (
            closing(Cluster(Setup.load(load_config(cluster=address)))) as scorer,
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as score,
        ):
            try:
                scorer.start()
                assert "no workers" in scorer.problem
                assert f"{address} has no workers" in score.stderr.readline()
            finally:
                empty.scale(1)
            assert json.loads(score.stdout.read())["verdict"] != "failed"
            until(lambda: scorer.problem is None)
