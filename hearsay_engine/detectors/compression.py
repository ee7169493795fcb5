"""Was the audio once lossy-coded, whatever its container now says?"""

import numpy as np

from hearsay_engine.acoustics.codec_traces import codec_traces
from hearsay_engine.audio import Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.source import Source
from hearsay_engine.detectors.context import Context
from hearsay_engine.detectors.contract import NOTICED, Detector, Finding, Heard
from hearsay_engine.fusion.logistic import sigmoid
from hearsay_engine.models.trees import walk
from hearsay_engine.report import NEUTRAL
from hearsay_engine.wording import percent, short_of

NARROW_HZ = 4600  # Telephone audio has too little of the band that holds the traces.


class Compression(Detector[tuple[float, Samples]]):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        model = context.models.load("compression")
        self._trees, self._names = model.arrays, model.card["features"]

    def measure(self, clip: Clip) -> tuple[float, Samples]:
        values = codec_traces(clip).vector(self._names)
        return walk(self._trees, values)[0], values

    def conclude(self, heard: Heard[tuple[float, Samples]], source: Source) -> Finding:
        values = np.median([values for _, (_, values) in heard], axis=0)
        features = dict(zip(self._names, values.tolist(), strict=True))
        reach = f"the sound reaches {features['bandwidth_hz'] / 1000:.1f} kHz"
        if source.rate_hz <= 8000:
            reach = f"the file is sampled at {source.rate_hz / 1000:g} kHz"
        if features["bandwidth_hz"] < NARROW_HZ or source.rate_hz <= 8000:
            return Finding(f"Too narrow a band to show codec traces: {reach}.", features)
        chance = float(sigmoid(np.median([logit for _, (logit, _) in heard])))
        bar = self.context.rules.evidence.compression_probability
        found, estimate = chance > bar, percent(chance)
        finding = "Traces of lossy coding" if found else "No clear traces of lossy coding"
        if found != source.lossy:
            finding += f", though the file is {'lossy' if source.lossy else 'lossless'}"
        if not found and chance > NEUTRAL:
            estimate = "{}%, and clear ones would reach {}%".format(*short_of(100 * chance, 100 * bar, 0))
        return Finding(
            f"{finding}: holes fill {features['local_holes_mean']:.1%} of 3 to 7 kHz and {reach}; "
            f"the traces alone put lossy coding at {estimate}.",
            features | {"lossy_probability": chance},
            NOTICED if found else NEUTRAL,
        )
