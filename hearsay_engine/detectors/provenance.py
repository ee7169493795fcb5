"""What the file declares about its origin. Never a vote: a declaration can be forged, or stripped."""

from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.source import Source
from hearsay_engine.detectors.contract import NOTICED, Detector, Finding, Heard
from hearsay_engine.provenance.declarations import described
from hearsay_engine.wording import listed

_ABSENCE = "That says nothing: most generators declare nothing, and saving a copy removes it."


class Provenance(Detector[None]):
    hears = "all"

    def measure(self, clip: Clip) -> None:
        return None

    def conclude(self, heard: Heard[None], source: Source) -> Finding:
        declaring = [described(found) for found in source.declarations if found.declares_synthetic]
        others = [described(found) for found in source.declarations if not found.declares_synthetic]
        features = {"declarations": len(source.declarations), "declares_synthetic": bool(declaring)}
        carries = f" It carries {listed(others)}." if others else ""
        if declaring:
            doubt = "That can be forged, or be about the picture."
            return Finding(
                f"The file declares itself generated, in {listed(declaring)}. {doubt}{carries}",
                features,
                NOTICED,
            )
        return Finding(f"The file does not declare itself generated. {_ABSENCE}{carries}", features)
