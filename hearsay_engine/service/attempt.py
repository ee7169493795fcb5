"""One try at one queued job, and the ways in which it can end."""

import os
import stat
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from hearsay_engine.archives import file_on_disk, open_recording
from hearsay_engine.audio.formats import deciding_suffix
from hearsay_engine.detectors.availability import unavailable
from hearsay_engine.errors import AudioError, HearsayError
from hearsay_engine.files import digest_of
from hearsay_engine.fusion import defaults
from hearsay_engine.service.looking import look, signature_at
from hearsay_engine.store.jobs import Queued, Result
from hearsay_engine.store.kept import write_copy
from hearsay_engine.store.records import File, signature, stamp
from hearsay_engine.workers.jobs import Job, Scorer, Setup
from hearsay_engine.workers.retry import GiveUp, Later, after_error

KEPT_VERDICTS = ("synthetic", "uncertain")


@dataclass(frozen=True)
class Done:
    result: Result
    copy: Path | None = None  # Of the audio, to be kept.


@dataclass(frozen=True)
class Stuck:
    """The file is there, and cannot be read until someone mends the cause."""

    cause: str


@dataclass(frozen=True)
class Missing:
    """Nothing is at the path. The file may have been moved, or removed, or its share may be away."""


@dataclass(frozen=True)
class Changed:
    """The file is not the one that was queued. `file` is what it is now, unless it is still being written."""

    file: File | None


Outcome = Done | Later | Stuck | Missing | Changed


def failure(job: Queued, cause: str, setup: Setup, *, tried: bool = False) -> Done:
    """`tried` says that the recording itself is at fault, so that moving it would not help."""
    report = defaults.failure(job.path, cause, setup.model, job.sha256)
    return Done(Result(report, full=not job.rerun, reading=job.reading if tried else None))


class Attempt:
    """Runs on a thread of its own. `order` is for the scorer, and names the job's path or a copy."""

    def __init__(self, job: Queued, order: Job, setup: Setup, scorer: Scorer) -> None:
        self.job, self.setup, self.scorer = job, setup, scorer
        self._source, self._order = order.path, order
        self.started = time.time()
        self.progress: float | None = None
        self.done = False  # It has its report, which may not be recorded yet.

    def run(self) -> Outcome:
        if self.job.refusal:
            return failure(self.job, self.job.refusal, self.setup)
        try:
            file = file_on_disk(self._source)
            if not stat.S_ISREG(os.lstat(file).st_mode):
                return Missing()
            # Held open, so that a file which is moved while it is scored keeps its result.
            with open(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as held:
                return self._score(file, held)
        except FileNotFoundError, NotADirectoryError:
            return Missing()
        except OSError as error:
            return Stuck(f"The file cannot be opened yet: {error.strerror}.")
        except HearsayError as error:
            outcome = after_error(error, self.job.attempts, self.setup.config)
            if isinstance(outcome, GiveUp):
                return failure(self.job, outcome.cause, self.setup, tried=True)
            return outcome

    def _score(self, file: str, held: IO[bytes]) -> Outcome:
        job, config = self.job, self.setup.config
        before = os.fstat(held.fileno())
        seen = stamp(signature(before))
        if not job.sha256:
            return self._unread(before, held)
        if self._source == job.path and not job.rerun and seen != stamp(job.signature):
            return self._changed(before)
        detectors, full = self._detectors()
        sent = replace(self._order, detectors=detectors, longest_s=None if job.long else config.watch.long_s)
        report = self.scorer.score(sent, lambda share: setattr(self, "progress", share))
        after = os.fstat(held.fileno())
        if report.sha256 == job.sha256 and stamp(signature(after)) == seen:
            result = Result(replace(report, path=job.path), full, deciding_suffix(self._source))
            return self._keeping(result, None if file != self._source else held)
        if stamp(signature_at(file)) != seen:  # It was moved or written to under the worker.
            return Later(config.watch.settle_s)
        if report.sha256 and (job.rerun or not job.signature):
            return failure(job, "The file has changed since it was scored, so it was not re-run.", self.setup)
        if report.sha256:
            return self._changed(after)
        if file != self._source or config.limits.size_problem(after.st_size):
            return failure(job, report.summary, self.setup, tried=True)
        return Stuck(report.summary)  # It opened here, so the fault is on the worker's side.

    def _detectors(self) -> tuple[list[str] | None, bool]:
        """Those to ask for, and whether they make a full run: all that are configured and can run."""
        if not self.job.detectors:
            return None, True
        chosen, usual = set(self.job.detectors.split(",")), set(self.setup.detectors)
        full = chosen >= usual - unavailable(self.setup.config).keys()
        return sorted(chosen | usual if full else chosen), full

    def _unread(self, status: os.stat_result, held: IO[bytes]) -> Outcome:
        """It could not be read when it came. Now it opens, and a limit that it was past may be higher."""
        changed = self._changed(status)
        if changed.file and not self.job.rerun:
            digest_of(held)  # A fault in reading it is a cause to show.
        elif changed.file:
            found = {found.path: found for found in look(changed.file, self.setup.config)}.get(self.job.path)
            if not (found and found.sha256):
                return failure(self.job, (found and found.problem) or "This is no recording.", self.setup)
        return changed

    def _changed(self, status: os.stat_result) -> Changed:
        job = self.job
        quiet = abs(time.time() - status.st_ctime) > self.setup.config.watch.held_s
        if not quiet and stamp(signature(status)) != stamp(job.signature):
            return Changed(None)
        name = job.name.removesuffix(job.path.removeprefix(job.file))
        return Changed(File.of(job.file, name, status, watched=job.watched))

    def _keeping(self, result: Result, held: IO[bytes] | None) -> Outcome:
        config, report = self.setup.config, result.report
        if not (config.keep_audio and result.full and report.verdict in KEPT_VERDICTS and report.sha256):
            return Done(result)
        try:
            with held or open_recording(self._source, config.unpacking) as source:
                return Done(result, write_copy(config.state_dir, source, result.reading or "", report.sha256))
        except AudioError, FileNotFoundError:  # It changed or moved, as the next try will find.
            return Later(config.watch.settle_s)
        except OSError as error:
            cause = f"Cannot keep audio in {config.state_dir}: {error.strerror}."
            return Later(config.watch.retry_s, cause, trouble=True)
