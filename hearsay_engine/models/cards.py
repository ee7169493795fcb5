"""The models that this project trains: a safetensors file and a JSON card that holds its hash."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hearsay_engine.errors import ModelError
from hearsay_engine.files import replacing
from hearsay_engine.models.weights import EncoderSpec
from hearsay_engine.registry import GENERATOR, REPLACED_WORDS, SCREEN_WORDS, VOTERS
from hearsay_engine.settings.paths import CARD, SHIPPED, model_cards

if TYPE_CHECKING:
    from numpy.typing import NDArray

FORMAT = 2
CALIBRATION = "calibration"
ANCHORS = "anchors"


@dataclass(frozen=True)
class Model:
    arrays: Mapping[str, NDArray[Any]]
    card: Mapping[str, Any]

    @property
    def encoders(self) -> list[EncoderSpec]:
        return _encoders(self.card)

    @property
    def encoder(self) -> EncoderSpec:
        return self.encoders[0]

    @property
    def widened(self) -> dict[str, NDArray[Any]]:
        """Large networks are stored in half precision, in which numpy is slow."""
        return {name: array.astype("f4", copy=False) for name, array in self.arrays.items()}


class Models:
    """The shipped models, each replaced by one of the same name in `own`, if there is one."""

    def __init__(self, own: Path | None = None) -> None:
        folders = [SHIPPED / "models", *([own] if own else [])]
        self.files = {
            card.name.removesuffix(CARD): card for folder in folders for card in model_cards(folder)
        }
        cards = {name: _read_card(name, card) for name, card in self.files.items()}
        # The calibration names its voters. One that it has never met has no vote with these models.
        voters = cards.get(CALIBRATION, {}).get("voters", VOTERS)
        # Nor is a second encoder run for a detector that is younger than the folder.
        running = {spec for name in voters for spec in _encoders(cards.get(name, {}))}
        unwanted = [name for name in VOTERS if name not in voters]
        younger = REPLACED_WORDS, SCREEN_WORDS, GENERATOR
        unwanted += [name for name in younger if set(_encoders(cards.get(name, {}))) - running]
        self.cards = {name: card for name, card in cards.items() if name not in unwanted}
        self._loaded: dict[str, Model] = {}

    @cached_property
    def version(self) -> str:
        """Names this exact set of models; every report carries it."""
        return hashlib.sha256(json.dumps(self.cards, sort_keys=True).encode()).hexdigest()[:12]

    @property
    def encoders(self) -> set[EncoderSpec]:
        return {spec for card in self.cards.values() for spec in _encoders(card)}

    def load(self, name: str) -> Model:
        """It is read and verified once, and then shared."""
        if name not in self._loaded:
            self._loaded[name] = self._read(name)
        return self._loaded[name]

    def _read(self, name: str) -> Model:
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


def _encoders(card: Mapping[str, Any]) -> list[EncoderSpec]:
    return [EncoderSpec(**spec) for spec in card.get("encoders", [])]


def _read_card(name: str, path: Path) -> dict[str, Any]:
    try:
        card: dict[str, Any] = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise ModelError(f"Cannot read the model card {path}: {error}") from error
    if card.get("format") == 1:
        card = _from_format_1(name, card)
    if card.get("format") != FORMAT:
        raise ModelError(f"{path} has format {card.get('format')}; this Hearsay reads 1 to {FORMAT}.")
    return card


def _from_format_1(name: str, card: dict[str, Any]) -> dict[str, Any]:
    """Its cards had one encoder at most, and did not name their features or conditions."""
    names: dict[str, Any] = json.loads(Path(__file__).with_name("format_1.json").read_bytes()).get(name, {})
    encoders = {"encoders": [card.pop("encoder")]} if "encoder" in card else {}
    return card | names | encoders | {"format": 2}
