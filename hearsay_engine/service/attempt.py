"""One try at one queued job, and the ways in which it can end."""

import os
import stat
import time
from dataclasses import dataclass, replace
from pathlib import Path

from hearsay_engine.errors import HearsayError, TooLongError, WorkerLostError
from hearsay_engine.files import sha256_of
from hearsay_engine.fusion import defaults
from hearsay_engine.report import Report
from hearsay_engine.store.job_queue import JobQueue, Queued, signature
from hearsay_engine.workers.jobs import Job, Scorer, Setup

_BEHIND_TWIN_S = 0.2


@dataclass(frozen=True)
class Done:
    report: Report
    current: bool  # Whether it becomes the file's verdict, or only sits beside it.
    original: int | None = None
    missing: bool = False


@dataclass(frozen=True)
class Later:
    delay_s: float
    cause: str = ""
    long: bool = False
    crashed: bool = False
    trouble: bool = False  # The fault is the daemon's, and would stop any file.


@dataclass(frozen=True)
class Unchanged:
    """Only the file's times or mode changed, so its report stands."""


Outcome = Done | Later | Unchanged


class Attempt:
    """Runs on a thread of its own. `in_hand` maps the hashes being scored to their jobs."""

    def __init__(
        self, job: Queued, setup: Setup, scorer: Scorer, threads: int, in_hand: dict[str, int]
    ) -> None:
        self.job, self.setup, self.scorer = job, setup, scorer
        self._threads, self._in_hand = threads, in_hand
        self._retry_s = setup.config.watch.retry_s
        self.sha256: str | None = None
        self.progress: float | None = None

    def run(self) -> Outcome:
        attempts = self.setup.config.limits.attempts
        try:
            return self._score()
        except (FileNotFoundError, NotADirectoryError):
            return self._gone()
        except OSError as error:
            return Later(self._retry_s, f"The file cannot be opened yet: {error.strerror}.")
        except TooLongError:
            return Later(0, long=True)
        except WorkerLostError as error:
            if self.job.attempts + 1 >= attempts:
                return self._failed(error.final(attempts))
            return Later(0, f"Trying again: {error}", crashed=True)
        except HearsayError as error:
            return Later(self._retry_s, str(error), trouble=True)

    def _score(self) -> Outcome:
        job, config = self.job, self.setup.config
        before = os.lstat(job.path)
        if not stat.S_ISREG(before.st_mode):
            return self._gone()
        being_written = Later(self._retry_s, "The file is still being written.")
        touched = signature(before) != job.signature and not job.rerun
        if touched and abs(time.time() - before.st_ctime) < config.watch.held_s:
            return being_written
        if problem := config.limits.size_problem(before.st_size):
            return self._failed(problem)
        self.sha256 = sha256_of(Path(job.path))
        if job.rerun and job.sha256 not in (None, self.sha256):
            return self._failed("The file has changed since it was scored, so it was not re-run.")
        if not job.rerun and (known := self._known(self.sha256)):
            return known
        detectors = job.detectors.split(",") if job.detectors else None
        sent = Job(job.path, detectors, self._threads, None if job.long else config.watch.long_s)
        report = self.scorer.score(sent, lambda share: setattr(self, "progress", share))
        if signature(os.lstat(job.path)) != signature(before):
            return being_written
        if report.sha256 is None:  # It opened here a moment ago, so the cause should pass.
            return Later(self._retry_s, report.summary)
        return Done(report, current=detectors is None)

    def _known(self, sha256: str) -> Outcome | None:
        job, setup = self.job, self.setup
        if sha256 == job.sha256 and job.verdict != "failed":
            return Unchanged()
        if self._in_hand.setdefault(sha256, job.id) != job.id:
            return Later(_BEHIND_TWIN_S)
        with JobQueue(setup.config.state_dir) as queue:
            original = queue.original(job, sha256, setup.model, setup.rules.digest, ",".join(setup.detectors))
            if original is None:
                return None
            (entry,) = queue.entries([original])
            report = queue.report(entry)
        log = [f"A duplicate of {entry.name}: the same bytes, so not scored again.", *report.routing_log]
        return Done(replace(report, path=job.path, routing_log=log), True, original)

    def _gone(self) -> Done:
        when = "so it was not re-run" if self.job.rerun else "removed before it could be scored"
        return replace(self._failed(f"The file is gone, {when}."), missing=True)

    def _failed(self, cause: str) -> Done:
        """A re-run that could not happen must not cost the file the verdict that it has."""
        report = defaults.failure(self.job.path, cause, self.setup.model, self.sha256)
        return Done(report, current=not self.job.rerun)
