"""What detectors are built from: settings, rules, and models that are loaded once."""

from functools import cached_property

from hearsay_engine.config import Config
from hearsay_engine.encoder.encoder import Encoder
from hearsay_engine.fusion import Fusion
from hearsay_engine.models import Models
from hearsay_engine.rules import Rules
from hearsay_engine.weights import EncoderSpec, Weights


class Context:
    def __init__(self, config: Config, rules: Rules) -> None:
        self.config, self.rules = config, rules
        self.models = Models(config.models_dir)
        self.weights = Weights(config.weights_dir)
        self.encoders: dict[EncoderSpec, Encoder] = {}

    def encoder(self, spec: EncoderSpec) -> Encoder:
        """Models trained on the same encoder get the same object, and so share its pass."""
        if spec not in self.encoders:
            device = self.config.device
            self.encoders[spec] = Encoder(self.weights.encoder(spec, device), device)
        return self.encoders[spec]

    @cached_property
    def fusion(self) -> Fusion:
        return Fusion(self.models, self.rules)
