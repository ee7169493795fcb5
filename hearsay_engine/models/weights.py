"""Third-party weights: fetched once, checked by hash, and read offline from then on."""

import fcntl
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hearsay_engine.errors import ModelError, NotInstalledError
from hearsay_engine.files import replacing, sha256_of
from hearsay_engine.settings.paths import SHIPPED

ECAPA = "speechbrain/spkrec-ecapa-voxceleb"
SPECTRA = "lab260/Spectra-AASIST"
_FILES = {ECAPA: ["embedding_model.ckpt"], SPECTRA: ["spectra-aasist.onnx"]}
_TRANSFORMERS_FILES = ["config.json", "preprocessor_config.json", "model*.safetensors*"]
_OLDER_FORMAT = "pytorch_model.bin"  # transformers reads it as tensors only, running no code.
_RECORD = "sha256.json"
_PRECISION = {"cpu": "int8", "cuda": "fp32"}


@dataclass(frozen=True)
class EncoderSpec:
    """A Hugging Face name or a folder, and how many of its layers are kept."""

    backbone: str
    layers: int


class Weights:
    """Each model has a folder here, with a record of its files' hashes, written last."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def encoder(self, spec: EncoderSpec, device: str, origin: Path | None = None) -> Path:
        """The exported encoder. If it is missing, it is made from `origin` or downloaded."""
        folder = self._encoder_folder(spec, device)
        if origin or not self.has(spec, device):
            try:
                self._export(spec, _PRECISION[device], folder, origin)
            except OSError as error:
                raise ModelError(f"Cannot write weights to {folder}: {error.strerror}.") from error
        return self.verified(folder) / "encoder.onnx"

    def has(self, spec: EncoderSpec, device: str) -> bool:
        return (self._encoder_folder(spec, device) / _RECORD).exists()

    def optional(self, name: str, install_as: str, *, verify: bool = True) -> Path:
        """The folder of a model that only `hearsay weights <install_as>` fetches."""
        if os.path.isdir(name):
            return Path(name)
        if not os.path.exists(self._folder(name) / _RECORD):
            raise NotInstalledError(f"{name} is not installed; run `hearsay weights {install_as}`.")
        return self.verified(self._folder(name)) if verify else self._folder(name)

    def install(self, name: str, origin: Path | None = None) -> Path:
        """Copy an optional model here, from `origin` or from Hugging Face."""
        source, folder = _source(name, origin), self._folder(name)
        files = _files_in(source, name)
        for file in files:
            with replacing(folder / file.name) as draft:
                shutil.copyfile(file, draft)
        _record(folder, [file.name for file in files])
        return folder

    def installed(self) -> list[Path]:
        return sorted(record.parent for record in self.root.glob(f"*/{_RECORD}"))

    def verified(self, folder: Path) -> Path:
        try:
            _check(folder, json.loads((folder / _RECORD).read_bytes()))
        except (OSError, ValueError, ModelError) as error:
            raise ModelError(
                f"The weights in {folder} are damaged: {error} Delete that folder and run `hearsay weights`."
            ) from error
        return folder

    def _encoder_folder(self, spec: EncoderSpec, device: str) -> Path:
        return self._folder(f"{spec.backbone}-{spec.layers}-layers-{_PRECISION[device]}")

    def _folder(self, name: str) -> Path:
        return self.root / re.sub(r"[^\w.-]+", "--", name).strip("-.")

    def _export(self, spec: EncoderSpec, precision: str, folder: Path, origin: Path | None) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if (folder / _RECORD).exists() and not origin:  # Another process got there first.
                return
            source = _source(spec.backbone, origin)
            print(f"Cutting {spec.backbone} to {spec.layers} layers, once.", file=sys.stderr)
            with replacing(folder / "encoder.onnx") as draft:
                # Its own process, so that torch's gigabyte is given back afterwards.
                command = [sys.executable, "-P", "-m", "hearsay_engine.models.export"]
                command += [str(source), str(spec.layers), precision, str(draft)]
                done = subprocess.run(command, capture_output=True, text=True, check=False)
                if done.returncode:
                    cause = (done.stderr.strip().splitlines() or ["it was killed"])[-1]
                    raise ModelError(f"Cannot export {spec.backbone}: {cause}")
            _record(folder, ["encoder.onnx"])


def _source(name: str, origin: Path | None) -> Path:
    """A folder with the published files of `name`, checked against the manifest if it is listed."""
    folder = origin or (Path(name) if Path(name).is_dir() else _download(name))
    if not _files_in(folder, name):
        wanted = ", ".join(_FILES.get(name, _TRANSFORMERS_FILES))
        raise ModelError(f"{folder} holds none of the files of {name} ({wanted}).")
    manifest = json.loads((SHIPPED / "weights" / "manifest.json").read_bytes())
    _check(folder, manifest.get(name, {}).get("sha256", {}))
    return folder


def _files_in(folder: Path, name: str) -> list[Path]:
    patterns = _FILES.get(name, [*_TRANSFORMERS_FILES, _OLDER_FORMAT])
    return [file for pattern in patterns for file in folder.glob(pattern)]


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    print(f"Fetching {name} from Hugging Face, once.", file=sys.stderr)
    try:
        folder = Path(snapshot_download(name, allow_patterns=_FILES.get(name, _TRANSFORMERS_FILES)))
        if name not in _FILES and not any(folder.glob("*.safetensors")):
            snapshot_download(name, allow_patterns=[_OLDER_FORMAT])
    except Exception as error:  # The hub's errors come from several libraries.
        raise ModelError(
            f"Cannot download {name} ({str(error).splitlines()[0]}). With no network, copy its "
            "files from another machine and give `hearsay weights` their folder with --from."
        ) from error
    return folder


def _check(folder: Path, hashes: dict[str, str]) -> None:
    for name, expected in hashes.items():
        if not (folder / name).is_file():
            raise ModelError(f"{folder / name} is missing.")
        if sha256_of(folder / name) != expected:
            raise ModelError(f"{folder / name} does not have the expected SHA-256.")


def _record(folder: Path, names: Sequence[str]) -> None:
    with replacing(folder / _RECORD) as draft:
        draft.write_text(json.dumps({name: sha256_of(folder / name) for name in names}, indent=2))
