"""Sees queued re-runs through: by waiting for the daemon, or by standing in for it."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import closing

from hearsay_engine.errors import ServiceError
from hearsay_engine.report import Report
from hearsay_engine.service.dispatcher import TICK_S, Dispatcher
from hearsay_engine.service.presence import Presence, read_health
from hearsay_engine.settings.config import Config
from hearsay_engine.store.job_queue import JobQueue
from hearsay_engine.workers.jobs import Setup


def wait_for(
    config: Config, queue: JobQueue, jobs: Sequence[int], on_left: Callable[[int], None]
) -> list[Report]:
    among = "IN (SELECT value FROM json_each(?))"

    def unfinished() -> bool:
        left, causes = queue.db.execute(
            f"SELECT count(*), min(cause) FROM jobs WHERE id {among}", [json.dumps(jobs)]
        ).fetchall()[0]
        on_left(left)
        if causes and not causes.startswith("Trying again"):
            raise ServiceError(f"The re-run stays queued. {causes}")
        return bool(left)

    while unfinished() and read_health(config.state_dir):
        time.sleep(TICK_S)
    if unfinished():
        presence = Presence(config.state_dir)
        try:
            with closing(Dispatcher(Setup.load(config), reruns_only=True)) as dispatcher:
                while unfinished():
                    dispatcher.step()
        finally:
            presence.release()
    rows = queue.db.execute(f"SELECT report FROM runs WHERE job_id {among}", [json.dumps(jobs)])
    return [Report.from_json(row[0]) for row in rows]
