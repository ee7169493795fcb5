"""Which detectors cannot run, and why, found without loading any model."""

from hearsay_engine.errors import NotInstalledError
from hearsay_engine.models.weights import ECAPA, Weights
from hearsay_engine.settings.config import Config


def optional_weights(config: Config) -> dict[str, tuple[str, str]]:
    """For each detector that needs a further download: the model, and what `hearsay weights` calls it."""
    needs = {"second_opinion": (config.second_opinion.model, "second_opinion")}
    if config.speaker_drift.embedder == "ecapa":
        needs["speaker_drift"] = ECAPA, "ecapa"
    return needs


def unavailable(config: Config) -> dict[str, str]:
    reasons = {}
    for detector, need in optional_weights(config).items():
        try:
            Weights(config.weights_dir).optional(*need, verify=False)
        except NotInstalledError as error:
            reasons[detector] = str(error)
    return reasons
