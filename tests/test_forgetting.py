"""Erasure, retention, kept audio and the audit trail."""

import json
import os
import shutil
import time
from dataclasses import replace

import pytest

from hearsay_engine.store import audit
from hearsay_engine.store.records import Query
from hearsay_engine.store.store import Store
from hearsay_tui.case import Case
from tests.daemons import hearsay, until
from tests.rows import add
from tests.sounds import REAL_FILE, SYNTHETIC_FILE, distinct

DAY_S = 86_400


def everything_in(folder):
    files = [file for file in folder.rglob("*") if file.is_file()]
    return b"".join(bytes(file.relative_to(folder)) + file.read_bytes() for file in files).lower()


def faults(store):
    return [*audit.breaks(store.audit.links()), *store.audit.disagreements()]


def test_nothing_is_left_of_a_forgotten_recording(site):
    site.configure(keep_audio=True)
    site.tickets_on()
    site.state.mkdir()
    site.log_file = site.state / "daemon.log"  # As for a daemon that the dashboard started.
    site.start()
    (site.inbox / "box").mkdir()
    file = site.inbox / "box/firstname.flac"
    shutil.copy(SYNTHETIC_FILE, file)
    (site.inbox / "box/firstname.json").write_text('{"caller": "Quentin Private"}')
    shutil.copy(REAL_FILE, site.inbox / "other.flac")
    site.scored(2)
    assert len(site.tickets) == 2
    file = file.rename(site.inbox / "box/secondname.flac")
    until(lambda: "box/secondname.flac" in site.entries())
    shutil.copy(SYNTHETIC_FILE, site.inbox / "thirdname.flac")
    site.scored(3)
    site.mark("thirdname.flac", "synthetic", "confidential remark")
    sha256, tickets = site.report("thirdname.flac").sha256, site.tickets
    traces = [b"firstname", b"secondname", b"thirdname", b"quentin", b"confidential", sha256[:12].encode()]
    traces.append(SYNTHETIC_FILE.read_bytes()[50_000:50_040].lower())
    assert all(trace in everything_in(site.state) for trace in traces)

    assert "Nothing was erased" in site.run("forget", file, input="n\n", expect=1).stderr
    assert "Forgot 1 recording, seen as 2 files" in site.run("forget", file, input="y\n").stdout
    assert file.read_bytes() == SYNTHETIC_FILE.read_bytes()
    site.stop()
    (site.inbox / "box").rename(site.inbox / "moved")
    (site.inbox / "thirdname.flac").chmod(0o600)
    site.start()
    distinct(site.inbox / "after.wav", 0)
    assert set(site.scored(2)) == {"other.flac", "after.wav"}
    assert len(site.tickets) == len(tickets) + 1
    assert [trace for trace in traces if trace in everything_in(site.state)] == []
    assert "scored other.flac" in site.log
    with site.store() as store:
        assert not faults(store)

    shutil.copy(SYNTHETIC_FILE, site.inbox / "sent again.flac")
    assert site.scored(3)["sent again.flac"].mark == ""
    (site.inbox / "sent again.flac").unlink()
    until(lambda: not site.entries()["sent again.flac"].present)
    with site.store() as store:
        case = Case.load(store, store.find("sent again.flac"))
    assert os.listdir(site.state / "audio").count(os.path.basename(case.playable.path)) == 1
    assert site.run("rescore", "sent again.flac").returncode == 0
    assert site.report("other.flac").sha256 not in "".join(os.listdir(site.state / "audio"))


def test_forget_leaves_no_trace_in_a_store_whose_pages_have_been_shuffled(tmp_path):
    for number in range(300):
        name = f"{number * 7919 % 300}-{'secret' if number % 3 else 'public'}-{'x' * 150}.wav"
        add(tmp_path, name, "real" if number % 3 else "gated", 0.1, {"caller": name.upper()})
    assert "but not both" in hearsay("forget", "--state", tmp_path, "--yes", expect=2).stderr
    assert (
        "Give --yes" in hearsay("forget", "--state", tmp_path, "--verdict", "real", input="", expect=2).stderr
    )
    done = hearsay("forget", "--state", tmp_path, "--verdict", "real", "--yes", "--format", "json")
    assert json.loads(done.stdout) == {"recordings": 200, "files": 200}
    assert b"secret" not in everything_in(tmp_path)
    with Store(tmp_path) as store:
        assert +store.counts() == {"all": 100, "gated": 100}
        assert store.db.value("SELECT count(DISTINCT id >> 20) FROM report_parts") == 100


