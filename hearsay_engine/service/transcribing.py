"""The daemon's lane for transcripts: one at a time, in a process that lives while there is work."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from hearsay_engine.errors import ModelError, ServiceError
from hearsay_engine.report import Report
from hearsay_engine.service.recorder import Recorder
from hearsay_engine.store.own_log import tagged
from hearsay_engine.store.store import Store
from hearsay_engine.store.transcripts import BY_HAND, BY_RULE
from hearsay_engine.words.transcript import Transcript
from hearsay_engine.workers.jobs import Setup
from hearsay_engine.workers.transcriber import Transcriber

log = logging.getLogger("hearsay")

_IDLE_S = 60.0  # An operator who asks for one transcript often asks for the next.
_RETRY_S = 60.0
_NICENESS = 5  # Scoring comes first: where they share a core, it gets three quarters.


class Transcribing:
    def __init__(self, store: Store, recorder: Recorder) -> None:
        self._store, self._recorder = store, recorder
        self._busy: Transcriber | None = None
        self._worker: Transcriber | None = None
        self._idle_until = self._retry_at = 0.0
        self.problem: str | None = None

    def use(self, setup: Setup) -> None:
        """A transcript that is under way is finished with the old settings."""
        if self._worker and self._worker is not self._busy:
            self._worker.kill()
        self._worker = Transcriber(setup.config, max(1, setup.config.workers // 2), _NICENESS)
        self._retry_at, self.problem = 0.0, None

    def step(self) -> None:
        if self._busy or not self._worker:
            return
        resting = time.monotonic() < self._retry_at
        if due := self._store.transcripts.due(BY_HAND if resting else BY_RULE):
            self._start(self._worker, *due)
        elif time.monotonic() > self._idle_until and self._worker.alive:
            self._worker.kill()

    def close(self) -> None:
        """The one in hand stays wanted, and is made at the next start."""
        for worker in filter(None, (self._busy, self._worker)):
            worker.kill()

    def _start(self, worker: Transcriber, recording_id: int, asked: int) -> None:
        store = self._store
        try:
            entry = next(entry for entry in store.of(recording_id))
            report = store.report(entry)
        except StopIteration, ServiceError:
            store.transcripts.fail(recording_id, "The recording has no verdict yet.")
            return

        def run(report: Report) -> None:
            try:
                outcome: Transcript | Exception = worker.transcribe(report)
            except Exception as error:  # The lane must come free, whatever happened.
                outcome = error
            self._recorder.post(partial(self._write, recording_id, entry.name, asked, outcome))

        self._busy = worker
        threading.Thread(target=run, args=[replace(report, path=store.audio(entry))], daemon=True).start()

    def _write(
        self, recording_id: int, name: str, asked: int, outcome: Transcript | Exception
    ) -> Callable[[], None]:
        # What a rule asks for waits until the model is installed. A person is told at once.
        retry = isinstance(outcome, ModelError) and asked == BY_RULE
        if isinstance(outcome, Transcript):
            self._store.transcripts.keep(recording_id, outcome)
        else:
            self._store.transcripts.fail(recording_id, str(outcome), retry=retry)

        known = bool(self._store.of(recording_id, 1))  # The log must not name what was forgotten meanwhile.

        def release() -> None:
            if self._busy and self._busy is not self._worker:
                self._busy.kill()
            self._busy, self._idle_until = None, time.monotonic() + _IDLE_S
            if retry:
                self.problem, self._retry_at = f"Cannot transcribe: {outcome}", time.monotonic() + _RETRY_S
                return
            if made := isinstance(outcome, Transcript):
                self.problem = None
            if known:
                line = f"transcribed {name}" if made else f"could not transcribe {name}: {outcome}"
                log.info("%s", tagged(line, recording_id))

        return release
