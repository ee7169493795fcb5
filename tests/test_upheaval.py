"""Seeded random housekeeping, reviews, reloads and kills against the real daemon and store.

UPHEAVAL_KILLS in the environment scales it up. The daemon scores on a cluster of one worker, which
outlives the kills, and with the speech gate alone, so that a life costs a fraction of a second.
"""

import hashlib
import json
import os
import random
import signal
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import pytest
from distributed import LocalCluster

from hearsay_engine.store import audit
from hearsay_engine.store.records import iso
from tests import forked
from tests.daemons import until
from tests.sounds import distinct

KILLS = int(os.environ.get("UPHEAVAL_KILLS", 10))
KILLS_AN_INBOX = 25
VERDICTS = ["unscored", "failed"]  # Of speech when no voter is asked, and of no sound at all.
WAITS = {"settle_s": 0.02, "quiet_s": 0.05, "scan_s": 0.3, "retry_s": 0.1}


@pytest.fixture(scope="module")
def cluster(apart_from_the_user):
    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as made:
        yield made


@dataclass
class Copy:
    """One arrival. Its modification time is its own, and tells its row from all others."""

    sha256: str
    mtime_ns: int
    path: Path | None
    unseen: bool = False  # It was removed before its verdict, so it may have no row, or one that failed.


