"""The recordings that `report` and `words` are about: from the store if it has them, or else scored now."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from hearsay_engine.errors import ConfigError, ServiceError
from hearsay_tui.commands.score import scored

if TYPE_CHECKING:
    from hearsay_engine.settings.config import Config
    from hearsay_tui.case import Case, Fresh


def subjects(settings: Config, file: str, if_several: str = "") -> Iterator[Case | Fresh]:
    """With `if_several`, an archive of more than one is refused with that advice."""
    from hearsay_engine.archives import file_on_disk
    from hearsay_engine.service.presence import read_health
    from hearsay_engine.workers.batch import expand
    from hearsay_engine.workers.jobs import Setup
    from hearsay_tui.case import Fresh

    if not os.path.isfile(file_on_disk(file)):
        try:
            known = _stored(settings, file)
        except ServiceError as error:
            raise ServiceError(f"There is no file at {file}. {error}") from error
        yield known
        return
    members = expand([os.path.abspath(file)], settings)
    if if_several and len(members) > 1:
        raise ConfigError(f"{file} holds {len(members):,} recordings. {if_several}")
    unseen = []
    for member in members:
        try:
            case = _stored(settings, member.path)
        except ServiceError:  # No store, or no verdict in it.
            case = None
        stalled = case and case.entry.provisional and not read_health(settings.state_dir)
        if case and case.entry.present and not stalled:
            yield case
        else:
            unseen.append(member)
    if unseen:
        setup = Setup.load(settings)
        # All are scored first, so that those processes have gone before Whisper is loaded.
        yield from [Fresh(report, setup.rules.digest) for report in scored(setup, unseen)]


def _stored(settings: Config, file: str) -> Case:
    from hearsay_engine.store.store import Store
    from hearsay_tui.case import Case

    with Store(settings.state_dir) as store:
        return Case.load(store, store.find(file), check_disk=True)
