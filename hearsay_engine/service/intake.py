"""Takes settled files into the store: as new recordings, copies, moves, or not at all."""

import os
import threading
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue

from hearsay_engine.service import looking
from hearsay_engine.service.inboxes import Inboxes
from hearsay_engine.service.recorder import Recorder
from hearsay_engine.service.sidecars import fields_beside, stem_of_sidecar
from hearsay_engine.store.records import File, Found, Maker, is_missing, size_of, stamp
from hearsay_engine.store.store import Store
from hearsay_engine.walk import Ignored
from hearsay_engine.workers.jobs import Setup

_READERS = 2  # For each size.
_LARGE_BYTES = 32 * 2**20  # Hashing these must not hold up the small ones.

Sequel = Callable[[], object] | None


def maker_of(setup: Setup) -> Maker:
    return Maker(setup.model, setup.rules.digest, ",".join(setup.detectors))


def take(store: Store, setup: Setup, file: File, recordings: list[Found]) -> list[int]:
    """Inside a transaction. Gives the sightings."""
    recordings = looking.described(file, recordings, setup.config)
    return store.sightings.take(file, recordings, maker_of(setup), partial(looking.has_left, arrival=file))


class Intake:
    """`arrived` and `departed` are for any thread."""

    def __init__(self, store: Store, setup: Setup, recorder: Recorder, inboxes: Inboxes) -> None:
        self._store, self.setup, self._recorder, self._inboxes = store, setup, recorder, inboxes
        self.others: set[str] = set()  # Files that are no recordings.
        self.in_hand: set[File] = set()
        self._lanes: list[SimpleQueue[File | None]] = [SimpleQueue(), SimpleQueue()]
        for lane in self._lanes * _READERS:
            threading.Thread(target=self._read, args=[lane], daemon=True).start()

    def close(self) -> None:
        for lane in self._lanes * _READERS:
            lane.put(None)

    def arrived(self, file: File, *, afresh: bool = False) -> None:
        """`afresh` has it read, whatever its signature says."""
        if file not in self.in_hand:
            self.in_hand.add(file)
            self._recorder.post(partial(self._sort, file, afresh))

    def departed(self, path: str, seen: str | None) -> None:
        self._recorder.post(partial(self._depart, path, seen))

    def _sort(self, file: File, afresh: bool) -> Sequel:
        if not afresh and (why := self._store.passed.why(file)):
            return partial(self._done, file, other=why == "other")
        if not afresh and (sha256 := self._store.sightings.hash_of(file)):
            return self._take(file, [looking.whole(file, sha256)])
        return partial(self._lanes[size_of(file.signature) > _LARGE_BYTES].put, file)

    def _read(self, lane: SimpleQueue[File | None]) -> None:
        while file := lane.get():
            self._recorder.post(partial(self._take, file, looking.look(file, self.setup.config)))

    def _take(self, file: File, recordings: list[Found]) -> Sequel:
        if looking.signature_at(file.path) != file.signature:  # What was read is already out of date.
            return partial(self._done, file, stale=True)
        passed = self._store.passed
        wanted = [found for found in recordings if not passed.forgotten(file, found.path, found.sha256)]
        take(self._store, self.setup, file, wanted)
        if not wanted:
            passed.remember(file, "forgotten" if recordings else "other")
        if not recordings and (stem := stem_of_sidecar(file.path)):
            self._describe(stem)
        return partial(self._done, file, other=not recordings)

    def _describe(self, stem: str) -> None:
        """A sidecar has come after its audio. Audio that has changed too will read it on its own arrival."""
        ignored = Ignored(self.setup.config.watch.ignore)
        for path, seen in self._store.sightings.named(stem).items():
            if stem in (path, os.path.splitext(path)[0]) and stamp(looking.signature_at(path)) == stamp(seen):
                self._store.sightings.describe(path, {"sidecar": fields_beside(path, ignored)})

    def _done(self, file: File, *, other: bool = False, stale: bool = False) -> None:
        if stale:
            self._inboxes.look_again(file.path)
        (self.others.add if other else self.others.discard)(file.path)
        self.in_hand.discard(file)

    def _depart(self, path: str, seen: str | None) -> Sequel:
        if not is_missing(path):
            return partial(self._inboxes.keep_track, path)
        self._store.sightings.depart(path)
        self._store.passed.drop(path, seen)
        return partial(self.others.discard, path)
