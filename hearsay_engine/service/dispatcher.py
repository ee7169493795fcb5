"""Moves jobs from the queue to the scorer, and their outcomes into the store."""

import logging
import os
import sqlite3
import threading
import time
from collections import deque
from queue import Empty, SimpleQueue

from hearsay_engine.service.attempt import Attempt, Done, Later, Outcome
from hearsay_engine.store.database import transaction
from hearsay_engine.store.job_queue import REPORTS, Arrival, JobQueue, Queued
from hearsay_engine.workers.jobs import Scorer, Setup
from hearsay_engine.workers.scorers import open_scorer

log = logging.getLogger("hearsay")

Event = Arrival | tuple[Attempt, Outcome]

TICK_S = 0.2
_BATCH = 2000  # Events in one transaction, so that readers get their turn during a flood.


class Dispatcher:
    """The one place that records results. Only `events` and `known` are for other threads."""

    def __init__(self, setup: Setup, *, reruns_only: bool = False) -> None:
        self.queue = JobQueue(setup.config.state_dir, create=True)
        self.known = self.queue.signatures()  # Shared with the watchers.
        self.events: SimpleQueue[Event] = SimpleQueue()
        self.running: dict[int, Attempt] = {}
        self.finished_at: deque[float] = deque()
        self.store_problem: str | None = None
        self.scorer_problem: str | None = None
        self._reruns_only = reruns_only
        self._unrecorded: list[Event] = []
        self._in_hand: dict[str, int] = {}
        self._scorers: list[Scorer] = []
        self._paused_until = 0.0
        self._sweep_reports()
        self.use(setup)

    def use(self, setup: Setup) -> None:
        """Score with `setup` from now on. If it cannot start, this raises and nothing changes."""
        # Two processes at least, so that one is always free of long recordings.
        scorer = open_scorer(setup, max(2, setup.config.workers))
        scorer.start()
        self.setup = setup
        self._scorers.append(scorer)

    def step(self) -> None:
        """Wait briefly for events, record them, and start whatever is due."""
        try:
            self._unrecorded.append(self.events.get(timeout=TICK_S))
            while len(self._unrecorded) < _BATCH:
                self._unrecorded.append(self.events.get_nowait())
        except Empty:
            pass
        try:
            self._record()
            self._start_due()
        except (sqlite3.OperationalError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            self.store_problem = f"Cannot write to {self.queue.state_dir}: {cause}. Work is on hold."
        else:
            self.store_problem = None
        for old in self._scorers[:-1]:
            if all(attempt.scorer is not old for attempt in self.running.values()):
                old.close()
                self._scorers.remove(old)
        while self.finished_at and self.finished_at[0] < time.monotonic() - 60:
            self.finished_at.popleft()

    def close(self) -> None:
        """Jobs in hand stay in the queue, and run again at the next start."""
        for scorer in self._scorers:
            scorer.close()
        self.queue.db.close()

    def _record(self) -> None:
        if not self._unrecorded:
            return
        with transaction(self.queue.db):
            lines = [self._write(event) for event in self._unrecorded]
        for event in self._unrecorded:
            if not isinstance(event, Arrival):
                self._release(*event)
        self._unrecorded.clear()
        for line in filter(None, lines):
            log.info("%s", line)

    def _write(self, event: Event) -> str | None:
        """Apply one event, and give its line for the log."""
        if isinstance(event, Arrival):
            self.queue.arrive(event)
            return None
        attempt, outcome = event
        job = attempt.job
        if isinstance(outcome, Later):
            long = job.long or outcome.long
            self.queue.postpone(job, outcome.delay_s, outcome.cause, long=long, crashed=outcome.crashed)
            return f"waiting {job.name}: {outcome.cause}" if outcome.cause not in ("", job.cause) else None
        if self.queue.drop(job) and isinstance(outcome, Done):
            return self._finish(job, outcome, attempt.setup)
        return None

    def _finish(self, job: Queued, done: Done, setup: Setup) -> str:
        report = done.report
        run_id = self.queue.add_run(job, report, setup.rules.digest, full=done.current)
        if done.missing:
            self.queue.forget_signature(job)
        if done.current:
            self.queue.make_current(job, run_id, report, done.original)
            if (report.sha256, report.verdict) != (job.sha256, job.verdict):
                actions = setup.rules.triage.actions
                self.queue.queue_actions(
                    run_id, (n for n in actions if report.verdict in actions[n].verdicts)
                )
        return f"{'re-ran' if job.rerun else 'scored'} {job.name}: {report.verdict}. {report.summary}"

    def _release(self, attempt: Attempt, outcome: Outcome) -> None:
        del self.running[attempt.job.file_id]
        if attempt.sha256 and self._in_hand.get(attempt.sha256) == attempt.job.id:
            del self._in_hand[attempt.sha256]
        if isinstance(outcome, Done):
            self.finished_at.append(time.monotonic())
            self.scorer_problem = None
            if outcome.missing:
                self.known.pop(attempt.job.path, None)
        elif isinstance(outcome, Later) and outcome.trouble:
            self.scorer_problem = outcome.cause
            self._paused_until = time.monotonic() + outcome.delay_s

    def _start_due(self) -> None:
        scorer, workers = self._scorers[-1], self.setup.config.workers
        while len(self.running) < scorer.capacity and time.monotonic() >= self._paused_until:
            long = sum(attempt.job.long for attempt in self.running.values())
            room_for_long = long < scorer.capacity - 1
            due = self.queue.due(workers, self.running, long=room_for_long, reruns_only=self._reruns_only)
            if not due:
                return
            job = due[0]
            # Long recordings share the cores among themselves; short ones soon give theirs back.
            rivals = long + sum(other.long for other in due) if job.long else len(self.running) + len(due)
            threads = -(-workers // min(rivals, scorer.capacity - job.long))
            attempt = self.running[job.file_id] = Attempt(job, self.setup, scorer, threads, self._in_hand)
            threading.Thread(target=self._run, args=[attempt], daemon=True).start()

    def _run(self, attempt: Attempt) -> None:
        try:
            outcome = attempt.run()
        except Exception as error:  # The job must come back, whatever happened to it.
            outcome = Later(self.setup.config.watch.retry_s, f"Cannot score: {error}.", trouble=True)
        self.events.put((attempt, outcome))

    def _sweep_reports(self) -> None:
        folder = self.queue.state_dir / REPORTS
        folder.mkdir(0o770, exist_ok=True)
        for name in os.listdir(folder):
            if name.startswith(".") and name.endswith(".tmp"):  # Left by a kill during a write.
                (folder / name).unlink()
