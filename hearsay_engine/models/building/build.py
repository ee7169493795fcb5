"""From a backbone's name or folder to an ONNX file. Whisper and w2v-BERT need no torch for it."""

import json
import subprocess
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from hearsay_engine.errors import ModelError
from hearsay_engine.models import hub
from hearsay_engine.models.building import w2v_bert, whisper
from hearsay_engine.models.building.checkpoint import FILE, Checkpoint
from hearsay_engine.models.building.graph import Graph

WRITERS: dict[str, ModuleType] = {"whisper": whisper, "wav2vec2-bert": w2v_bert}
CONFIG = "config.json"


def build(backbone: str, layers: int, origin: Path | None, target: Path, *, int8: bool) -> None:
    """`origin` is a folder of the published files. Without one, only the layers that are kept are fetched."""
    pin = hub.pinned(backbone)
    local = origin or (Path(backbone) if Path(backbone).is_dir() else None)
    if not local:
        print(f"Fetching {layers} layers of {backbone} from Hugging Face, once.", file=sys.stderr)
    folder = local or hub.download(backbone, [CONFIG])
    hub.check(folder, {name: digest for name, digest in pin.get("sha256", {}).items() if name == CONFIG})
    config = _config(folder)
    writer = WRITERS.get(config.get("model_type", ""))
    if writer and layers > config[writer.DEPTH]:
        raise ModelError(f"{backbone} has {config[writer.DEPTH]} layers, not {layers}.")

    def write(checkpoint: Checkpoint, writer: ModuleType) -> None:
        kept = tensors_by_layer(checkpoint, writer, layers)
        checkpoint.fetch(name for names in kept for name in names)
        for names, expected in zip(kept, pin.get("layers", []), strict=False):
            if checkpoint.digest(names) != expected:
                checkpoint.discard()
                raise ModelError("Its tensors do not have the expected SHA-256.")
        graph = Graph(checkpoint.tensor, int8=int8)
        writer.write(graph, config, layers)
        graph.save(target)
        checkpoint.discard()

    if writer and "layers" in pin and not local:
        write(Checkpoint.on_hub(backbone, pin["revision"], target.with_name(".parts")), writer)
        return
    folder = local or hub.download_model(backbone)
    if writer and (folder / FILE).exists():
        write(Checkpoint.in_folder(folder), writer)
    elif "layers" in pin:
        raise ModelError(f"{folder / FILE} is missing.")
    else:
        hub.check(folder, pin.get("sha256", {}))
        _through_torch(folder, layers, target, int8)


def tensors_by_layer(checkpoint: Checkpoint, writer: ModuleType, layers: int) -> list[list[str]]:
    """What comes before the layers, then each layer. The manifest has a hash for each."""
    return [
        checkpoint.named(*writer.STEM),
        *(checkpoint.named(f"encoder.layers.{n}.") for n in range(layers)),
    ]


def _config(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / CONFIG).read_bytes()))
    except (OSError, ValueError) as error:
        raise ModelError(f"Cannot read {folder / CONFIG}: {error}") from error


def _through_torch(folder: Path, layers: int, target: Path, int8: bool) -> None:
    """In a process of its own, so that torch's gigabyte is given back afterwards."""
    command = [sys.executable, "-P", "-m", f"{__package__}.export", str(folder), str(layers), str(target)]
    done = subprocess.run([*command, "int8" if int8 else "fp32"], capture_output=True, text=True, check=False)
    if done.returncode:
        raise ModelError((done.stderr.strip().splitlines() or ["The export was killed."])[-1])
