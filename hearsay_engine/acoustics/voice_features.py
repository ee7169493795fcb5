"""Every feature family that the handcrafted voter reads."""

from hearsay_engine.acoustics import Measures, excitation, prosody, spectral
from hearsay_engine.audio.clip import Clip


def voice_features(clip: Clip) -> Measures:
    measures = Measures()
    for family in (spectral, prosody, excitation):
        family.measure(clip, measures)
    return measures
