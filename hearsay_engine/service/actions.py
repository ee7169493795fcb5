"""Carries out the actions that rules/triage.yaml ties to verdicts, each at least once."""

import logging
import os
import re
import shutil
import sqlite3
import subprocess
import threading
import time
import urllib.request
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path

from hearsay_engine.errors import ServiceError
from hearsay_engine.files import replacing, sha256_of
from hearsay_engine.report import Report
from hearsay_engine.settings.rules import Action, Triage
from hearsay_engine.store.database import PRIVATE
from hearsay_engine.store.store import Store

log = logging.getLogger("hearsay")

_POLL_S = 0.5
_LONGEST_WAIT_S = 3600


class ActionRunner(threading.Thread):
    """On a thread of its own, so that a slow webhook never delays a verdict."""

    def __init__(self, state_dir: Path, triage: Triage) -> None:
        super().__init__(daemon=True)
        self._store = Store(state_dir)
        self.triage = triage
        self.stopping = threading.Event()

    def run(self) -> None:
        with self._store:
            while not self.stopping.wait(_POLL_S):
                with suppress(sqlite3.OperationalError):  # The dispatcher reports a stuck store.
                    while not self.stopping.is_set() and self._do_next():
                        pass

    def _do_next(self) -> bool:
        rows = self._store.db.execute(
            """SELECT actions.id, name, attempts, report FROM actions JOIN runs ON runs.id = run_id
               WHERE status = 'pending' AND not_before <= ? ORDER BY not_before LIMIT 1""",
            [time.time()],
        ).fetchall()
        for action_id, name, attempts, text in rows:
            triage, report = self.triage, Report.from_json(text)
            status, cause = "done", ""
            try:
                if name not in triage.actions:
                    status, cause = "dropped", "It is no longer in the rules."
                else:
                    key = f"{report.sha256}-{action_id}"
                    _perform(triage.actions[name], report, key, triage.action_timeout_s)
            except (OSError, ValueError, HTTPException, subprocess.SubprocessError, ServiceError) as error:
                status = "pending" if attempts + 1 < triage.action_attempts else "failed"
                cause = str(error)
            wait_s = min(_LONGEST_WAIT_S, triage.action_retry_s * 2 ** min(attempts, 30))
            self._record([status, cause.encode(errors="replace").decode(), time.time() + wait_s, action_id])
            log.info("action %s for %s: %s. %s", name, report.path, status, cause)
        return bool(rows)

    def _record(self, values: list[object]) -> None:
        """Insists, since an action that was done but not recorded would be done again."""
        sql = "UPDATE actions SET status = ?, cause = ?, not_before = ?, attempts = attempts + 1 WHERE id = ?"
        while True:
            try:
                self._store.db.execute(sql, values)
                return
            except sqlite3.OperationalError:
                if self.stopping.wait(_POLL_S):
                    raise


def _perform(action: Action, report: Report, key: str, timeout_s: float) -> None:
    if action.copy_to:
        _copy(report, action.copy_to)
    elif action.command:
        _run(action.command, report, timeout_s)
    elif action.webhook:
        headers = {"Content-Type": "application/json", "Idempotency-Key": key}
        request = urllib.request.Request(action.webhook, report.to_json().encode(), headers)
        urllib.request.build_opener(_NoRedirects).open(request, timeout=timeout_s).close()


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirected POST is resent as a GET with no body, and would pass for a delivery."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def _copy(report: Report, folder: Path) -> None:
    """The hash in the name keeps apart different recordings that share a name."""
    source = Path(report.path or "")
    name = os.fsdecode(os.fsencode(source.name)[-200:])
    with replacing(folder / f"{(report.sha256 or 'unread')[:12]}-{name}") as draft:
        draft.touch(PRIVATE)
        shutil.copyfile(source, draft)
        if report.sha256 not in (None, sha256_of(draft)):
            raise ServiceError("The file has changed since it was scored.")


def _run(command: list[str], report: Report, timeout_s: float) -> None:
    # One pass, so that a file named "{score}" stays as it is.
    arguments = [
        re.sub(r"\{(path|verdict|score|sha256)\}", lambda found: str(getattr(report, found[1])), part)
        for part in command
    ]
    done = subprocess.run(
        arguments, input=report.to_json().encode(), capture_output=True, timeout=timeout_s, check=False
    )
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()[-200:]
        raise ServiceError(f"{command[0]} exited with code {done.returncode}. {said}".strip())
