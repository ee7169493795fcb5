"""Writes the GE2E speaker encoder of the Resemblyzer package as an ONNX graph.

pip download --no-deps resemblyzer==0.1.4
python -m recipes.ge2e Resemblyzer-0.1.4-py3-none-any.whl
"""

import io
import sys
import zipfile

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from hearsay_engine.models.building.graph import LARGEST_WEIGHT
from hearsay_engine.models.ge2e import BANDS, FRAMES, GRAPH

LAYERS, WIDTH = 3, 256
RUNTIME = "com.microsoft"
READ_AT = np.arange(79, FRAMES, 10)  # Its makers read the last frame only. The mean of these is steadier.


def in_onnx_order(gates):
    entering, forgetting, cell, leaving = np.split(gates, 4)
    return np.concatenate([entering, leaving, forgetting, cell])


def main(wheel):
    checkpoint = io.BytesIO(zipfile.ZipFile(wheel).read("resemblyzer/pretrained.pt"))
    state = torch.load(checkpoint, map_location="cpu", weights_only=True)["model_state"]
    tensors = {name: tensor.numpy() for name, tensor in state.items()}
    nodes, constants = [], []

    def op(kind, *inputs, **attributes):
        nodes.append(helper.make_node(kind, inputs, [name := f"{kind}_{len(nodes)}"], **attributes))
        return name

    def constant(array):
        constants.append(numpy_helper.from_array(array, name := f"constant_{len(constants)}"))
        return name

    def weights(array):
        return op("Cast", constant(array.astype(np.float16)), to=TensorProto.FLOAT)

    def whole(matrix):
        """The weights, their scales and their zero points."""
        scale = np.abs(matrix).max(axis=2) / LARGEST_WEIGHT
        rounded = (matrix.transpose(0, 2, 1) / scale).round().astype(np.int8)
        return constant(rounded), constant(scale), constant(np.zeros(scale.shape, np.int8))

    value = "mel"
    for layer in range(LAYERS):
        entering, recurring, bias = (
            np.concatenate([in_onnx_order(tensors[f"lstm.{kind}_l{layer}"]) for kind in kinds])[None]
            for kinds in (["weight_ih"], ["weight_hh"], ["bias_ih", "bias_hh"])
        )
        if layer:
            (first, *first_scale), (second, *second_scale) = whole(entering), whole(recurring)
            given = first, second, constant(bias), *[""] * 4, *first_scale, *second_scale
            value = op("DynamicQuantizeLSTM", value, *given, hidden_size=WIDTH, domain=RUNTIME)
        else:  # It reads power, whose range is too wide for eight bits.
            value = op("LSTM", value, *map(weights, (entering, recurring, bias)), hidden_size=WIDTH)
        value = op("Squeeze", value, constant(np.array([1])))
    value = op("MatMul", op("Gather", value, constant(READ_AT)), weights(tensors["linear.weight"].T))
    value = op("LpNormalization", op("Relu", op("Add", value, weights(tensors["linear.bias"]))))
    mel = helper.make_tensor_value_info("mel", TensorProto.FLOAT, [FRAMES, "phrases", BANDS])
    result = helper.make_tensor_value_info(value, TensorProto.FLOAT, [len(READ_AT), "phrases", WIDTH])
    graph = helper.make_graph(nodes, "ge2e", [mel], [result], constants)
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid(RUNTIME, 1)]
    onnx.save(helper.make_model(graph, ir_version=9, opset_imports=opsets), GRAPH)


if __name__ == "__main__":
    main(sys.argv[1])