def test_retention_goes_by_age_verdict_and_mark(site):
    rows = {
        "old real": ("real", 31, ""),
        "old real, confirmed": ("real", 31, "real"),
        "very old flag": ("synthetic", 400, ""),
        "young real": ("real", 29, ""),
        "old real, found synthetic": ("real", 31, "synthetic"),
        "very old real, in doubt": ("real", 400, "unsure"),
        "old flag": ("synthetic", 31, ""),
        "very old failure": ("failed", 400, ""),
        "old real with a ticket owed": ("real", 31, ""),
    }
    for name, (verdict, days, mark) in rows.items():
        add(site.state, name, verdict, 0.1, arrived=time.time() - days * DAY_S)
        site.mark(name, mark)
    site.sql("INSERT INTO actions (sighting_id, run_id, name) VALUES (9, 9, 'in other rules')")
    site.start()
    assert len(site.scored(1)) == 9
    site.configure(retention_days={"real": 30, "synthetic": 365})
    site.reload()
    until(lambda: "forgot 3 recordings" in site.log)
    assert set(site.entries()) == set(list(rows)[3:])
    assert len(os.listdir(site.state / "reports")) == 6


@pytest.fixture
def trail(tmp_path):
    for name in "abc":
        add(tmp_path, name, "synthetic", 0.9)
    with Store(tmp_path) as store:
        first, second, _ = store.entries(store.ids(Query()))
        store.reviews.add([first, second], "real", "=heard")
        store.db.insert("actions", sighting_id=first.id, run_id=first.run_id, name="ticket")
        store.actions.end(store.actions.of(first.id)[0], "done", "")
        store.erasure.forget([second.recording_id])
        assert not faults(store)
        yield store


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE reviews SET note = 'never said' WHERE note NOT NULL",
        "UPDATE reviews SET author = 'someone else'",
        "UPDATE reviews SET recording_id = 3",
        "DELETE FROM reviews WHERE kind = 'note'",
        "INSERT INTO reviews (recording_id, kind, note, author, at) VALUES (3, 'note', 'planted', 'x', 0)",
        "UPDATE report_parts SET part = (SELECT part FROM report_parts WHERE id = 3<<20) WHERE id = 1<<20",
        "UPDATE report_parts SET part = x'00' WHERE id = 1 << 20",
        "DELETE FROM report_parts",
        "UPDATE sightings SET verdict = 'real' WHERE id = 3",
        "UPDATE sightings SET mark = 'real' WHERE id = 3",
        "UPDATE actions SET status = 'failed'",
        "UPDATE audit SET at = at - 60 WHERE id = 3",
        "UPDATE audit SET subject = NULL, salt = NULL WHERE id = 3",
        "UPDATE erasures SET entries = '[2, 3, 6, 7]'",
        "DELETE FROM audit WHERE id = 2",
        "DELETE FROM audit WHERE id = 9",
    ],
)
def test_any_edit_shows_in_the_trail(trail, edit):
    assert trail.db.run(edit).rowcount
    assert faults(trail)


def test_an_export_can_be_checked_without_the_store(trail, tmp_path):
    export = tmp_path / "trail.jsonl"
    export.write_text(hearsay("audit", "--state", tmp_path, "--format", "json").stdout)
    links = [audit.Link(**json.loads(line)) for line in export.read_text().splitlines()]
    assert [link.kind for link in links] == [*["run"] * 3, *["review"] * 4, "action", "erasure"]
    assert [link.number for link in links if not link.details] == links[-1].details["entries"] == [2, 6, 7]
    assert list(audit.breaks([replace(links[0], details=links[0].details | {"verdict": "real"}), *links[1:]]))
    assert links[-1].hash in hearsay("audit", export, "--head", links[3].hash).stdout
    export.write_text("".join(export.read_text().splitlines(keepends=True)[:1]))
    assert "cut short" in hearsay("audit", export, "--head", links[3].hash, expect=1).stdout
    table = hearsay("audit", "--state", tmp_path).stdout
    assert (table.count("(erased)"), table.count("note: =heard")) == (3, 1)
