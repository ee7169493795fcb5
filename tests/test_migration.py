"""A store that release 0.1.0 wrote, made by release_store.py, opens whole."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing

import pytest

from hearsay_engine.errors import ServiceError
from hearsay_engine.report import Report
from hearsay_engine.store import audit, migrations
from hearsay_engine.store.records import Query
from hearsay_engine.store.store import Store
from tests.daemons import until
from tests.release_store import ARCHIVE, ROOT
from tests.sounds import SYNTHETIC_FILE, distinct

KILLED_AT_STATEMENT = """
import itertools, os, pathlib, signal, sqlite3, sys
from hearsay_engine.store.store import Store
connect, count = sqlite3.connect, itertools.count()

def fatal(*arguments, **options):
    connection = connect(*arguments, **options)
    connection.execute("PRAGMA cache_size = 1")  # So that half-done work reaches the file.
    connection.set_trace_callback(
        lambda sql: sql.lstrip().startswith(sys.argv[2]) and os.kill(os.getpid(), signal.SIGKILL)
    )
    return connection

sqlite3.connect = fatal
Store(pathlib.Path(sys.argv[1]))
"""


@pytest.fixture
def old(site):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(site.root, filter="data")
    return site


def change(site, script):
    with closing(sqlite3.connect(site.state / "hearsay.db")) as db:
        db.executescript(script)


def contents(site):
    with site.store() as store:
        documents = [store.document(entry) for entry in store.each(store.ids(Query())) if entry.verdict]
        assert not [*audit.breaks(store.audit.links()), *store.audit.disagreements()]
        assert not store.damage()
        assert not store.db.rows("PRAGMA foreign_key_check")
        return documents, [
            site.sql(f"SELECT * FROM {table}") for table in ("runs", "report_parts", "jobs", "actions")
        ]


def cut_to(old, new):
    """`new`, without the fields that were added since `old`, at any depth."""
    if isinstance(old, dict):
        return {key: cut_to(value, new[key]) for key, value in old.items()}
    return [cut_to(*pair) for pair in zip(old, new, strict=True)] if isinstance(old, list) else new


def test_every_report_run_review_and_action_is_carried_over(old):
    with closing(sqlite3.connect(old.state / "hearsay.db")) as db:
        runs = dict(db.execute("SELECT id, report FROM runs"))
    listed = {(report["path"], report["sha256"]): report for report in contents(old)[0]}
    for line in (old.root / "list.jsonl").read_text().splitlines():
        before = json.loads(line)
        assert cut_to(before, listed.pop((before["path"], before["sha256"]))) == before
    (earlier,) = listed.values()
    assert (earlier["path"], earlier["present"]) == (f"{ROOT}/inbox/overwritten", False)
    assert [event["mark"] or event["note"] for event in earlier["reviews"]] == ["real", "of the old content"]

    with old.store() as store:
        for run_id, text in runs.items():
            report = Report.from_json(text)
            report.routing_log[:] = [line for line in report.routing_log if "A duplicate" not in line]
            assert store.runs.get(run_id).report == report
        notes = {name: store.reviews.notes(entry) for name, entry in old.entries().items() if entry.notes}
    thread = ["first note", "second note"]
    assert notes == {"flag.flac": thread, "copy.flac": thread, "archived.wav": ["heard it"]}
    marks = {name: entry.mark for name, entry in old.entries().items() if entry.mark}
    assert marks == {"flag.flac": "synthetic", "copy.flac": "synthetic", "archived.wav": "real"}
    assert [len(old.runs(name)) for name in ("flag.flac", "overwritten", "archived.wav")] == [3, 2, 2]
    assert old.sql("SELECT id, status FROM actions ORDER BY id") == list(
        enumerate(["done", "pending"] * 2, 1)
    )
    assert sum(entry.waiting == "" for entry in old.rows()) == 4
    assert b"hunter2" not in (old.state / "hearsay.db").read_bytes()


@pytest.mark.parametrize(
    "statement", ["INSERT INTO runs", "INSERT INTO audit", "DROP TABLE old_jobs", "COMMIT", "VACUUM"]
)
def test_a_kill_during_the_migration_loses_nothing(old, tmp_path_factory, statement):
    spare = shutil.copy(old.state / "hearsay.db", tmp_path_factory.mktemp("spare"))
    done = subprocess.run([sys.executable, "-c", KILLED_AT_STATEMENT, old.state, statement], check=False)
    assert done.returncode == -signal.SIGKILL
    assert (old.state / "hearsay.db-journal").exists() == (statement != "VACUUM")
    after_kill = contents(old)
    shutil.copy(spare, old.state)
    assert after_kill == contents(old)


def test_the_daemon_takes_up_where_the_old_one_stopped(old):
    (old.root / "link").symlink_to(old.inbox)
    change(old, f"UPDATE files SET path = CAST(replace(path, '{ROOT}/inbox', '{old.root}/link') AS BLOB)")
    for name in ("flag.flac", "copy.flac"):
        shutil.copy(SYNTHETIC_FILE, old.inbox / name)
    for number in range(4, 8):
        distinct(old.inbox / f"queued{number}.wav", number)
    tell = ["sh", "-c", f'echo "$0" "$1" >> {old.root}/calls']
    old.triage(
        actions={n: {"verdicts": ["synthetic"], "command": [*tell, n, "{path}"]} for n in ("post", "ticket")}
    )
    old.start()
    until(lambda: sum(entry.present for entry in old.rows()) == 6)
    entries = old.scored(12)
    until(lambda: old.sql("SELECT DISTINCT status FROM actions") == [("done",)])
    assert len(old.rows()) == len(os.listdir(old.state / "reports")) == 12
    assert "failed" not in {entries[f"queued{number}.wav"].verdict for number in range(4, 8)}
    calls = [line for line in (old.root / "calls").read_text().splitlines() if "queued" not in line]
    assert sorted(calls) == [f"post {old.inbox}/{name}" for name in ("copy.flac", "flag.flac")]
    assert old.sql("SELECT count(*) FROM runs") == [(14,)]
    contents(old)


def test_the_old_releases_own_faults_are_mended(old):
    """One file under two spellings of its inbox; and a flag that became `failed` when it was archived."""
    change(
        old,
        f"""UPDATE files SET path = CAST('{ROOT}/up/../inbox/flag.flac' AS BLOB) WHERE name = 'copy.flac';
            UPDATE runs SET full = 1 WHERE id = 10;
            UPDATE files SET run_id = 10, verdict = 'failed', sha256 = NULL, mark = '', note = ''
            WHERE name = 'archived.wav';""",
    )
    entries = old.entries()
    assert "copy.flac" not in entries
    archived = entries["archived.wav"]
    assert (archived.verdict, archived.mark, archived.present) == ("real", "real", False)
    contents(old)


def test_a_newer_or_an_emptied_store_is_refused(old):
    change(old, f"PRAGMA user_version = {migrations.VERSION + 1}")
    with pytest.raises(ServiceError, match="newer Hearsay"):
        old.store()
    (old.state / "hearsay.db").write_bytes(b"")
    with pytest.raises(ServiceError, match="is empty"):
        Store(old.state)
