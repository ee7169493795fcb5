"""Rows with fixed content, put in the store the way that the daemon does it."""

import hashlib
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import patch

from hearsay_engine.report import DetectorResult, Expected, Generator, Report, Segment, Speaker, Stretch, Turn
from hearsay_engine.store.jobs import Result
from hearsay_engine.store.records import File, Found, Maker
from hearsay_engine.store.store import Store

CONVERSATION = {
    "speakers": [
        Speaker(1, 0, 5, "unscored", None, "greeting", own=True),
        Speaker(2, 0, 15, "real", 0.1, party="agent"),
        Speaker(3, 1, 10, "synthetic", 0.97, "Mallory", 2.5, party="caller"),
    ],
    "turns": [Turn(0, 5, 0, 1), Turn(5, 20, 0, 2), Turn(30, 40, 1, 3)],
    "segments": [Segment(5, 20, 0, 0.1, 2), Segment(30, 40, 1, 0.97, 3)],
    "stretches": [Stretch(30, 40, 1, 3, 0.97)],
    "conditions": ["noisy"],
    "expected": Expected(0.7, 0.012),
    "generator": Generator("Acme", 0.8),
    "log10_lr": 1.88,
}


def add(state, name, verdict, score, metadata=None, arrived=None, file=None, **fields):
    """So that screens do not change with the model or the clock."""
    results = [
        DetectorResult("container", "routing", "ok", 0.5, 'Tagged as written by "[red]x".', {"channels": 2}),
        DetectorResult("ssl_probe", "vote", "ok", score, "The probe's sentence.", {"logit": 2.5}),
    ]
    segments = [Segment(0, 20, 0, 0.1), Segment(30, 40, 1, score)]
    log = ["A step.", f"A sentence on {name}."]
    path = str(file or f"/inbox/{name}")
    sha256 = hashlib.sha256(file.read_bytes() if file else name.encode()).hexdigest()
    report = Report(path, sha256, 60, verdict, score, score > 0.8, "model", results, segments, log)
    report = replace(report, stretches=[Stretch(30, 40, 1, None, score)] if score > 0.5 else [])
    report = replace(report, **fields)
    found = Found(path, name, sha256, metadata={"sidecar": metadata or {}})
    with Store(state, create=True) as store, store.db.transaction():
        maker = Maker("model", "rules", "")
        (row,) = store.sightings.take(File(path, name, "1:1:1", watched=True), [found], maker, None)
        (job,) = store.jobs.due(1, [], long=True, among=f"[{row}]")
        with patch("hearsay_engine.store.runs.time", SimpleNamespace(time=lambda: 1e9)):
            store.jobs.finish(job, Result(report, full=True, reading=""), "rules")
        store.actions.queue(lambda *_: [], 0)
        store.db.update("sightings", row, arrived=arrived or 1e9 + row)
