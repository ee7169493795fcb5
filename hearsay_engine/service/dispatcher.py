"""Moves jobs from the queue to the scorer, and their outcomes into the store."""

import json
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from hearsay_engine.service.attempt import Attempt, Changed, Done, Missing, Outcome, Stuck, failure
from hearsay_engine.service.calls import Calls
from hearsay_engine.service.inboxes import Inboxes
from hearsay_engine.service.intake import Intake
from hearsay_engine.service.recorder import Recorder
from hearsay_engine.store.jobs import BULK, Queued, Result
from hearsay_engine.store.own_log import tagged
from hearsay_engine.store.store import Store
from hearsay_engine.workers.jobs import Job, Scorer, Setup
from hearsay_engine.workers.retry import Later
from hearsay_engine.workers.scorers import open_scorer

log = logging.getLogger("hearsay")

_AWAY_S = 3600  # Jobs are woken as soon as their share is back.
_MOST_UNRECORDED = 16  # For each worker. Scoring waits for a store that falls further behind.


class Dispatcher:
    """With `among`, it runs only the jobs of those sightings."""

    def __init__(
        self,
        store: Store,
        recorder: Recorder,
        intake: Intake,
        inboxes: Inboxes,
        among: Sequence[int] | None = None,
        calls: Calls | None = None,
    ) -> None:
        self._calls = calls
        self._store, self._recorder, self._intake, self._inboxes = store, recorder, intake, inboxes
        self._among = None if among is None else json.dumps(among)
        self.running: dict[int, Attempt] = {}  # By recording, so that its copies share one run.
        self.finished_at: deque[float] = deque()
        self._trouble: str | None = None
        self._scorers: list[Scorer] = []
        self._paused_until = 0.0

    @property
    def problem(self) -> str | None:
        return self._trouble or self._scorers[-1].problem

    def use(self, setup: Setup) -> None:
        """Score with `setup` from now on. If it cannot start, this raises and nothing changes."""
        # Two processes at least, so that one is always free of long recordings.
        processes = max(2, setup.config.workers)
        scorer = open_scorer(setup.for_workers(), processes)
        try:
            scorer.start()
        except BaseException:
            scorer.close()
            raise
        self.setup = setup
        self._scorers.append(scorer)
        self._recorder.post(lambda: self._store.voices.keep(setup.config.keep_voiceprints))

    def step(self) -> None:
        self._start_due()
        for old in self._scorers[:-1]:
            if all(attempt.scorer is not old for attempt in self.running.values()):
                old.close()
                self._scorers.remove(old)
        while self.finished_at and self.finished_at[0] < time.monotonic() - 60:
            self.finished_at.popleft()

    def refill(self) -> bool:
        """Gives jobs to the workers whose reports are not yet recorded. True if there were any of both."""
        return len(self._busy()) < len(self.running) and self._start_due()

    def give_up_lost(self, gone_before: float) -> None:
        """Fail the files that went unscored before that time, and have not turned up elsewhere."""
        if not self._store.jobs.lost(gone_before, self._among):
            return
        with self._store.db.transaction():
            for job in self._store.jobs.lost(gone_before, self._among):
                if job.recording_id in self.running:
                    continue
                if self._store.entries([job.sighting_id])[0].run_id:  # From another copy.
                    self._store.jobs.drop(job)
                    self._store.jobs.announce(job.sighting_id)
                elif report := self._store.live.report(job.sighting_id):  # A flag must outlast its file.
                    *steps, summary = report.routing_log
                    steps.append(f"{summary} The rest was not heard: the file went before it could be.")
                    last = replace(report, path=job.path, sha256=job.sha256, routing_log=steps)
                    self._finish(job, Done(Result(last, full=True, reading=None)), self.setup)
                else:
                    cause = job.refusal or "The file is gone, removed or replaced before it could be scored."
                    self._finish(job, failure(job, cause, self.setup), self.setup)

    def close(self) -> None:
        """Jobs in hand stay in the queue, and run again at the next start."""
        for scorer in self._scorers:
            scorer.close()

    def _busy(self) -> list[Attempt]:
        return [attempt for attempt in self.running.values() if not attempt.done]

    def _start_due(self) -> bool:
        scorer, workers, started = self._scorers[-1], self.setup.config.workers, False
        while (
            len(busy := self._busy()) < scorer.capacity
            and len(self.running) < _MOST_UNRECORDED * scorer.capacity
            and time.monotonic() >= self._paused_until
        ):
            long = sum(attempt.job.long for attempt in busy)
            room_for_long = long < scorer.capacity - 1
            due = self._store.jobs.due(workers, self.running, long=room_for_long, among=self._among)
            if not due:
                break
            job, started = due[0], True
            # Long recordings share the cores among themselves; short ones soon give theirs back.
            rivals = long + sum(other.long for other in due) if job.long else len(busy) + len(due)
            threads = -(-workers // min(rivals, scorer.capacity - job.long))
            order = Job(self._source(job), threads=threads, found_at=job.path)
            if calls := self._calls:
                measured = () if job.rerun else calls.measured(job.inode, self.setup)
                order = replace(order, measured=measured, yielding=bool(calls.followed))
            attempt = Attempt(job, order, self.setup, scorer)
            self.running[job.recording_id] = attempt
            threading.Thread(target=self._run, args=[attempt], daemon=True).start()
        return started

    def _source(self, job: Queued) -> str:
        """A first run reads the file itself, under its own extension, unless `add` lent us a copy."""
        entries = self._store.entries([job.sighting_id])
        if entries and (job.rerun or not (job.watched and entries[0].present)):
            return self._store.audio(entries[0])
        return job.path

    def _run(self, attempt: Attempt) -> None:
        try:
            outcome = attempt.run()
        except Exception as error:  # The job must come back, whatever happened to it.
            outcome = Later(self.setup.config.watch.retry_s, f"Cannot score: {error}.", trouble=True)
        attempt.done = isinstance(outcome, Done)
        self._recorder.post(partial(self._write, attempt, outcome))

    def _write(self, attempt: Attempt, outcome: Outcome) -> Callable[[], None]:
        job, line, spent = attempt.job, None, None
        retry_s = self.setup.config.watch.retry_s
        if isinstance(outcome, Missing):
            outcome = self._missing(job)
        match outcome:
            case Done():
                # The change could not queue it again, since it had no verdict or was queued already.
                if outcome.result.full and self._store.voices.changed_since(attempt.started):
                    self._store.jobs.request([job.sighting_id], None, BULK)
                line, spent = self._finish(job, outcome, attempt.setup)
            case Changed(file=file):
                line = self._postpone(job, Later(retry_s, "" if file else "The file is still being written."))
            case Stuck(cause=cause):
                away = self._away(job)
                line = self._postpone(job, Later(_AWAY_S if away else retry_s, away or cause), stuck=True)
            case Later():
                line = self._postpone(job, outcome, stuck=outcome.trouble)
        return partial(self._release, job, outcome, line, spent)

    def _missing(self, job: Queued) -> Outcome:
        if away := self._away(job):
            return Stuck(away)
        if job.rerun:
            return failure(job, "The file is gone, so it was not re-run.", self.setup)
        if job.watched and self._inboxes.watcher_of(job.file):  # Only its watcher can tell where it went.
            self._inboxes.look_again(job.file)
        else:
            self._store.sightings.depart(job.file)
            self._store.jobs.park(job.sighting_id, even_if_kept=True)
        return Later(self.setup.config.watch.retry_s)

    def _away(self, job: Queued) -> str | None:
        watcher = self._inboxes.watcher_of(job.file)
        return watcher.roots.reason(job.file) if watcher else None

    def _postpone(self, job: Queued, later: Later, *, stuck: bool = False) -> str | None:
        long = job.long or later.long
        queued = self._store.jobs.postpone(job, later.delay_s, later.cause, long, later.crashed, stuck)
        news = queued and later.cause not in ("", job.cause, self._away(job))
        return f"waiting {job.name}: {later.cause}" if news else None

    def _finish(self, job: Queued, done: Done, setup: Setup) -> tuple[str | None, Path | None]:
        """A line for the log, and a copy of the audio that is no longer needed."""
        store, report = self._store, done.result.report
        if done.copy:
            store.kept.claim(job.recording_id, done.copy, lent=False)
        if job.priority == BULK and done.result.reading is None:  # Nobody asked for this file by name.
            store.jobs.drop(job)
            return None, None
        recorded = store.jobs.finish(job, done.result, setup.rules.digest)
        line = f"re-ran {job.name}: {report.verdict}. {report.summary}" if recorded and job.rerun else None
        return line, None if setup.needs_audio_later else store.kept.give_back(job.recording_id)

    def _release(self, job: Queued, outcome: Outcome, line: str | None, spent: Path | None) -> None:
        del self.running[job.recording_id]
        if line:
            log.info("%s", tagged(line, job.recording_id))
        if isinstance(outcome, Done):
            self.finished_at.append(time.monotonic())
            self._trouble = None
            if self._calls:
                self._calls.scored(job.inode)
        elif isinstance(outcome, Changed) and outcome.file:
            self._intake.arrived(outcome.file, afresh=True)
        elif isinstance(outcome, Later) and outcome.trouble:
            self._trouble, self._paused_until = outcome.cause, time.monotonic() + outcome.delay_s
        if spent:
            spent.unlink(missing_ok=True)
