"""Searches the store's voiceprints: for a like voice, and for voices that recur among the flagged."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hearsay_engine.errors import ConfigError, ServiceError
from hearsay_engine.settings.config import Config
from hearsay_engine.settings.rules import load_rules
from hearsay_engine.speakers.voiceprints import Scale, among, bounded
from hearsay_engine.store.jobs import BULK
from hearsay_engine.store.records import Entry
from hearsay_engine.store.store import Store

CONSENT = (
    "To search by voice, Hearsay must keep a voiceprint of each speaker. Voiceprints are biometric data, "
    "and the law may require consent for them. `forget` and retention erase them, and "
    "`hearsay voices keep off` erases them all. Stored files are scored again to get theirs."
)
CAUTION = (
    "A likeness is a lead, never an identification: a good clone matches its target, and strangers can too."
)
MOST_GROUPED = 2000  # Flagged speakers, the newest first.


@dataclass(frozen=True)
class Like:
    entry: Entry
    likeness: float
    speaker: int  # In that recording,
    like: int  # and in the one that was asked about.


@dataclass(frozen=True)
class Recurring:
    """A voice in several flagged recordings. The first entry is the most typical."""

    entries: list[Entry]
    speaker: int  # In the first.


def start_keeping(store: Store, config: Config) -> int:
    """Gives how many stored recordings were queued to get their voiceprints."""
    return len(store.jobs.request(allow(store, config), None, BULK))


def allow(store: Store, config: Config) -> list[int]:
    """Keep voiceprints from now on. Gives the sightings that must be scored again to get theirs."""
    if config.keep_voiceprints is False:
        raise ConfigError("The config forbids keeping voiceprints (keep_voiceprints: false).")
    store.voices.keep(True)
    return store.voices.unprinted(Scale.of(config).maker)


def stop_keeping(store: Store, config: Config) -> None:
    if config.keep_voiceprints:
        raise ConfigError("The config says keep_voiceprints: true. Change that first.")
    store.voices.keep(False)
    if cause := store.db.compact():
        raise ServiceError(f"The voiceprints are erased, but scraps may be left in {store.db.file}: {cause}.")


def check_keeping(store: Store, config: Config) -> None:
    if config.keep_voiceprints is False:
        raise ConfigError("A search by voice needs voiceprints, which the config forbids (keep_voiceprints).")
    if not store.voices.keeping:
        raise ConfigError(f"{CONSENT} To agree, run `hearsay voices keep on`.")


def stored_voiceprints(store: Store, config: Config, recording_id: int | None) -> dict[int, bytes]:
    scale = Scale.of(config)
    return {
        number: packed for number, packed in store.voices.of(recording_id or 0).items() if scale.fits(packed)
    }


def similar(store: Store, config: Config, entry: Entry, limit: int = 50) -> list[Like]:
    check_keeping(store, config)
    if not (voiceprints := stored_voiceprints(store, config, entry.recording_id)):
        why = (
            "It is waiting to be scored."
            if entry.waiting is not None
            else "Score it again, if it has speech."
        )
        raise ServiceError(f"{entry.name} has no voiceprint. {why}")
    return like(store, config, voiceprints, entry.recording_id, limit)


def like(
    store: Store, config: Config, voiceprints: Mapping[int, bytes], but: int | None, limit: int
) -> list[Like]:
    """The recordings with a speaker like one of these, the most alike first. `but` is one to leave out."""
    scale, least = Scale.of(config), load_rules(config.rules_dir).speakers.listed_above
    numbers, best = list(voiceprints), dict[int, tuple[float, int, int]]()
    for page in store.voices.pages(scale.maker):
        table = scale.likeness([packed for _, _, packed in page], list(voiceprints.values()))
        closest, seen = table.max(axis=1), set[int]()
        for at in map(int, np.argsort(-closest)):
            if closest[at] <= least or len(seen) == limit:
                break
            if (recording_id := page[at][0]) != but:
                seen.add(recording_id)
                found = float(closest[at]), page[at][1], numbers[table[at].argmax()]
                best[recording_id] = max(found, best.get(recording_id, found))
    ranked = sorted(best.items(), key=lambda item: -item[1][0])[:limit]
    return [
        Like(entry, bounded(likeness), speaker, own)
        for recording_id, (likeness, speaker, own) in ranked
        for entry in _shown(store, recording_id)
    ]


def recurring(store: Store, config: Config, since: float | None) -> list[Recurring]:
    """The largest first. Each member is like the group's first, so that no chain joins two voices."""
    scale = Scale.of(config)
    if config.keep_voiceprints is False or not (
        flagged := store.voices.flagged(scale.maker, since or 0, MOST_GROUPED)
    ):
        return []
    prints = [packed for _, _, packed in flagged]
    near = scale.likeness(prints, prints) > among(
        load_rules(config.rules_dir).speakers.grouped_above, len(prints)
    )
    np.fill_diagonal(near, True)
    groups, neighbours = [], near.sum(axis=1)
    while neighbours[centre := int(neighbours.argmax())] > 1:
        members = np.flatnonzero(near[centre])
        neighbours -= near[:, members].sum(axis=1)
        neighbours[members], near[:, members] = 0, False
        recordings = dict.fromkeys(flagged[at][0] for at in (centre, *members))
        if len(entries := [entry for each in recordings for entry in _shown(store, each)]) > 1:
            groups.append(Recurring(entries, flagged[centre][1]))
    return sorted(groups, key=lambda group: -len(group.entries))


def _shown(store: Store, recording_id: int) -> list[Entry]:
    """One sighting, present if any is; or none, if it was forgotten just now."""
    return sorted(store.of(recording_id, 20), key=lambda entry: not entry.present)[:1]
