"""Third-party weights: fetched once, checked by hash, and read offline from then on."""

import fcntl
import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hearsay_engine.errors import ModelError, NotInstalledError
from hearsay_engine.files import replacing, sha256_of
from hearsay_engine.models import hub
from hearsay_engine.settings.paths import SHIPPED

ECAPA = "speechbrain/spkrec-ecapa-voxceleb"
SPECTRA = "lab260/Spectra-AASIST"
_FILES = {ECAPA: ["embedding_model.ckpt"], SPECTRA: ["spectra-aasist.onnx"]}
_RECORD = "sha256.json"
_PRECISION = {"cpu": "int8", "cuda": "fp32"}


@dataclass(frozen=True)
class EncoderSpec:
    """A Hugging Face name or a folder, and how many of its layers are kept."""

    backbone: str
    layers: int


SMALL = EncoderSpec("small", 4)  # Carried with the shipped models, and always run on the CPU.


def small_graph() -> Path:
    hub.check(folder := SHIPPED / "models", hub.pinned(SMALL.backbone)["sha256"])
    return folder / "small_encoder.onnx"


class Weights:
    """Each model has a folder here, with a record of its files' hashes, written last."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def encoder(self, spec: EncoderSpec, device: str, origin: Path | None = None) -> Path:
        """The encoder's graph. If it is missing, it is made from `origin` or downloaded."""
        if spec == SMALL:
            return small_graph()
        folder = self._encoder_folder(spec, device)
        if origin or not self.has(spec, device):
            self.make(folder.name, partial(_build, spec, device, origin), again=bool(origin))
        return self.verified(folder) / "encoder.onnx"

    def make(self, name: str, write: Callable[[Path], None], *, again: bool) -> None:
        """For a model that is made here from published files. `write` fills the folder that it is given.

        Whatever it hides there outlasts a failure, so that a download can carry on.
        """
        folder = self._folder(name)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with (folder / ".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if (folder / _RECORD).exists() and not again:  # Another process got there first.
                    return
                (draft := folder / ".draft").mkdir(exist_ok=True)
                write(draft)
                _record(folder, [file.replace(folder / file.name).name for file in list(draft.glob("[!.]*"))])
                shutil.rmtree(draft)
        except OSError as error:
            raise ModelError(f"Cannot write weights to {folder}: {error.strerror}.") from error

    def has(self, spec: EncoderSpec, device: str) -> bool:
        return spec == SMALL or (self._encoder_folder(spec, device) / _RECORD).exists()

    def optional(self, name: str, install_as: str, *, verify: bool = True) -> Path:
        """The folder of a model that only `hearsay weights <install_as>` fetches."""
        if os.path.isdir(name):
            return Path(name)
        if not os.path.exists(self._folder(name) / _RECORD):
            raise NotInstalledError(f"{name} is not installed; run `hearsay weights {install_as}`.")
        return self.verified(self._folder(name)) if verify else self._folder(name)

    def install(self, name: str, origin: Path | None = None) -> Path:
        """Copy an optional model here, from `origin` or from Hugging Face."""
        files, folder = published(name, origin, _FILES.get(name, ())), self._folder(name)
        for file in files:
            with replacing(folder / file.name) as draft:
                shutil.copyfile(file, draft)
        _record(folder, [file.name for file in files])
        return folder

    def installed(self) -> list[Path]:
        return sorted(record.parent for record in self.root.glob(f"*/{_RECORD}"))

    def verified(self, folder: Path) -> Path:
        try:
            hub.check(folder, json.loads((folder / _RECORD).read_bytes()))
        except (OSError, ValueError, ModelError) as error:
            raise ModelError(
                f"The weights in {folder} are damaged: {error} Delete that folder and run `hearsay weights`."
            ) from error
        return folder

    def _encoder_folder(self, spec: EncoderSpec, device: str) -> Path:
        return self._folder(f"{spec.backbone}-{spec.layers}-layers-{_PRECISION[device]}")

    def _folder(self, name: str) -> Path:
        return self.root / re.sub(r"[^\w.-]+", "--", name).strip("-.")


def _build(spec: EncoderSpec, device: str, origin: Path | None, folder: Path) -> None:
    from hearsay_engine.models.building.build import build
    from hearsay_engine.models.runtime import write_shareable

    graph, on_cpu = folder / "encoder.onnx", device == "cpu"
    try:
        build(spec.backbone, spec.layers, origin, graph, int8=on_cpu)
    except ModelError as error:
        raise ModelError(f"Cannot make the encoder from {origin or spec.backbone}. {error}") from error
    if on_cpu:
        write_shareable(plain := graph.rename(folder / "plain.onnx"), graph)
        plain.unlink()


def published(name: str, origin: Path | None, patterns: Sequence[str]) -> list[Path]:
    """The files of an optional model, checked against the manifest if it is listed."""
    folder = origin or Path(name)
    if not origin and not folder.is_dir():
        print(f"Fetching {name} from Hugging Face, once.", file=sys.stderr)
        folder = hub.download(name, patterns) if patterns else hub.download_model(name)
    patterns = patterns or [*hub.TRANSFORMERS_FILES, hub.OLDER_FORMAT]
    if not (files := [file for pattern in patterns for file in folder.glob(pattern)]):
        raise ModelError(f"{folder} holds none of the files of {name} ({', '.join(patterns)}).")
    hub.check(folder, hub.pinned(name).get("sha256", {}))
    return files


def _record(folder: Path, names: Sequence[str]) -> None:
    with replacing(folder / _RECORD) as draft:
        draft.write_text(json.dumps({name: sha256_of(folder / name) for name in names}, indent=2))
