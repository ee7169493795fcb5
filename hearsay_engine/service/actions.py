"""Carries out the actions that rules/triage.yaml ties to verdicts, each at least once."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from hearsay_engine.errors import ServiceError
from hearsay_engine.service.performing import Errand, perform
from hearsay_engine.service.recorder import Recorder
from hearsay_engine.settings.rules import Action
from hearsay_engine.store.actions import ActionRecord
from hearsay_engine.store.own_log import tagged
from hearsay_engine.store.records import Entry
from hearsay_engine.store.store import Store
from hearsay_engine.wording import counted, plain
from hearsay_engine.workers.jobs import Setup

log = logging.getLogger("hearsay")

_LONGEST_WAIT_S = 3600
_LONGEST_COPY_S = 600  # A copy cannot be stopped, but one that takes longer is reported.
_REVIEW_S = 1.0


class ActionRunner:
    """Each try has a thread, and each action its own lanes, so that a slow one holds up nothing else."""

    def __init__(self, store: Store, recorder: Recorder, setup: Setup) -> None:
        self._store, self._recorder, self.setup = store, recorder, setup
        self.running: dict[int, tuple[str, float]] = {}  # Name and start, by id.
        self.problems: list[str] = []
        self._next_review = 0.0

    def step(self) -> None:
        triage, store = self.setup.rules.triage, self._store

        def names_for(sighting_id: int, verdict: str) -> list[str]:
            watched = store.voices.watched_in(sighting_id)
            return [name for name, action in triage.actions.items() if action.is_for(verdict, watched)]

        announced = store.actions.queue(
            names_for, self.setup.config.metadata.sidecar_wait_s, triage.transcribe
        )
        for entry in store.entries(announced) if announced else []:
            line = f"scored {entry.name}: {entry.verdict}. {store.summary_of(entry)}"
            log.info("%s", tagged(line, entry.recording_id))
        for name, action in triage.actions.items():
            free = triage.action_lanes - sum(busy == name for busy, _ in self.running.values())
            for record in store.actions.due(name, free, self.running) if free > 0 else []:
                self._start(action, record)
        if time.monotonic() >= self._next_review:
            self._next_review, self.problems = time.monotonic() + _REVIEW_S, self._review()

    def drop_unknown(self) -> None:
        """Give up the pending actions that are no longer in the rules."""
        names = list(self.setup.rules.triage.actions)
        self._recorder.post(lambda: self._store.actions.drop_all_but(names, self.running))

    def _review(self) -> list[str]:
        triage = self.setup.rules.triage
        before = time.monotonic() - max(_LONGEST_COPY_S, 2 * triage.action_timeout_s)
        hanging = sorted({name for name, started in self.running.values() if started < before})
        failing = [name for name, *_ in self._store.actions.failing() if name in triage.actions]
        return [
            *(f"The action {name} hangs." for name in hanging),
            *(f"The action {name} is failing, and being retried." for name in failing),
        ]

    def _start(self, action: Action, record: ActionRecord) -> None:
        for entry in self._store.entries([record.sighting_id]):
            report = self._store.document(entry, self._store.report(entry, record.run_id))
            errand = Errand(report, self._store.audio(entry), f"{report['sha256'] or 'live'}-{record.id}")
            self.running[record.id] = record.name, time.monotonic()
            threading.Thread(target=self._try, args=[action, record, entry, errand], daemon=True).start()

    def _try(self, action: Action, record: ActionRecord, entry: Entry, errand: Errand) -> None:
        cause = None
        try:
            perform(action, errand, self.setup.rules.triage.action_timeout_s)
        except ServiceError as error:
            cause = plain(str(error))
        except Exception as error:  # It must come back, whatever happened. The message might hold a secret.
            cause = f"It failed with {type(error).__name__}."
        self._recorder.post(partial(self._write, record, entry, cause))

    def _write(self, record: ActionRecord, entry: Entry, cause: str | None) -> Callable[[], None]:
        triage, actions, tries = self.setup.rules.triage, self._store.actions, record.attempts + 1
        if cause is None:
            found, outcome = actions.end(record, "done", ""), "done."
        elif tries >= triage.action_attempts:
            found = actions.end(record, "failed", cause)
            outcome = f"given up after {counted(tries, 'attempt')}. {cause}"
        else:
            wait_s = min(_LONGEST_WAIT_S, triage.action_retry_s * 2 ** min(record.attempts, 30))
            found, outcome = actions.retry(record, cause, wait_s), f"pending. {cause}"

        def release() -> None:
            del self.running[record.id]
            if found:
                log.info(
                    "%s", tagged(f"action {record.name} for {entry.path}: {outcome}", entry.recording_id)
                )

        return release
