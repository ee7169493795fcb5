"""What detectors are built from: settings, rules, and models that are loaded once."""

from functools import cached_property

from hearsay_engine.errors import NotInstalledError
from hearsay_engine.fusion.conditions import Conditions
from hearsay_engine.fusion.judge import Fusion
from hearsay_engine.models.cards import Model, Models
from hearsay_engine.models.encoder import Encoder
from hearsay_engine.models.weights import SMALL, EncoderSpec, Weights
from hearsay_engine.settings.config import Config
from hearsay_engine.settings.rules import Rules


class Context:
    def __init__(self, config: Config, rules: Rules) -> None:
        self.config, self.rules = config, rules
        self.models = Models(config.models_dir)
        self.weights = Weights(config.weights_dir)
        self.encoders: dict[EncoderSpec, Encoder] = {}

    def encoder(self, spec: EncoderSpec) -> Encoder:
        """Models trained on the same encoder get the same object, and so share its pass."""
        if spec not in self.encoders:
            device = "cpu" if spec == SMALL else self.config.device
            self.encoders[spec] = Encoder(self.weights.encoder(spec, device), device)
        return self.encoders[spec]

    def trained(self, name: str) -> Model:
        """A model that a folder from `hearsay train` may be without."""
        if name not in self.models.cards:
            raise NotInstalledError(f"the models in {self.config.models_dir} were trained without it.")
        return self.models.load(name)

    @cached_property
    def fusion(self) -> Fusion:
        return Fusion(self.models, self.rules)

    @cached_property
    def conditions(self) -> Conditions:
        return Conditions(self.fusion.model, self.encoder)
