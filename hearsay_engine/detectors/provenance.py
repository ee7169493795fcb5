"""What the file declares about its origin. Never a vote: a declaration can be forged, or stripped."""

from itertools import pairwise

from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.source import Source
from hearsay_engine.audio.windows import VOICE_PROBABILITY
from hearsay_engine.detectors.context import Context
from hearsay_engine.detectors.contract import NOTICED, Detector, Finding, Heard, by_channel
from hearsay_engine.provenance.credentials import Credentials
from hearsay_engine.provenance.declarations import declarations, described
from hearsay_engine.provenance.watermark import MARKED, Perth
from hearsay_engine.wording import listed

_DOUBT = "That can be forged, or be about the picture."
_ABSENCE = "That says nothing: most generators declare nothing, and saving a copy removes it."


class Provenance(Detector[float | None]):
    """It measures only the watermark. The rest is in the file, not the sound."""

    hears = "all"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._credentials = Credentials(context.config.provenance.trust_list)
        self._perth = Perth() if context.config.provenance.watermark else None

    def measure(self, clip: Clip) -> float | None:
        if not self._perth or clip.audible_s < self.context.rules.gate.min_audible_s:
            return None
        return self._perth(clip.samples) if (clip.voice > VOICE_PROBABILITY).any() else None

    def conclude(self, heard: Heard[float | None], source: Source) -> Finding:
        """Leaves what it finds in `source`, for the report and the verdict."""
        found = declarations(source, self._credentials, self.context.rules.evidence.generators)
        source.declarations = found = [MARKED, *found] if self._marked(heard) else found
        declaring = [described(one) for one in found if one.declares_synthetic]
        others = [described(one) for one in found if not one.declares_synthetic]
        features = {"declarations": len(found), "declares_synthetic": bool(declaring)}
        carries = f" It carries {listed(others)}." if others else ""
        if declaring:
            evidence = f"The file declares itself generated, in {listed(declaring)}. {_DOUBT}{carries}"
            return Finding(evidence, features, NOTICED)
        return Finding(f"The file does not declare itself generated. {_ABSENCE}{carries}", features)

    def _marked(self, heard: Heard[float | None]) -> bool:
        """A long recording needs two windows in a row, since one in hundreds could match by chance."""
        bar = self.context.rules.evidence.watermark_above
        for windows in by_channel(heard).values():
            marks = [value > bar for _, value in windows if value is not None]
            if any(marks) if len(marks) <= 2 else any(map(all, pairwise(marks))):
                return True
        return False
