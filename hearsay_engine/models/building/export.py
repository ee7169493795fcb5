"""The way to ONNX for backbones that only transformers can read. `build` runs this as a program."""

import logging
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import onnx

from hearsay_engine.audio import RATE
from hearsay_engine.errors import ModelError
from hearsay_engine.extras import needing
from hearsay_engine.models.building.build import WRITERS, build


def export(folder: Path, layers: int, target: Path, *, int8: bool) -> None:
    with needing("backbones", "This backbone"):
        import onnxscript  # noqa: F401  torch's exporter imports it only after minutes of work.
        import torch
        from transformers import AutoConfig, AutoModel
    try:
        config = AutoConfig.from_pretrained(folder)
        if config.model_type not in WRITERS and not hasattr(config, "conv_dim"):
            raise ModelError(f"It is a {config.model_type} model, not Whisper, w2v-BERT or like wav2vec2.")
        if config.model_type not in WRITERS:
            if layers > config.num_hidden_layers:
                raise ModelError(f"It has {config.num_hidden_layers} layers, not {layers}.")
            config.num_hidden_layers = layers
        options = {"config": config, "attn_implementation": "eager", "dtype": torch.float32}
        model = AutoModel.from_pretrained(folder, **options).eval()
    except (OSError, ValueError) as error:
        raise ModelError(f"Cannot load a speech encoder from {folder}: {error}") from error
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        if config.model_type in WRITERS:  # Its weights were in pieces, or in torch's own format.
            model.save_pretrained(scratch, max_shard_size="50GB")
            build(scratch, layers, None, target, int8=int8)
        else:
            _save(_traced(model, Path(scratch) / "fp32.onnx"), target, int8)


def _traced(model: Any, file: Path) -> onnx.ModelProto:
    """Gives each layer's hidden state, for wav2vec2, XLS-R, HuBERT and WavLM."""
    import torch

    class States(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, waveform: torch.Tensor) -> tuple[torch.Tensor, ...]:
            return tuple(self.model(waveform, output_hidden_states=True).hidden_states)

    if getattr(model.config, "do_stable_layer_norm", False):
        # This norm belongs after the last layer of the whole model, not after the cut.
        model.encoder.layer_norm = torch.nn.Identity()
    free = torch.export.Dim.DYNAMIC
    torch.onnx.export(
        States().eval(),
        (torch.zeros(2, 2 * RATE),),
        file,
        input_names=["waveform"],
        output_names=[f"state_{n}" for n in range(len(model.encoder.layers) + 1)],
        dynamic_shapes=({0: free, 1: free},),
        external_data=False,
        verbose=False,
    )
    graph = onnx.load(file)
    del graph.graph.value_info[:]  # The quantiser infers shapes again and trips on these.
    return graph


def _save(graph: onnx.ModelProto, target: Path, int8: bool) -> None:
    from onnxruntime.quantization import QuantType, quantize_dynamic

    if int8:
        options = {"per_channel": True, "weight_type": QuantType.QInt8, "op_types_to_quantize": ["MatMul"]}
        quantize_dynamic(graph, target, reduce_range=True, **options)  # See `graph.LARGEST_WEIGHT`.
    else:
        onnx.save(graph, target)


if __name__ == "__main__":
    source, kept, destination, precision = sys.argv[1:]
    # The exporter and the quantiser print advice meant for their own developers.
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    try:
        export(Path(source), int(kept), Path(destination), int8=precision == "int8")
    except ModelError as error:
        sys.exit(" ".join(str(error).split()))
