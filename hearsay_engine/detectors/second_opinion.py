"""An off-the-shelf detector, heard on the few windows that the voters suspect most."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.source import Source
from hearsay_engine.detectors.availability import optional_weights
from hearsay_engine.detectors.context import Context
from hearsay_engine.detectors.contract import Detector, Finding, Heard, moment
from hearsay_engine.errors import ModelError
from hearsay_engine.extras import needing
from hearsay_engine.fusion.logistic import sigmoid
from hearsay_engine.models.runtime import open_session
from hearsay_engine.wording import counted

Margin = Callable[[Samples], float]

SPECTRA_SAMPLES = 64_600
PRE_EMPHASIS = 0.97
_SYNTHETIC = re.compile(r"(deep)?fake|spoof(ed)?|synthetic|synthesi[sz]ed|generated|ai(voice)?")
_NEGATED = {"not", "non", "no"}


class SecondOpinion(Detector[float]):
    hears = "suspects"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        settings = context.config.second_opinion
        self._name = Path(settings.model).name
        folder = context.weights.optional(*optional_weights(context.config)["second_opinion"])
        if (graph := folder / "spectra-aasist.onnx").exists():
            self._margin = _spectra(graph, context.config.device)
        else:
            self._margin = _classifier(folder, settings.synthetic_label)

    def measure(self, clip: Clip) -> float:
        return self._margin(clip.samples)  # As decoded: outside models never saw our preparation.

    def conclude(self, heard: Heard[float], source: Source) -> Finding:
        margin = float(np.mean([value for _, value in heard]))
        span, highest = max(heard, key=lambda item: item[1])
        peak = ""
        if len(heard) > 1:
            peak = f", highest from {moment(span.start_s, span.channel, source, 0)}"
        leaning = "neither way" if round(margin, 1) == 0 else "synthetic" if margin > 0 else "real"
        return Finding(
            f"{self._name} leans {leaning}, with a mean margin of "
            f"{margin:+z.1f} over {counted(len(heard), 'window')}{peak}.",
            {"margin": margin, "highest_margin": highest, "windows": len(heard)},
            float(sigmoid(margin)),
        )


def _spectra(graph: Path, device: str) -> Margin:
    session = open_session(graph, device=device)
    found = [(item.name, item.shape[1:]) for item in (*session.get_inputs(), *session.get_outputs())]
    expected = [("wav", [SPECTRA_SAMPLES]), ("logits", [2])]
    # A dimension that the graph leaves open has a name, or None, in place of a number.
    if len(found) != 2 or any(
        name != wanted or len(shape) != 1 or (isinstance(shape[0], int) and shape != size)
        for (name, shape), (wanted, size) in zip(found, expected, strict=True)
    ):
        raise ModelError(f"{graph} has inputs and outputs {found}; expected {expected}.")

    def margin(samples: Samples) -> float:
        emphasised = np.r_[samples[:1], samples[1:] - np.float32(PRE_EMPHASIS) * samples[:-1]]
        looped = np.resize(emphasised, max(len(samples), SPECTRA_SAMPLES))  # As its authors do.
        starts = sorted({0, len(looped) - SPECTRA_SAMPLES})
        logits = np.concatenate(
            [session.run(None, {"wav": looped[None, at : at + SPECTRA_SAMPLES]})[0] for at in starts]
        )
        return float((logits[:, 0] - logits[:, 1]).mean())

    return margin


def _classifier(folder: Path, label: str | None) -> Margin:
    with needing("classifier", "An outside classifier"):
        import torch
        from transformers import AutoFeatureExtractor, AutoModelForAudioClassification
        from transformers.utils import logging

    logging.disable_progress_bar()
    model = AutoModelForAudioClassification.from_pretrained(folder).eval()
    extract = AutoFeatureExtractor.from_pretrained(folder)
    index = synthetic_index(model.config.id2label, label)

    def margin(samples: Samples) -> float:
        with torch.inference_mode():
            logits = model(**extract(samples.copy(), sampling_rate=RATE, return_tensors="pt")).logits[0]
        others = torch.cat([logits[:index], logits[index + 1 :]])
        return float(logits[index] - (others.logsumexp(0) if len(others) else 0))

    return margin


def synthetic_index(labels: dict[int, str], named: str | None) -> int:
    """Published classifiers disagree on which output means fake, so it is never guessed."""

    def matches(label: str) -> bool:
        if named is not None:
            return label == named
        words = re.findall(r"[a-z]+", label.lower())
        return any(map(_SYNTHETIC.fullmatch, words)) and not _NEGATED & set(words)

    found = [index for index, label in labels.items() if matches(label)]
    if len(found) != 1:
        raise ModelError(
            "Cannot tell which of the classifier's labels means synthetic. Set "
            f"second_opinion.synthetic_label to one of: {', '.join(labels.values())}."
        )
    return found[0]
