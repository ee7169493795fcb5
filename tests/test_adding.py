"""`hearsay add`, `mark` and `summary`, and reviews by several people."""

import json
import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hearsay_engine.service.presence import Presence
from hearsay_engine.store import packing
from hearsay_engine.store.records import user_name
from hearsay_engine.store.store import Store
from tests.daemons import hearsay
from tests.parcels import zipped
from tests.rows import add
from tests.sounds import REAL_FILE, SYNTHETIC_FILE, distinct


def test_add_scores_by_itself_and_leaves_the_actions_to_the_daemon(site, engine):
    folder = site.root / "usb"
    distinct(folder / "sub/a.wav", 0)
    (folder / "sub/a.json").write_text('{"caller": "Ann"}')
    (folder / "chat.zip").write_bytes(zipped({"note.flac": REAL_FILE.read_bytes()}))
    with SYNTHETIC_FILE.open("rb") as stream:
        arguments = folder, "-", site.root / "none.wav", "--name", "piped.flac", "--format", "json"
        done = site.run("add", *arguments, stdin=stream, expect=1)
    assert done.stderr == f"hearsay: {site.root}/none.wav: No such file or directory.\n"
    member, file, piped = map(json.loads, done.stdout.splitlines())
    assert list(site.entries()) == ["piped.flac", "usb/chat.zip!/note.flac", "usb/sub/a.wav"]
    assert (member["score"], piped["score"]) == (
        engine.score(REAL_FILE).score,
        engine.score(SYNTHETIC_FILE).score,
    )
    assert (file["metadata"], file["present"], piped["present"]) == ({"caller": "Ann"}, True, False)
    assert (len(os.listdir(site.state / "reports")), os.listdir(site.state / "audio")) == (3, [])

    site.tickets_on()
    site.start()
    moved = shutil.move(folder / "sub/a.wav", site.root / "a.wav")
    assert "Gone." in site.run("list", "--name", "a.wav").stdout
    fresh = distinct(site.inbox / "b.wav", 1)
    assert len(site.run("add", moved, fresh, "--wait").stdout.splitlines()) == 3
    site.scored(4)
    assert sorted(ticket.split()[1] for ticket in site.tickets) == [
        "a.wav",
        "b.wav",
        "note.flac",
        "piped.flac",
    ]


def test_the_service_gets_a_copy_of_what_it_may_not_be_able_to_read(site):
    Store(site.state, create=True).close()
    Presence(site.state, "service").release()
    file = distinct(site.root / "home/a.wav", 0)
    assert "The service is down" in site.run("add", file).stderr
    file.unlink()
    site.start()
    assert site.scored(1)["a.wav"].duration_s == 1.5
    assert not os.listdir(site.state / "audio")


def test_operators_keep_each_others_work(tmp_path):
    add(tmp_path, "a.wav", "synthetic", 0.9)
    with Store(tmp_path) as ann, Store(tmp_path) as bob:
        as_ann_saw_it = ann.find("a.wav")
        anns = ann.reviews.add([as_ann_saw_it], "synthetic", author="ann")
        bob.reviews.add([bob.find("a.wav")], "real", "I know this voice", author="bob")
        ann.reviews.add([as_ann_saw_it], note="Calling back", author="ann")
        ann.reviews.undo(anns, author="ann")
        entry = bob.find("a.wav")
        assert (entry.mark, bob.reviews.notes(entry)) == ("real", ["I know this voice", "Calling back"])
    done = hearsay("mark", "a.wav", "unsure", "--note", "[b]Hm", "--state", tmp_path, "--format", "json")
    report = json.loads(done.stdout)
    assert [(event["kind"], event["author"]) for event in report["reviews"][:5]] == [
        *(("mark", "ann"), ("mark", "bob"), ("note", "bob"), ("note", "ann"), ("undo", "ann"))
    ]
    assert json.loads(next((tmp_path / "reports").iterdir()).read_text())["review"] == "unsure"
    shown = hearsay("show", "a.wav", "--state", tmp_path).stdout
    for part in ("Review: Unsure", "bob: I know this voice", f"{user_name()}: [b]Hm", "undone (ann, 2"):
        assert part in shown


def test_summary_counts_open_work_and_agreement(tmp_path):
    marks = [("synthetic", "synthetic"), ("synthetic", "real"), ("synthetic", ""), ("real", "real")]
    for number, (verdict, mark) in enumerate([*marks, ("uncertain", "real"), ("failed", "")]):
        add(tmp_path, f"{number}.wav", verdict, 0.5, arrived=1e9 + 1e8 * number)
        with Store(tmp_path) as store:
            store.reviews.add([store.find(f"{number}.wav")], mark)
    assert (
        "agree with 2 of 3 verdicts (67%): 1 false alarm, 0" in hearsay("summary", "--state", tmp_path).stdout
    )
    later = json.loads(
        hearsay("summary", "--state", tmp_path, "--since", "2003-01-01", "--format", "json").stdout
    )
    assert (later["files"], later["agreed"], later["disagreed"], later["verdicts"]["synthetic"]) == (
        5,
        1,
        1,
        2,
    )
    assert later["unreviewed"] == {"synthetic": 1, "uncertain": 0, "failed": 1}
    assert later["oldest_unreviewed_flag"].startswith("2008-01-10")


def test_names_are_printed_whole_in_the_c_locale(tmp_path):
    add(tmp_path, "声 é.wav", "gated", 0.0002)
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "  声 é.wav" in hearsay("list", "--name", "声 e\u0301", "--state", tmp_path, env=env).stdout
    assert "\n/inbox/声 é.wav" in hearsay("show", "声 é.wav", "--state", tmp_path, env=env).stdout


TEXT = st.text('a1"\n声', max_size=3)
NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.floats(-1e6, 1e6).map(
    lambda x: float(f"{x:.7g}")
)
RESULTS = st.fixed_dictionaries(
    {
        "name": TEXT,
        "features": st.dictionaries(TEXT, NUMBERS),
        "evidence": TEXT,
        "score": NUMBERS,
    }
)


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path, create=True) as made, made.db.transaction():
        yield made


@given(st.lists(RESULTS, max_size=4), st.dictionaries(TEXT, st.lists(TEXT | NUMBERS), max_size=3))
def test_a_packed_report_comes_back_exactly(store, results, other_fields):
    report = other_fields | {"detectors": results}
    report |= {"path": "", "model": "", "verdict": "real", "score": None, "duration_s": None}
    job_id = store.db.value("SELECT count(*) FROM runs")
    run_id = store.runs.add(1, job_id, report, full=True, detectors="", rules="", finished=0)
    assert json.dumps(packing.load(store.db, run_id)) == json.dumps(report | {"path": None})
