"""The models that this project trains: a safetensors file and a JSON card that holds its hash."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hearsay_engine.errors import ModelError
from hearsay_engine.files import replacing
from hearsay_engine.models.weights import EncoderSpec
from hearsay_engine.settings.paths import CARD, SHIPPED, model_cards

if TYPE_CHECKING:
    from numpy.typing import NDArray

FORMAT = 1
CALIBRATION = "calibration"


@dataclass(frozen=True)
class Model:
    arrays: Mapping[str, "NDArray[Any]"]
    card: Mapping[str, Any]

    @property
    def encoder(self) -> EncoderSpec:
        return EncoderSpec(**self.card["encoder"])


class Models:
    """The shipped models, each replaced by one of the same name in `own`, if there is one."""

    def __init__(self, own: Path | None = None) -> None:
        folders = [SHIPPED / "models", *([own] if own else [])]
        self.files = {
            card.name.removesuffix(CARD): card for folder in folders for card in model_cards(folder)
        }
        self.cards = {name: _read_card(card) for name, card in self.files.items()}

    @property
    def version(self) -> str:
        """Names this exact set of models; every report carries it."""
        return hashlib.sha256(json.dumps(self.cards, sort_keys=True).encode()).hexdigest()[:12]

    @property
    def encoders(self) -> set[EncoderSpec]:
        return {EncoderSpec(**card["encoder"]) for card in self.cards.values() if "encoder" in card}

    def load(self, name: str) -> Model:
        from safetensors.numpy import load

        if name not in self.cards:
            raise ModelError(f"There is no {name} model. Reinstall Hearsay.")
        file = self.files[name].with_name(f"{name}.safetensors")
        try:
            content = file.read_bytes()
        except OSError as error:
            raise ModelError(f"Cannot read {file}: {error.strerror}.") from error
        if hashlib.sha256(content).hexdigest() != self.cards[name]["sha256"]:
            raise ModelError(f"{file} does not match the hash on its card. Restore or retrain it.")
        return Model(load(content), self.cards[name])


def save_model(folder: Path, name: str, model: Model) -> str:
    """Write a model and its card, and give its hash."""
    from safetensors.numpy import save

    content = save({key: array.copy(order="C") for key, array in model.arrays.items()})
    digest = hashlib.sha256(content).hexdigest()
    with replacing(folder / f"{name}.safetensors") as draft:
        draft.write_bytes(content)
    with replacing(folder / f"{name}{CARD}") as draft:
        card = {**model.card, "format": FORMAT, "sha256": digest}
        draft.write_text(json.dumps(card, indent=1) + "\n")
    return digest


def _read_card(path: Path) -> dict[str, Any]:
    try:
        card: dict[str, Any] = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise ModelError(f"Cannot read the model card {path}: {error}") from error
    if card.get("format") != FORMAT:
        raise ModelError(f"{path} has format {card.get('format')}; this Hearsay reads {FORMAT}.")
    return card
