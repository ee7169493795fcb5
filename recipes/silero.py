"""Writes Silero's voice detector as a graph of matrix products.

pip download --no-deps silero-vad==6.3
python -m recipes.silero silero_vad_16k_sequence.onnx  # From that wheel.

The answers are the same. Its convolutions run over four spectra only, at which onnxruntime is slow.
"""

import sys

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper

from hearsay_engine.models.voice import GRAPH, SPECTRA

STRIDES = (1, 2, 2, 1)
LAYOUT = """
<ir_version: 9, opset_import: ["" : 20]>
silero (float[frames, 516] spectra, float[1, 1, 128] h, float[1, 1, 128] c)
    => (float[frames, 1] voice, float[1, 1, 128] next_h, float[1, 1, 128] next_c)
    <int64[3] sequence = {-1, 1, 128}, int64[2] rows = {-1, 128}>
{
    sum_0 = Gemm(spectra, weight_0, bias_0)
    units_0 = Relu(sum_0)
    sum_1 = Gemm(units_0, weight_1, bias_1)
    units_1 = Relu(sum_1)
    sum_2 = Gemm(units_1, weight_2, bias_2)
    units_2 = Relu(sum_2)
    sum_3 = Gemm(units_2, weight_3, bias_3)
    units_3 = Relu(sum_3)
    steps = Reshape(units_3, sequence)
    states, next_h, next_c = LSTM <hidden_size = 128> (steps, entering, recurring, gate_bias, "", h, c)
    flat = Reshape(states, rows)
    units = Relu(flat)
    logit = Gemm <transB = 1> (units, weight, bias)
    voice = Sigmoid(logit)
}
"""


def as_matrix(kernel, steps, stride):
    """A padded convolution, between values that are laid out step after step."""
    offsets = np.arange(steps)[:, None] - np.arange(0, steps, stride)
    meets = (offsets[..., None] == np.arange(-1, 2)).astype(np.float32)
    return np.einsum("stk,oik->sito", meets, kernel).reshape(steps * kernel.shape[1], -1)


def main(published):
    graph = onnx.load(published).graph
    given = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    lstm = next(node for node in graph.node if node.op_type == "LSTM")
    tensors = dict(zip(("entering", "recurring", "gate_bias"), map(given.get, lstm.input[1:4]), strict=True))
    tensors |= {"weight": given["output.weight"][..., 0], "bias": given["output.bias"]}
    steps = SPECTRA
    for layer, stride in enumerate(STRIDES):
        tensors[f"weight_{layer}"] = as_matrix(given[f"encoder.{layer}.weight"], steps, stride)
        steps //= stride
        tensors[f"bias_{layer}"] = np.tile(given[f"encoder.{layer}.bias"], steps)
    model = onnx.parser.parse_model(LAYOUT)
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in tensors.items())
    onnx.save(model, GRAPH)


if __name__ == "__main__":
    main(sys.argv[1])
