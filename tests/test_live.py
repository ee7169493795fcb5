"""Calls that the real daemon follows while they are written."""

import json
from dataclasses import replace

import pytest

from hearsay_engine.store import audit
from tests.callers import Caller
from tests.daemons import until
from tests.sounds import SYNTHETIC, silence

PACE = 2


def telling(site, name, **rule):
    script = 'IFS= read -r report; printf "%s\\n" "$report" >> "$0"'
    return {"verdicts": ["synthetic"], "command": ["sh", "-c", script, str(site.root / name)], **rule}


def told(site, name):
    assert site.tickets == []  # It waits until no action is owed.
    file = site.root / name
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def shown(site, name, **wanted):
    def found():
        entry = site.entries().get(name)
        return entry and all(getattr(entry, key) == value for key, value in wanted.items()) and entry

    return until(found)


@pytest.fixture
def alerting(site):
    site.configure(metadata={"names": ["{caller}.wav"]})
    site.triage(
        actions={"alert": telling(site, "alerts", provisional=True), "ticket": telling(site, "after")}
    )
    site.start()
    return site


def test_a_call_is_flagged_once_while_it_runs_through_a_kill_and_a_move(alerting, engine):
    site = alerting
    with Caller(site.inbox / "0201.wav", SYNTHETIC, PACE):
        first = shown(site, "0201.wav", verdict="synthetic", provisional=True)
        (alert,) = told(site, "alerts")
        assert (alert["provisional"], alert["flagged"], alert["metadata"]) == (True, True, {"caller": "0201"})
        assert told(site, "after") == []
        site.mark("0201.wav", "synthetic", "He asks for a transfer")
        site.kill()
        (site.inbox / "0201.wav").rename(file := site.inbox / "0202.wav")
        site.start()
        moved = shown(site, "0202.wav", provisional=True)
        assert moved.duration_s >= first.duration_s
        with site.store() as store:
            assert store.jobs.request([moved.id], None) == []
            assert not [*store.audit.disagreements()]
    (last,) = site.scored(1).values()
    assert (last.id, last.verdict, last.mark, last.notes) == (first.id, "synthetic", "synthetic", 1)
    assert len(site.rows()) == 1
    assert replace(site.report("0202.wav"), metadata={}) == engine.score(file)
    assert len(told(site, "alerts")) == 1
    assert [report["provisional"] for report in told(site, "after")] == [False]
    with site.store() as store:
        assert [run.report.provisional for run in store.history(last)] == [False, True]
        assert not [*audit.breaks(store.audit.links()), *store.audit.disagreements()]
        assert not store.db.rows("SELECT 1 FROM live") + store.db.rows("PRAGMA foreign_key_check")
        (log := site.state / "daemon.log").write_text(site.log)
        assert "flagged 0201.wav" in log.read_text()
        store.erasure.forget([last.recording_id])
        assert ".wav" not in log.read_text()


def test_a_flag_outlasts_a_file_that_goes_and_a_forgotten_call_stays_forgotten(alerting):
    site = alerting
    with Caller(site.inbox / "secret.wav", silence(1), PACE) as quiet:
        with Caller(file := site.inbox / "gone.wav", SYNTHETIC, PACE):
            shown(site, "secret.wav", verdict="gated", provisional=True)
            site.run("forget", "secret.wav", "--yes")
            forgotten_s = quiet.written_s
            shown(site, "gone.wav", verdict="synthetic")
            file.unlink()
        last = shown(site, "gone.wav", settled=True)
        until(lambda: quiet.written_s > forgotten_s + 12)
        assert list(site.entries()) == ["gone.wav"]
        assert b"secret" not in (site.state / "hearsay.db").read_bytes()
    assert (last.verdict, last.present) == ("synthetic", False)
    assert "The rest was not heard" in site.report("gone.wav").summary
    assert (len(told(site, "alerts")), len(told(site, "after"))) == (1, 1)


def test_a_copy_gets_one_verdict_and_a_call_past_capacity_is_named_and_not_lost(site):
    site.configure(live={"max_calls": 2})
    site.start()
    with Caller(site.inbox / "copy.wav", silence(1), 12), Caller(site.inbox / "a.wav", silence(1), PACE):
        shown(site, "a.wav", provisional=True)
        with Caller(site.inbox / "b.wav", silence(1)), Caller(site.inbox / "c.wav", silence(1)):
            until(lambda: any("past capacity" in problem for problem in site.health.problems))
            assert site.health.live == 2
            assert "copy.wav" not in site.entries()
    assert {entry.verdict for entry in site.scored(4).values()} == {"gated"}
    assert len(site.rows()) == 4
    until(lambda: not site.health.problems)
