"""Writes an ONNX graph from a checkpoint's tensors, with the parts that all transformers share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper, numpy_helper

# Without VNNI, x86 sums pairs of 8-bit products in 16 bits, which overflows.
# Seven-bit weights cannot, so every CPU gives the same answer.
LARGEST_WEIGHT = 64
_RUNTIME = "com.microsoft"
_OPSETS = {"": 20, _RUNTIME: 1}

Tensors = Callable[[str], NDArray[np.float32]]


class Graph:
    """Values are named by strings. States are shaped (clips, frames, width)."""

    def __init__(self, tensors: Tensors, *, int8: bool) -> None:
        self.tensors, self.int8 = tensors, int8
        self._model = helper.make_model(
            helper.make_graph([], "encoder", [], []),
            ir_version=9,
            opset_imports=[helper.make_opsetid(*pair) for pair in _OPSETS.items()],
        )
        self._graph = self._model.graph

    def input(self, name: str, *width: int) -> str:
        shape: list[str | int] = ["clips", "frames", *width]
        self._graph.input.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
        return name

    def heard(self) -> str | None:
        """1 for a clip's own frames and 0 for padding. Only the GPU's graph is given padded batches."""
        return None if self.int8 else self.input("heard")

    def output(self, name: str, value: str) -> str:
        self._graph.node.append(helper.make_node("Identity", [value], [name]))
        self._graph.output.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))
        return value

    def op(self, kind: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        """One node. An input that is not the name of a value becomes a constant."""
        name = f"{kind}_{len(self._graph.node)}"
        given = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self._graph.node.append(helper.make_node(kind, given, [name], **attributes))
        return name

    def frames(self, state: str) -> str:
        """The frames' numbers, from 0."""
        return self.op("Range", 0, self.op("Gather", self.op("Shape", state), 1), 1)

    def norm(self, state: str, name: str) -> str:
        return self.op("LayerNormalization", state, *self.parameters(name))

    def parameters(self, name: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        return self.tensors(f"{name}.weight"), self.tensors(f"{name}.bias")

    def linear(self, state: str, weight: NDArray[np.float32], bias: NDArray[np.float32] | None = None) -> str:
        """`weight` is shaped (outputs, inputs), as torch keeps it."""
        bias = np.zeros(len(weight), np.float32) if bias is None else bias
        if not self.int8:
            return self.op("Add", self.op("MatMul", state, weight.T), bias)
        scale = (np.abs(weight).max(axis=1) / LARGEST_WEIGHT).clip(min=1e-12)
        whole = (weight.T / scale).round().astype(np.int8)
        return self.op("DynamicQuantizeMatMul", state, whole, scale, "", bias, domain=_RUNTIME)

    def swish(self, state: str) -> str:
        return self.op("Mul", state, self.op("Sigmoid", state))

    def heads(self, state: str, count: int) -> str:
        """Shaped (clips, heads, frames, width of a head)."""
        return self.op("Transpose", self.op("Reshape", state, [0, 0, count, -1]), perm=[0, 2, 1, 3])

    def padding_bias(self, heard: str | None) -> list[str]:
        if heard is None:
            return []
        return [self.op("Unsqueeze", self.op("Mul", self.op("Sub", heard, 1.0), 1e9), [1, 2])]

    def attend(self, query: str, key: str, value: str, biases: Sequence[str]) -> str:
        """From `heads`, with the query already scaled, back to a state."""
        scores = self.op("MatMul", query, self.op("Transpose", key, perm=[0, 1, 3, 2]))
        for bias in biases:
            scores = self.op("Add", scores, bias)
        mixed = self.op("MatMul", self.op("Softmax", scores), value)
        return self.op("Reshape", self.op("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, -1])

    def save(self, target: Path) -> None:
        onnx.save(self._model, target, format="protobuf")

    def _constant(self, value: ArrayLike) -> str:
        array = np.asarray(value)
        name = f"constant_{len(self._graph.initializer)}"
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name