class World:
    """Does things to the inbox, and keeps what should come of them."""

    def __init__(self, site, seed):
        self.site, self.chance = site, random.Random(seed)
        self.contents, self.copies = {}, []
        self.reviews, self.held = defaultdict(list), defaultdict(set)
        self.interrupted, self.tally = Counter(), Counter()
        self.folders = [site.inbox / "a", site.inbox / "b"]
        self.daemon, self.journal = None, site.state / "hearsay.db-journal"

    def step(self):
        steps = [
            self.arrive,
            self.duplicate,
            self.move,
            self.renumber,
            self.overwrite,
            self.delete,
            self.review,
        ]
        step = self.chance.choices([*steps, self.move_folder, self.chmod], [4, 3, 4, 2, 1, 3, 3, 1, 1])[0]
        if not (present := [copy for copy in self.copies if copy.path]):
            step, present = self.arrive, [None]
        self.tally[step.__name__] += step(self.chance.choice(present))

    def arrive(self, _=None):
        return self.write(self.new_content(), self.free_path())

    def duplicate(self, _):
        return self.write(self.chance.choice(list(self.contents)), self.free_path())

    def overwrite(self, copy):
        path = copy.path
        self.retire(copy)
        return self.write(self.new_content(), path)

    def delete(self, copy):
        path = copy.path
        self.retire(copy)
        path.unlink()
        return True

    def move(self, copy, target=None):
        if not self.takes(target := target or self.free_path(), copy.sha256):
            return False
        target.parent.mkdir(exist_ok=True)
        copy.path = copy.path.rename(target)
        return True

    def renumber(self, copy):
        other, path = self.chance.choice([other for other in self.copies if other.path]), copy.path
        return other is not copy and self.delete(copy) and self.move(other, path)

    def move_folder(self, copy):
        old, new = copy.path.parent, self.site.inbox / f"folder{self.chance.getrandbits(40)}"
        self.folders[self.folders.index(old)] = old.rename(new)
        for inside in self.copies:
            if inside.path and inside.path.parent == old:
                inside.path = new / inside.path.name
                self.takes(inside.path, inside.sha256)
        return True

    def chmod(self, copy):
        copy.path.chmod(self.chance.choice([0o600, 0o644]))
        return True

    def review(self, copy):
        with self.site.store() as store:
            if entries := store.entries(self.scored_row(copy)):
                mark, note = self.chance.choice(["real", "synthetic", "unsure"]), f"note {self.tally.total()}"
                store.reviews.add(entries, mark, note)
                self.reviews[copy.sha256] += [mark, note]
        return bool(entries)

    def new_content(self):
        number, file = len(self.contents), self.site.root / "content"
        verdict = self.chance.choices(VERDICTS, [3, 1])[0]
        if verdict == "unscored":
            distinct(file, number, length_s=0.5)
        else:
            file.write_text(f"no sound {number}")
        self.contents[sha256 := hashlib.sha256(file.read_bytes()).hexdigest()] = file.read_bytes(), verdict
        return sha256

    def free_path(self):
        taken = {copy.path for copy in self.copies}
        paths = (folder / f"msg{number}.wav" for number in range(len(taken) + 2) for folder in self.folders)
        return self.chance.choice([path for path in paths if path not in taken][:4])

    def takes(self, path, sha256):
        """Bytes that come back to a path before their going is noticed were only touched: left out."""
        fresh = sha256 not in self.held[path]
        self.held[path].add(sha256)
        return fresh

    def write(self, sha256, path):
        if not self.takes(path, sha256):
            return False
        self.copies.append(copy := Copy(sha256, time.time_ns() // 1000 * 1000 + 1, path))
        path.parent.mkdir(exist_ok=True)
        with path.open("wb", buffering=0) as file:
            file.write(self.contents[sha256][0])
            os.utime(path, ns=(copy.mtime_ns, copy.mtime_ns))
        return True

    def retire(self, copy):
        copy.path, copy.unseen = None, not self.scored_row(copy)

    def scored_row(self, copy):
        sql = f"""SELECT id FROM sightings s WHERE mtime_ns = {copy.mtime_ns} AND acted NOT NULL
                  AND NOT EXISTS (SELECT 1 FROM jobs WHERE sighting_id = s.id)"""
        return [row for (row,) in self.site.sql(sql)]

    def start(self):
        self.daemon = forked.start(self.site.config, self.site.root / "log")

    def wait(self, condition):
        def checked():
            assert self.daemon.exitcode is None, self.site.log
            return condition()

        return until(checked, 600)

    def live_and_die(self):
        chance = self.chance
        self.start()
        for _ in range(chance.randint(0, 2)):
            self.step()
        if chance.random() < 0.9:  # Or it dies as it starts.
            self.wait(lambda: (health := self.site.health) and health.ready)
            for _ in range(chance.randint(1, 4)):
                self.step()
                time.sleep(chance.uniform(0, 0.1))
            if chance.random() < 0.15:
                os.kill(self.daemon.pid, signal.SIGHUP)
                self.tally["reload"] += 1
        self.await_a_moment()
        assert self.daemon.exitcode is None, self.site.log
        self.stop()
        self.tally["kill"] += 1
        self.tally["kill in a transaction"] += self.journal.exists()
        self.tally["kill with work in hand"] += not self.at_rest()
        self.interrupted.update(
            row for (row,) in self.site.sql("SELECT id FROM actions WHERE status = 'pending'")
        )

    def await_a_moment(self):
        """Counted in commits, so that on a machine of any speed the kills fall on every stage of the work."""
        commits, in_a_write = self.chance.randint(0, 9), self.chance.random() < 0.4
        file, last, quiet_since = self.site.state / "hearsay.db", None, 0
        while commits >= 0 and (last is None or time.monotonic() < quiet_since + 0.7):
            if (now := file.stat().st_mtime_ns) != last:
                commits, last, quiet_since = commits - 1, now, time.monotonic()
            time.sleep(0.01)
        while in_a_write and time.monotonic() < quiet_since + 0.3 and not self.journal.exists():
            time.sleep(0.0005)

    def stop(self):
        self.daemon.kill()
        self.daemon.join()
        self.daemon.close()

    def at_rest(self):
        work = """SELECT 1 FROM jobs UNION SELECT 1 FROM news UNION SELECT 1 FROM unwritten
                  UNION SELECT 1 FROM actions WHERE status = 'pending'"""
        present = sorted((bytes(copy.path), copy.mtime_ns) for copy in self.copies if copy.path)
        return present == self.site.sql(
            "SELECT path, mtime_ns FROM sightings WHERE gone IS NULL ORDER BY 1"
        ) and not self.site.sql(work)

    def check(self):
        site, owed, allowed = self.site, Counter(), Counter()
        rows = defaultdict(list)
        for mtime_ns, row in site.sql("SELECT mtime_ns, id FROM sightings"):
            rows[mtime_ns].append(row)
        with site.store() as store:
            for copy in self.copies:
                entries = store.entries(rows.pop(copy.mtime_ns, []))
                assert len(entries) == 1 or (copy.unseen and not entries), copy
                for entry in entries:
                    report, verdict = store.document(entry), self.contents[copy.sha256][1]
                    (action,) = store.actions.of(entry.id)
                    acted_on = store.runs.get(action.run_id).report.verdict
                    assert {report["verdict"], acted_on} <= {verdict, copy.unseen and "failed"}, copy
                    assert (report["sha256"], action.status) == (copy.sha256, "done")
                    assert [e["mark"] or e["note"] for e in report["reviews"]] == self.reviews[copy.sha256]
                    assert report["review"] == next(iter(self.reviews[copy.sha256][-2:]), None)
                    owed[copy.sha256, iso(entry.arrived)] += 1
                    allowed[copy.sha256, iso(entry.arrived)] += 1 + self.interrupted[action.id]
            assert not [*audit.breaks(store.audit.links()), *store.audit.disagreements()]
            assert not store.damage()
            assert not store.db.rows("PRAGMA foreign_key_check")
            assert store.counts()["all"] == owed.total() == len(os.listdir(site.state / "reports"))
        assert not rows
        calls = map(json.loads, (site.root / "calls").read_text().splitlines())
        done = Counter((report["sha256"], report["arrived"]) for report in calls)
        assert owed <= done <= allowed
        assert not site.sql(
            "SELECT 1 FROM runs WHERE verdict != 'failed' GROUP BY recording_id HAVING count(*) > 1"
        )
        self.tally.update({"sighting": owed.total(), "repeated action": done.total() - owed.total()})


@pytest.mark.parametrize("seed", range(-(-KILLS // KILLS_AN_INBOX)))
def test_each_recording_has_its_verdict_reviews_and_actions_once(cluster, site, seed):
    site.configure(watch=WAITS, cluster=cluster.scheduler_address, detectors=["speech_gate"])
    tell = ["sh", "-c", 'IFS= read -r report; printf "%s\\n" "$report" >> "$0"', str(site.root / "calls")]
    site.triage(actions={"tell": {"verdicts": VERDICTS, "command": tell}})
    world = World(site, seed)
    try:
        world.start()
        world.arrive()
        world.wait(lambda: (site.root / "calls").exists() and world.at_rest())
        world.stop()
        for _ in range(min(KILLS_AN_INBOX, KILLS - seed * KILLS_AN_INBOX)):
            world.live_and_die()
        world.start()
        world.wait(lambda: (health := site.health) and health.ready and world.at_rest())
    finally:
        world.stop()
    world.check()
    assert world.tally["kill with work in hand"] >= world.tally["kill"] / 5
    print(f"\nseed {seed}: {json.dumps(world.tally)}")
