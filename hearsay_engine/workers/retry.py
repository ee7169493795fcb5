"""The one retry policy: what follows when a scorer raises in place of giving a report."""

from dataclasses import dataclass

from hearsay_engine.errors import HearsayError, TooLongError, WorkerLostError
from hearsay_engine.settings.config import Config
from hearsay_engine.wording import counted


@dataclass(frozen=True)
class Later:
    """The job runs again after `delay_s`."""

    delay_s: float
    cause: str = ""
    long: bool = False  # It goes among the long recordings.
    crashed: bool = False  # It used up one of `limits.attempts`.
    trouble: bool = False  # The fault is the scorer's, and would stop any file.


@dataclass(frozen=True)
class GiveUp:
    """The file is `failed`, with this cause."""

    cause: str


def after_error(error: HearsayError, crashes: int, config: Config) -> Later | GiveUp:
    """`crashes` counts the job's earlier tries that came back `crashed`."""
    if isinstance(error, TooLongError):
        return Later(0, long=True)
    if not isinstance(error, WorkerLostError):
        return Later(config.watch.retry_s, str(error), trouble=True)
    if crashes + 1 < config.limits.attempts:
        return Later(0, f"Trying again: {error}", crashed=True)
    return GiveUp(f"Scoring was tried {counted(crashes + 1, 'time')} and given up: {error}")
