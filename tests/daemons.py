"""A real daemon in a temporary folder, and the real command line."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import yaml

from hearsay_engine import load_config
from hearsay_engine.report import VERDICTS
from hearsay_engine.service.doctor import examine
from hearsay_engine.service.presence import read_health
from hearsay_engine.store.records import Query
from hearsay_engine.store.store import Store

HEARSAY = [sys.executable, "-m", "hearsay_tui"]
QUICK = {"settle_s": 0.3, "quiet_s": 1.0, "held_s": 30, "scan_s": 1, "retry_s": 0.3}


def hearsay(*arguments, expect=0, **options):
    done = subprocess.run([*HEARSAY, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == expect, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def until(condition, patience_s=90):
    """The first true value of `condition()`. The patience only stops a broken test from hanging."""
    deadline = time.monotonic() + patience_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


def alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


class Site:
    def __init__(self, root):
        self.root, self.inbox, self.state = root, root / "inbox", root / "state"
        self.config, self.log_file = root / "config.yaml", root / "log"
        self.inbox.mkdir()
        self.process = None
        self.configure()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process:
            self.kill()

    def configure(self, watch=None, **settings):
        base = {"inboxes": ["inbox"], "state_dir": "state", "workers": 2, "watch": QUICK | (watch or {})}
        self.config.write_text(yaml.safe_dump(base | settings))

    def triage(self, **rules):
        (self.root / "rules").mkdir(exist_ok=True)
        (self.root / "rules" / "triage.yaml").write_text(yaml.safe_dump(rules))

    def tickets_on(self, *verdicts, **rules):
        """An action that notes its verdict, its file's name and its caller in `tickets`."""
        script = 'echo $1 "${2##*/}" $3 >> "$0"'
        command = ["sh", "-c", script, str(self.root / "tickets"), "{verdict}", "{path}", "{metadata.caller}"]
        self.triage(actions={"ticket": {"verdicts": list(verdicts or VERDICTS), "command": command}}, **rules)

    @property
    def tickets(self):
        """Once no action is owed."""
        until(lambda: not self.sql("SELECT 1 FROM news UNION SELECT 1 FROM actions WHERE status = 'pending'"))
        (self.root / "tickets").touch()
        return sorted((self.root / "tickets").read_text().splitlines())

    def reload(self):
        before = self.log.count("reload")
        self.process.send_signal(signal.SIGHUP)
        until(lambda: self.log.count("reload") > before)

    def findings(self):
        """What `doctor` finds wrong, but for the models, which take long to try."""
        checks = examine(load_config(self.config), self.config, leave_out={"models", "weights", "self-test"})
        return {check.subject: check.finding for check in checks if not check.well}

    def start(self, *, wait=True, through=(), env=None):
        with self.log_file.open("ab") as log:
            command = [*through, *HEARSAY, "daemon", "--config", self.config]
            self.process = subprocess.Popen(
                command, stderr=log, start_new_session=True, env=os.environ | (env or {})
            )
        if wait:
            until(lambda: self.process.poll() is not None or (self.health and self.health.ready))
            assert self.process.poll() is None, self.log

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def run(self, *arguments, **options):
        return hearsay(*arguments, "--config", self.config, **options)

    @property
    def health(self):
        return read_health(self.state)

    @property
    def log(self):
        return self.log_file.read_text()

    @property
    def workers(self):
        return psutil.Process(self.process.pid).children()

    def store(self):
        return Store(self.state, patience_s=60)

    def rows(self):
        with self.store() as store:
            return list(store.each(store.ids(Query())))

    def entries(self):
        """By name. Of those that share one, the file that is there now."""
        return {entry.name: entry for entry in sorted(self.rows(), key=lambda entry: entry.present)}

    def mark(self, name, mark="", note=""):
        with self.store() as store:
            store.reviews.add([store.find(name)], mark, note)

    def sql(self, query):
        with self.store() as store:
            return [tuple(row) for row in store.db.rows(query)]

    def runs(self, name):
        with self.store() as store:
            return store.history(store.find(name))

    def report(self, name):
        with self.store() as store:
            return store.report(store.find(name))

    def scored(self, count, patience_s=90):
        """The entries, once `count` files have a verdict and nothing is arriving or queued."""

        def finished():
            rows = self.rows()
            if self.health.settling or self.sql("SELECT 1 FROM news UNION SELECT 1 FROM unwritten"):
                return None
            done = [entry for entry in rows if entry.run_id and entry.waiting is None]
            return len(done) == len(rows) >= count and self.entries()

        return until(finished, patience_s)

    def listed(self, *options):
        return [
            json.loads(line) for line in self.run("list", "--format", "json", *options).stdout.splitlines()
        ]
