"""The probe and the search for replaced words, on a small encoder that hears every window."""

from typing import TYPE_CHECKING

from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.source import Source
from hearsay_engine.detectors.ballot import Vote
from hearsay_engine.detectors.context import Context
from hearsay_engine.detectors.contract import Heard
from hearsay_engine.detectors.ssl_probe import SslProbe
from hearsay_engine.detectors.voter import Voter
from hearsay_engine.models.linear import Probe
from hearsay_engine.models.word_heads import WordFinder, strongest
from hearsay_engine.registry import SCREEN, SCREEN_WORDS

if TYPE_CHECKING:
    from hearsay_engine.fitting.bench import Bench
    from hearsay_engine.fitting.folds import Fitted, Folds


class Screen(Voter[float]):
    """A vote's detail is the strength of the window's most suspect word, which only the cascade reads."""

    name = SCREEN
    subject = "The quick probe puts"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._probe = Probe(self.model, context.encoder)
        self._words = WordFinder(context.trained(SCREEN_WORDS), context.encoder)

    @classmethod
    def fit(cls, data: Folds, bench: Bench) -> Fitted:
        return SslProbe.fit(data, bench.small)

    def vote(self, clip: Clip) -> tuple[float, float]:
        return float(self._probe.logits(clip).mean()), strongest(self._words.logits(clip))

    def explain(self, deciding: Heard[Vote[float]], source: Source) -> tuple[str, dict[str, float]]:
        return "it reads a small copy of the speech encoder", {}
