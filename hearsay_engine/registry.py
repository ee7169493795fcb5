"""The list of detectors, readable without importing any of them."""

from collections.abc import Iterable
from typing import NamedTuple

from hearsay_engine.errors import ConfigError
from hearsay_engine.report import Role


class Entry(NamedTuple):
    """The class `class_name` lives in the module named after the detector."""

    class_name: str
    roles: tuple[Role, ...]
    about: str


_VOTER: tuple[Role, ...] = ("vote", "evidence")

DETECTORS = {
    "speech_gate": Entry("SpeechGate", ("gate",), "Is there speech to judge?"),
    "screen": Entry("Screen", _VOTER, "Quick probe on a small encoder"),
    "ssl_probe": Entry("SslProbe", _VOTER, "Linear probe on a speech encoder"),
    "ssl_head": Entry("SslHead", _VOTER, "Attention head on the same encoder"),
    "handcrafted": Entry("Handcrafted", _VOTER, "Trees on named acoustic features"),
    "fine_structure": Entry("FineStructure", _VOTER, "Decoder tones and room echoes"),
    "replaced_words": Entry("ReplacedWords", ("raise", "evidence"), "Synthetic words in a real sentence"),
    "second_opinion": Entry("SecondOpinion", ("suppress", "vote", "evidence"), "An outside model"),
    "container": Entry("Container", ("routing",), "Codec, rate and encoder tag"),
    "generator": Entry("GeneratorNamer", ("routing",), "Which tool made flagged speech"),
    "provenance": Entry("Provenance", ("evidence",), "What the file declares"),
    "compression": Entry("Compression", ("evidence",), "Traces of lossy coding"),
    "enf": Entry("Enf", ("evidence",), "Mains hum and its stability"),
    "splice": Entry("Splice", ("evidence",), "Clicks and DC jumps"),
    "speaker_drift": Entry("SpeakerDrift", ("evidence",), "Does the voice stay the same?"),
}

GATE = "speech_gate"
GENERATOR = "generator"
PROVENANCE = "provenance"
REPLACED_WORDS = "replaced_words"
SCREEN = "screen"
SCREEN_WORDS = "screen_words"  # A model of the screen's, and no detector.
SECOND_OPINION = "second_opinion"
VOTERS = tuple(name for name, entry in DETECTORS.items() if entry.roles == _VOTER)


def check_names(names: Iterable[str]) -> list[str]:
    """`names` in the registry's order, without repeats."""
    chosen = set(names)
    if not chosen or chosen - DETECTORS.keys():
        unknown = ", ".join(sorted(chosen - DETECTORS.keys()))
        problem = f"Unknown detector: {unknown}." if unknown else "Name at least one detector."
        raise ConfigError(f"{problem} Allowed: {', '.join(DETECTORS)}.")
    return [name for name in DETECTORS if name in chosen]
