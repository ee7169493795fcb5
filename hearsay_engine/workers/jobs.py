"""What is sent to a scoring process, whether it is on this machine or in a cluster."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

from hearsay_engine.models.cards import Models
from hearsay_engine.models.weights import Weights
from hearsay_engine.registry import DETECTORS, GATE, check_names
from hearsay_engine.report import Report
from hearsay_engine.settings.config import Config
from hearsay_engine.settings.rules import Rules, load_rules

OnProgress = Callable[[float | None], None]  # The share done, if the length is known.


@dataclass(frozen=True)
class Setup:
    config: Config
    rules: Rules
    model: str

    @classmethod
    def load(cls, config: Config) -> Setup:
        """Also fetches any missing weights, here, where the progress bar can be seen."""
        rules, models = load_rules(config.rules_dir), Models(config.models_dir)
        if not config.cluster:
            for spec in models.encoders:
                Weights(config.weights_dir).encoder(spec, config.device)
        return cls(config, rules, models.version)

    def for_workers(self) -> Setup:
        """Without the actions, which may hold passwords."""
        triage = self.rules.triage.model_copy(update={"actions": {}})
        return replace(self, rules=replace(self.rules, triage=triage))

    @property
    def needs_audio_later(self) -> bool:
        """Whether a rule may read a recording after its verdict."""
        triage = self.rules.triage
        return bool(triage.transcribe) or any(action.copy_to for action in triage.actions.values())

    @property
    def detectors(self) -> list[str]:
        return check_names([GATE, *(self.config.detectors or DETECTORS)])


@dataclass(frozen=True)
class Job:
    path: str
    detectors: list[str] | None = None
    threads: int = 1
    longest_s: float | None = None  # A longer recording is handed back with `TooLongError`.
    found_at: str | None = None  # Where `path` is our own copy.
    measured: tuple[bytes, ...] = ()  # While it was a live call.
    yielding: bool = False  # Live calls come first.


class Scorer(Protocol):
    """Scores up to `capacity` jobs at once, one for each calling thread."""

    @property
    def capacity(self) -> int: ...

    @property
    def problem(self) -> str | None:
        """Why jobs would wait though nothing has failed, for the daemon's health. Never blocks."""

    def start(self) -> None:
        """Load the models now, raising whatever is wrong with them."""

    def score(self, job: Job, on_progress: OnProgress | None = None) -> Report:
        """Raises `WorkerLostError` if the file crashed or hung its process: see `retry`."""

    def close(self) -> None: ...
