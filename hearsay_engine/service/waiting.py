"""Sees queued jobs through: by waiting for the daemon, or by standing in for it."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing

from hearsay_engine.errors import ServiceError
from hearsay_engine.service.presence import belongs_to_service, read_health
from hearsay_engine.service.recorder import TICK_S, Recorder
from hearsay_engine.settings.config import Config
from hearsay_engine.store.store import Store


def wait_for(config: Config, store: Store, sightings: Sequence[int], on_left: Callable[[int], None]) -> None:
    """Returns when none of `sightings` has a job. Raises if one is stuck; it then stays queued."""
    store.jobs.retry_now(sightings)

    def unfinished() -> bool:
        on_left(left := store.jobs.count_of(sightings))
        for cause in store.jobs.stuck(sightings):
            raise ServiceError(f"The work stays queued. {cause}")
        return bool(left)

    while unfinished():
        if read_health(config.state_dir):
            time.sleep(TICK_S)
        else:
            _stand_in(config, store, sightings, lambda: unfinished() and not read_health(config.state_dir))


def _stand_in(config: Config, store: Store, sightings: Sequence[int], needed: Callable[[], bool]) -> None:
    """It takes no lock and runs no action, so the daemon can start at any time, and will do the rest."""
    from hearsay_engine.service.dispatcher import Dispatcher
    from hearsay_engine.service.inboxes import Inboxes
    from hearsay_engine.service.intake import Intake
    from hearsay_engine.workers.jobs import Setup

    setup, recorder = Setup.load(config), Recorder(store)
    inboxes = Inboxes(store, recorder)
    with (
        closing(Intake(store, setup, recorder, inboxes)) as intake,
        closing(Dispatcher(store, recorder, intake, inboxes, sightings)) as dispatcher,
    ):
        dispatcher.use(setup)
        while needed():
            dispatcher.step()
            dispatcher.give_up_lost(time.time())
            recorder.wait()
            recorder.record()
    write_reports(store)


def write_reports(store: Store) -> None:
    """Bring reports/ up to date, where no daemon is going to."""
    if not read_health(store.state_dir) and not belongs_to_service(store.state_dir):
        while store.report_files.write_some():
            pass
