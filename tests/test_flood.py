"""Workers are not kept waiting for the store, but do not run far ahead of it."""

from contextlib import closing

from hearsay_engine import load_config
from hearsay_engine.service import dispatcher as module
from hearsay_engine.service.inboxes import Inboxes
from hearsay_engine.service.intake import Intake, take
from hearsay_engine.service.looking import look
from hearsay_engine.service.recorder import Recorder
from hearsay_engine.store.records import File
from hearsay_engine.store.store import Store
from hearsay_engine.workers.jobs import Setup
from tests.daemons import until
from tests.sounds import save, silence


def test_scoring_goes_on_while_reports_wait_to_be_recorded(site, monkeypatch):
    monkeypatch.setattr(module, "_MOST_UNRECORDED", 2)
    setup = Setup.load(load_config(site.config))
    with Store(site.state, create=True) as store:
        for number in range(6):
            path = save(site.inbox / f"{number}.wav", silence(0.3 + number / 10))
            file = File.of(str(path), path.name, path.stat(), watched=True)
            with store.db.transaction():
                take(store, setup, file, look(file, setup.config))
        inboxes = Inboxes(store, recorder := Recorder(store))
        with (
            closing(Intake(store, setup, recorder, inboxes)) as intake,
            closing(module.Dispatcher(store, recorder, intake, inboxes)) as dispatcher,
        ):
            dispatcher.use(setup)
            dispatcher.step()
            until(lambda: not dispatcher.refill() and sum(a.done for a in dispatcher.running.values()) == 4)
            assert not dispatcher.refill() and (len(dispatcher.running), store.jobs.count()) == (4, 6)

            def drained():
                recorder.wait()
                recorder.record()
                dispatcher.step()
                return not store.jobs.count()

            until(drained)
    assert site.sql("SELECT verdict, count(*) FROM runs GROUP BY 1") == [("gated", 6)]
