"""The daemon's work on one open store. If the store is lost or put back, a new shift starts."""

import logging
import sqlite3
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

from hearsay_engine.errors import ServiceError, StoreLostError
from hearsay_engine.service.actions import ActionRunner
from hearsay_engine.service.calls import Calls
from hearsay_engine.service.dispatcher import Dispatcher
from hearsay_engine.service.inboxes import Inboxes, own_folders
from hearsay_engine.service.intake import Intake
from hearsay_engine.service.recorder import TICK_S, Recorder
from hearsay_engine.service.transcribing import Transcribing
from hearsay_engine.store.store import Store
from hearsay_engine.wording import counted
from hearsay_engine.workers.jobs import Setup

log = logging.getLogger("hearsay")

_RETENTION_S, _GIVE_BACK_S = 600, 1
_PASSING = {  # Faults of the store's surroundings, and not of the store.
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR),
    *(sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_NOMEM),
}


class Shift:
    """After a loss, the store is checked first, and `while_checking` called meanwhile."""

    def __init__(self, setup: Setup, while_checking: Callable[[], None] | None = None) -> None:
        with ExitStack() as stack:
            self.store = store = stack.enter_context(Store(setup.config.state_dir, create=not while_checking))
            if while_checking and (damage := store.damage(while_checking)):
                raise StoreLostError(f"{store.db.file} is damaged: {damage}.")
            self._recorder = recorder = Recorder(store)
            self.inboxes = stack.enter_context(closing(Inboxes(store, recorder)))
            self.intake = stack.enter_context(closing(Intake(store, setup, recorder, self.inboxes)))
            self.calls = stack.enter_context(closing(Calls(store, recorder, self.inboxes)))
            self.dispatcher = stack.enter_context(
                closing(Dispatcher(store, recorder, self.intake, self.inboxes, calls=self.calls))
            )
            self.actions = ActionRunner(store, recorder, setup)
            self._words = stack.enter_context(closing(Transcribing(store, recorder)))
            self._store_problem: str | None = None
            self._progress = store.progress()
            self._more_reports, self._give_back_at = False, 0.0
            store.db.compact()
            store.report_files.sweep()
            if aside := store.report_files.set_aside_if_orphaned():
                log.info("this store is new; the reports of the one before it are now in %s", aside)
            store.kept.sweep()
            if while_checking or store.report_files.ahead():
                store.report_files.rewrite_all()
            self.use(setup)
            self.inboxes.tend()
            self.close = stack.pop_all().close

    @property
    def problems(self) -> list[str]:
        own = filter(None, (self._store_problem, self.dispatcher.problem, self._words.problem))
        return [*own, *self.inboxes.problems, *self.calls.problems, *self.actions.problems]

    def use(self, setup: Setup) -> None:
        """If `setup` cannot be used, this raises and nothing changes."""
        own_folders(setup.config, setup.rules.triage)
        self.dispatcher.use(setup)
        self._words.use(setup)
        self.setup = self.intake.setup = self.actions.setup = self.calls.setup = setup
        self.inboxes.watch(setup.config, setup.rules.triage, self.intake, self.calls)
        self._retention_at, self._retention_after = 0.0, 0

    def step(self) -> None:
        """Wait briefly for news, record it, and start whatever is due."""
        self._recorder.wait(0.02 if self._more_reports else TICK_S)
        try:
            self._check_store()
            self._keep_workers_fed()
            self._check_store()
            self._work()
            self._check_store()
        except StoreLostError:
            raise
        except (sqlite3.Error, OSError, ServiceError) as error:
            if isinstance(error, sqlite3.Error) and not _will_pass(error):
                raise StoreLostError(f"{self.store.db.file} is damaged: {error}.") from error
            cause = error.strerror if isinstance(error, OSError) else error
            self._store_problem = f"Cannot write to {self.store.state_dir}: {cause}. Work is on hold."
            time.sleep(TICK_S)
        else:
            self._store_problem = None

    def finish(self) -> None:
        """Let the actions under way end, since one that is done but not recorded would be done again."""
        deadline = time.monotonic() + self.setup.rules.triage.action_timeout_s + 1
        with suppress(sqlite3.Error, OSError):
            while self.actions.running and time.monotonic() < deadline:
                self._recorder.wait()
                self._recorder.record()
            self.store.report_files.write_some()

    def _keep_workers_fed(self) -> None:
        """In a flood, a worker gets its next file first, and one commit then takes several outcomes."""
        deadline = time.monotonic() + TICK_S
        while not self._store_problem and self.dispatcher.refill():
            if (left_s := deadline - time.monotonic()) <= 0:
                return
            self._recorder.gather(left_s)

    def _work(self) -> None:
        self._recorder.record()
        self.inboxes.tend()
        self.calls.step()
        self.dispatcher.step()
        caught_up = self.inboxes.caught_up  # Read first: a file is in the intake before this passes it.
        if not self.intake.in_hand:
            self.dispatcher.give_up_lost(caught_up)
        self.actions.step()
        self._words.step()
        if time.monotonic() >= self._give_back_at:
            self._give_back_at = time.monotonic() + _GIVE_BACK_S
            self.store.kept.give_back_spent()
        self._more_reports = self.store.report_files.write_some()
        self._retain()

    def _check_store(self) -> None:
        if self.store.db.replaced():
            raise StoreLostError(f"{self.store.db.file} was deleted, emptied or replaced.")
        (salt, commits), before = self.store.progress(), self._progress
        if salt != before[0] or commits < before[1]:
            raise StoreLostError(f"{self.store.db.file} was overwritten by another store or a backup.")
        self._progress = salt, commits

    def _retain(self) -> None:
        days = {verdict: count for verdict, count in self.setup.config.retention_days.items() if count}
        if days and time.monotonic() >= self._retention_at:
            count, self._retention_after = self.store.erasure.expire(days, self._retention_after)
            if count:
                log.info("forgot %s, past retention_days", counted(count, "recording"))
            if not self._retention_after:
                self._retention_at = time.monotonic() + min(_RETENTION_S, min(days.values()) * 86_400)


def _will_pass(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _PASSING
