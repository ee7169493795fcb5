"""Chooses where scoring runs."""

from hearsay_engine.workers.jobs import Scorer, Setup


def open_scorer(setup: Setup, processes: int) -> Scorer:
    if setup.config.cluster:
        from hearsay_engine.workers.cluster import Cluster

        return Cluster(setup)
    from hearsay_engine.workers.pool import Pool

    return Pool(setup, processes)
