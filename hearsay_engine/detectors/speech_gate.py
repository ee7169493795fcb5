"""Is there speech to judge? Silero and a probe on the encoder decide; five cues say why not."""

from dataclasses import asdict, dataclass

import numpy as np

from hearsay_engine.audio import spectrum
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.prepare import rms
from hearsay_engine.audio.source import Source
from hearsay_engine.audio.windows import FRAME_S
from hearsay_engine.detectors.context import Context
from hearsay_engine.detectors.contract import Detector, Finding, Heard
from hearsay_engine.fusion.logistic import sigmoid
from hearsay_engine.models.linear import tap_logits, taps_of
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
class Hearing:
    speech: bool
    cues: Cues
    audible_s: float
    voice_s: float
    probability: float  # The probe's; 0 when it was not asked.


def read_cues(clip: Clip) -> Cues:
    loud = clip.loudness_db > clip.loudness_db.max() - LOUD_DB
    voiced = clip.pitch.voiced & loud
    return Cues(
        level_dbfs=20 * float(np.log10(max(rms(clip.samples - clip.samples.mean()), 1e-10))),
        voiced_fraction=float(voiced.sum() / loud.sum()),
        pitch_deviation=float(np.log(clip.pitch.hz[voiced]).std()) if voiced.any() else 0.0,
        loudness_deviation_db=float(clip.loudness_db.std()),
        flatness=float(spectrum.flatness(clip.power.mean(axis=0)[spectrum.band(60, 7000)])),
    )


class SpeechGate(Detector[Hearing]):
    hears = "all"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._rules = context.rules.gate
        self._probe = context.models.load("speech_gate")
        self._encoder = context.encoder(self._probe.encoder)

    def measure(self, clip: Clip) -> Hearing:
        rules, cues = self._rules, read_cues(clip)
        voice_s = float((clip.voice > rules.voice_probability).sum() * FRAME_S)
        found = voice_s >= rules.min_voice_s
        if (
            cues.level_dbfs < rules.floor_dbfs
            or clip.audible_s < rules.min_audible_s
            or (not found and cues.loudness_deviation_db < rules.min_loudness_deviation_db)
        ):
            return Hearing(False, cues, clip.audible_s, voice_s, 0.0)
        pooled = self._encoder.pooled(clip, taps_of(self._probe.arrays))
        probability = float(sigmoid(tap_logits(self._probe.arrays, pooled).mean()))
        speech = probability > (rules.veto_below if found else rules.rescue_above)
        return Hearing(speech, cues, clip.audible_s, voice_s, probability)

    def conclude(self, heard: Heard[Hearing], source: Source) -> Finding:
        speech_s = sum(hearing.audible_s for _, hearing in heard if hearing.speech)
        best = max(
            (hearing for _, hearing in heard),
            key=lambda h: (h.speech, h.voice_s, h.probability, h.cues.level_dbfs),
        )
        features = asdict(best.cues) | {
            "speech_s": speech_s,
            "voice_s": sum(hearing.voice_s for _, hearing in heard),
            "speech_probability": best.probability,
        }
        if not speech_s:
            return Finding(f"No speech to judge: {self._reasons(best)}.", features)
        channels = len({span.channel for span, hearing in heard if hearing.speech})
        across = f", on {channels} channels that differ" if channels > 1 else ""
        return Finding(
            f"Found {speech_s:.1f} s of speech in {source.decoded_s:.1f} s of sound{across}.", features
        )

    def _reasons(self, hearing: Hearing) -> str:
        rules, cues = self._rules, hearing.cues
        if cues.level_dbfs < rules.silence_dbfs and not hearing.voice_s:
            nothing = cues.level_dbfs < rules.floor_dbfs
            return f"silence ({'no signal' if nothing else f'level {cues.level_dbfs:.0f} dBFS'})"
        if hearing.audible_s < rules.min_audible_s:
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
            f"({hearing.voice_s:.1f} s of it is voice-like)"
        )
