"""A decoder's steady tones and a room's echoes, which are too fine for the encoder's mel spectrogram."""

from statistics import fmean

from hearsay_engine.acoustics.fine_structure import fine_structure
from hearsay_engine.acoustics.tones import FRAME_RATES_HZ, comb_name
from hearsay_engine.audio.source import Source
from hearsay_engine.detectors.ballot import Vote
from hearsay_engine.detectors.contract import Heard
from hearsay_engine.detectors.tree_voter import Reading, TreeVoter

NAMED_COMB_SD = 8.0  # A weaker comb is too often chance to be worth naming.
NAMED_COMB_LOGIT = 1.5  # Hum and whine fall on these rates too, so the trees must also be fairly sure.


class FineStructure(TreeVoter):
    name = "fine_structure"
    subject = "The spectrum's fine structure puts"
    features = staticmethod(fine_structure)

    def explain(self, deciding: Heard[Vote[Reading]], source: Source) -> tuple[str, dict[str, float]]:
        reason, features = super().explain(deciding, source)
        strength, rate_hz = max((features[comb_name(rate)], rate) for rate in FRAME_RATES_HZ)
        if strength > NAMED_COMB_SD and fmean(vote.logit for _, vote in deciding) > NAMED_COMB_LOGIT:
            comb = f"it has steady tones every {rate_hz:.4g} Hz, a frame rate of neural decoders"
            reason, features = f"{comb}; {reason}", features | {"decoder_rate_hz": rate_hz}
        return reason, features
