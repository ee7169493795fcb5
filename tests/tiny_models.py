"""Small, randomly initialised models with the interfaces and file layouts of the real ones."""

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from transformers import (
    Wav2Vec2Config,
    Wav2Vec2FeatureExtractor,
    Wav2Vec2ForPreTraining,
    Wav2Vec2ForSequenceClassification,
)

from hearsay_engine.extras import import_torchaudio

XLS_R = {
    "hidden_size": 32,
    "num_hidden_layers": 4,
    "num_attention_heads": 2,
    "intermediate_size": 64,
    "conv_dim": [16] * 7,
    "conv_bias": True,
    "feat_extract_norm": "layer",
    "do_stable_layer_norm": True,
}


def xls_r(folder):
    torch.manual_seed(0)
    Wav2Vec2ForPreTraining(Wav2Vec2Config(**XLS_R)).save_pretrained(folder)
    return folder


def classifier(folder, labels, logits):
    """Always answers `logits`."""
    model = Wav2Vec2ForSequenceClassification(Wav2Vec2Config(**XLS_R, id2label=dict(enumerate(labels))))
    model.classifier.weight.data.zero_()
    model.classifier.bias.data = torch.tensor(logits)
    model.save_pretrained(folder)
    Wav2Vec2FeatureExtractor().save_pretrained(folder)
    return folder


def spectra(folder, spoof, per_unit=0.0, input_name="wav"):
    """Its spoof logit is `spoof`, plus `per_unit` times the input's mean size."""
    constants = {"weight": np.float32([[per_unit, 0]]), "bias": np.float32([spoof, 0])}
    graph = helper.make_graph(
        [
            helper.make_node("Abs", [input_name], ["size"]),
            helper.make_node("ReduceMean", ["size"], ["mean"], axes=[1]),
            helper.make_node("Gemm", ["mean", "weight", "bias"], ["logits"]),
        ],
        "spectra",
        [helper.make_tensor_value_info(input_name, onnx.TensorProto.FLOAT, ["batch", 64_600])],
        [helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, ["batch", 2])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    folder.mkdir(exist_ok=True)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, folder / "spectra-aasist.onnx")
    return folder


def ecapa(folder):
    import_torchaudio()
    from speechbrain.lobes.models.ECAPA_TDNN import ECAPA_TDNN

    torch.manual_seed(0)
    folder.mkdir()
    network = ECAPA_TDNN(80, channels=[64, 64, 64, 64, 192], lin_neurons=192)
    torch.save(network.state_dict(), folder / "embedding_model.ckpt")
    return folder
