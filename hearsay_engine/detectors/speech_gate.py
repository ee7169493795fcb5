"""Is there speech to judge? Silero and a probe on the encoder decide; five cues say why not."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

import numpy as np

from hearsay_engine.acoustics.conditions import basics
from hearsay_engine.audio import Samples, spectrum
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.source import Source
from hearsay_engine.audio.windows import FRAME_S
from hearsay_engine.detectors.context import Context
from hearsay_engine.detectors.contract import Detector, Finding, Heard
from hearsay_engine.fusion.logistic import sigmoid
from hearsay_engine.models.linear import Probe
from hearsay_engine.settings.rules import Gate
from hearsay_engine.wording import listed

LOUD_DB = 30  # Frames within this of the loudest are the ones searched for a pitch.


@dataclass(frozen=True)
class Cues:
    level_dbfs: float
    voiced_fraction: float
    pitch_deviation: float
    loudness_deviation_db: float
    flatness: float


@dataclass(frozen=True)
class Reading:
    speech: bool
    cues: Cues | None  # They only say why a window is not speech.
    audible_s: float
    voice_s: float
    probability: float  # The probe's; 0 when it was not asked.


def read_cues(clip: Clip) -> Cues:
    loud = clip.loudness_db > clip.loudness_db.max() - LOUD_DB
    voiced = clip.pitch.voiced & loud
    return Cues(
        level_dbfs=basics(clip).values["level_dbfs"],
        voiced_fraction=float(voiced.sum() / loud.sum()),
        pitch_deviation=float(np.log(clip.pitch.hz[voiced]).std()) if voiced.any() else 0.0,
        loudness_deviation_db=basics(clip).values["loudness_deviation_db"],
        flatness=float(spectrum.flatness(clip.power.mean(axis=0)[spectrum.band(60, 7000)])),
    )


def voiced_s(rules: Gate, voice: Samples) -> float:
    return float((voice > rules.voice_probability).sum() * FRAME_S)


def bar(rules: Gate, basic: Mapping[str, float], voice_s: float) -> float | None:
    """The probability that the probe must pass for a window to be speech; None if it cannot be."""
    found = voice_s >= rules.min_voice_s
    if (
        basic["level_dbfs"] < rules.floor_dbfs
        or basic["audible_s"] < rules.min_audible_s
        or (not found and basic["loudness_deviation_db"] < rules.min_loudness_deviation_db)
    ):
        return None
    return rules.veto_below if found else rules.rescue_above


class SpeechGate(Detector[Reading]):
    hears = "all"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._rules = context.rules.gate
        self._probe = Probe(context.models.load("speech_gate"), context.encoder)

    def measure(self, clip: Clip) -> Reading:
        voice_s = voiced_s(self._rules, clip.voice)
        needed = bar(self._rules, basics(clip).values, voice_s)
        probability = 0.0 if needed is None else float(sigmoid(self._probe.logits(clip).mean()))
        speech = needed is not None and probability > needed
        return Reading(speech, None if speech else read_cues(clip), clip.audible_s, voice_s, probability)

    def conclude(self, heard: Heard[Reading], source: Source) -> Finding:
        speech_s = sum(reading.audible_s for _, reading in heard if reading.speech)
        best = max(
            (reading for _, reading in heard),
            key=lambda h: (h.speech, h.voice_s, h.probability, h.cues.level_dbfs if h.cues else 0),
        )
        features = {
            "speech_s": speech_s,
            "voice_s": sum(reading.voice_s for _, reading in heard),
            "speech_probability": best.probability,
        }
        if best.cues:
            return Finding(
                f"No speech to judge: {self._reasons(best, best.cues)}.", asdict(best.cues) | features
            )
        channels = len({span.channel for span, reading in heard if reading.speech})
        across = f", on {channels} channels that differ" if channels > 1 else ""
        return Finding(
            f"Found {speech_s:.1f} s of speech in {source.decoded_s:.1f} s of sound{across}.", features
        )

    def _reasons(self, reading: Reading, cues: Cues) -> str:
        rules = self._rules
        if cues.level_dbfs < rules.silence_dbfs and not reading.voice_s:
            nothing = cues.level_dbfs < rules.floor_dbfs
            return f"silence ({'no signal' if nothing else f'level {cues.level_dbfs:.0f} dBFS'})"
        if reading.audible_s < rules.min_audible_s:
            return f"too little speech (under {rules.min_audible_s} s of sound in a row)"
        unvoiced = cues.voiced_fraction < rules.min_voiced_fraction
        failed = {
            f"unvoiced ({cues.voiced_fraction:.0%} of loud frames have a pitch)": unvoiced,
            f"a tone (the pitch varies by {cues.pitch_deviation:.1%})": (
                not unvoiced and cues.pitch_deviation < rules.min_pitch_deviation
            ),
            f"static (the loudness varies by {cues.loudness_deviation_db:.1f} dB)": (
                cues.loudness_deviation_db < rules.min_loudness_deviation_db
            ),
            f"noise (spectral flatness {cues.flatness:.2f})": cues.flatness > rules.max_flatness,
        }
        return listed(reason for reason, holds in failed.items() if holds) or (
            f"music or other sound that the voice detectors do not take for speech "
            f"({reading.voice_s:.1f} s of it is voice-like)"
        )
