"""Has release 0.1.0 write the state folder that the migration tests open.

    python -m tests.release_store CHECKOUT_OF_BFD5ADA

It works in /srv/hearsay-1, which must not exist, and writes data/store_1.tar.xz.
"""

import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

from tests.daemons import QUICK, until
from tests.sounds import DATA, REAL_FILE, SYNTHETIC_FILE, distinct, save, silence

ROOT = Path("/srv/hearsay-1")
ARCHIVE = DATA / "store_1.tar.xz"
RULES = """
action_retry_s: 3600
actions:
  ticket: {verdicts: [synthetic], command: ["true"]}
  post: {verdicts: [synthetic], webhook: "http://desk:hunter2@127.0.0.1/"}
"""
IN_STORE = """
import pathlib, sys
from hearsay_engine.store import Store
with Store(pathlib.Path(sys.argv[1])) as store:
    store.review([(store.find(sys.argv[2]).id, sys.argv[3], sys.argv[4])])
"""


def main(checkout):
    inbox, state = ROOT / "inbox", ROOT / "state"
    options = {"cwd": checkout, "env": os.environ | {"PYTHONPATH": checkout}}
    module = next(Path(checkout).rglob("store.py")).relative_to(checkout).with_suffix("")
    hearsay = [sys.executable, "-m", "hearsay_tui", "--config", ROOT / "config.yaml"]

    def count(rows):
        with closing(sqlite3.connect(state / "hearsay.db")) as db:
            return db.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]

    def ran(runs):
        until(lambda: (state / "reports").exists() and count("runs") == runs and not count("jobs"))

    def review(*arguments):
        script = IN_STORE.replace("hearsay_engine.store", ".".join(module.parts))
        subprocess.run([sys.executable, "-c", script, state, *arguments], check=True, **options)

    def printed(*arguments):
        return subprocess.run([*hearsay, *arguments], capture_output=True, check=False, **options).stdout

    ROOT.mkdir()
    (ROOT / "rules").mkdir()
    (ROOT / "rules/triage.yaml").write_text(RULES)
    (ROOT / "config.yaml").write_text(str({"inboxes": ["inbox"], "state_dir": "state", "watch": QUICK}))
    save(inbox / "sub/silence.wav", silence(1))
    shutil.copy(SYNTHETIC_FILE, inbox / "flag.flac")
    shutil.copy(REAL_FILE, inbox / "overwritten")
    distinct(inbox / os.fsdecode(b"\xff.wav"), 1)
    distinct(inbox / "archived.wav", 2)
    (inbox / "notes.txt").write_text("not audio")
    with subprocess.Popen([*hearsay, "daemon"], **options) as daemon:
        ran(6)
        review("flag.flac", "unsure", "")
        review("flag.flac", "unsure", "first note")
        review("flag.flac", "synthetic", "first note")
        review("flag.flac", "synthetic", "second note")
        review("overwritten", "real", "of the old content")
        review("silence.wav", "real", "")
        review("silence.wav", "", "")
        review("archived.wav", "real", "heard it")
        shutil.copy(SYNTHETIC_FILE, inbox / "copy.flac")
        distinct(inbox / "overwritten", 3)
        ran(8)
        printed("rescore", "flag.flac", "--detectors", "enf")
        (inbox / "archived.wav").unlink()
        printed("rescore", "archived.wav")
        ran(10)
        until(lambda: count("actions WHERE attempts") == 4)
        for number in range(4, 8):
            distinct(inbox / f"queued{number}.wav", number)
        until(lambda: count("jobs") == 4)
        daemon.kill()
    (ROOT / "list.jsonl").write_bytes(printed("list", "--format", "json"))
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        for name in ("state/hearsay.db", "state/reports", "list.jsonl"):
            archive.add(ROOT / name, name)
    shutil.rmtree(ROOT)


if __name__ == "__main__":
    main(sys.argv[1])
