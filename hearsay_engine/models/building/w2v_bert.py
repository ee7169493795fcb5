"""The first conformer layers of w2v-BERT 2.0."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearsay_engine.errors import ModelError
from hearsay_engine.models.building.graph import Graph

DEPTH = "num_hidden_layers"
STEM = ("feature_projection.",)
TAPPED_LAYERS = 2  # No model reads the units of earlier ones, and each layer's take 7 MB a window.


def write(graph: Graph, config: Mapping[str, Any], layers: int) -> None:
    """Gives each layer's hidden state, and the activations of the last ones' feed-forward blocks."""
    if config["position_embeddings_type"] != "relative_key" or config["hidden_act"] != "swish":
        raise ModelError("Only a w2v-BERT with relative_key positions and swish can be built.")
    op = graph.op
    state = graph.input("filterbank", config["feature_projection_input_dim"])
    state = graph.norm(state, "feature_projection.layer_norm")
    weight, bias = graph.parameters("feature_projection.projection")
    state = graph.output("state_0", op("Add", op("MatMul", state, weight.T), bias))
    reach = config["left_max_position_embeddings"], config["right_max_position_embeddings"]
    padding = graph.padding_bias(graph.heard())
    distances = distance_indices(graph, state, config["num_attention_heads"], *reach)
    for number in range(1, layers + 1):
        layer = f"encoder.layers.{number - 1}"
        state, first_units = _feed_forward(graph, state, f"{layer}.ffn1")
        state = op("Add", state, _attention(graph, config, state, f"{layer}.self_attn", distances, padding))
        state = op("Add", state, _convolution(graph, state, f"{layer}.conv_module"))
        state, units = _feed_forward(graph, state, f"{layer}.ffn2")
        if number > layers - TAPPED_LAYERS:
            graph.output(f"first_units_{number}", first_units)
            graph.output(f"units_{number}", units)
        state = graph.output(f"state_{number}", graph.norm(state, f"{layer}.final_layer_norm"))


def _feed_forward(graph: Graph, state: str, name: str) -> tuple[str, str]:
    normal = graph.norm(state, f"{name}_layer_norm")
    units = graph.swish(graph.linear(normal, *graph.parameters(f"{name}.intermediate_dense")))
    weight, bias = graph.parameters(f"{name}.output_dense")
    return graph.op("Add", state, _linear_by_frame(graph, units, weight / 2, bias / 2)), units


def _linear_by_frame(graph: Graph, state: str, weight: Any, bias: Any) -> str:
    """Each frame at its own scale, so that one frame's tall activation does not coarsen the rest."""
    peak = graph.op("Max", graph.op("ReduceMax", state, [2]), 1.0)
    scaled = graph.linear(graph.op("Div", state, peak), weight)
    return graph.op("Add", graph.op("Mul", scaled, peak), bias)


def distance_indices(graph: Graph, state: str, heads: int, left: int, right: int) -> str:
    """For each pair of frames, which of the distance embeddings applies."""
    op, frames = graph.op, graph.frames(state)
    apart = op("Add", op("Clip", op("Sub", frames, op("Unsqueeze", frames, [1])), -left, right), left)
    shape = op("Concat", op("Shape", state, end=1), [heads, 1, 1], axis=0)
    return op("Expand", apart, shape)


def _attention(
    graph: Graph, config: Mapping[str, Any], state: str, name: str, distances: str, padding: list[str]
) -> str:
    count = config["num_attention_heads"]
    normal = graph.norm(state, f"{name}_layer_norm")
    query, key, value = (
        graph.heads(graph.linear(normal, *(scale * p for p in graph.parameters(f"{name}.{part}"))), count)
        for part, scale in (
            ("linear_q", (config["hidden_size"] // count) ** -0.5),
            ("linear_k", 1),
            ("linear_v", 1),
        )
    )
    by_distance = graph.op("MatMul", query, graph.tensors(f"{name}.distance_embedding.weight").T)
    position = graph.op("GatherElements", by_distance, distances, axis=3)
    mixed = graph.attend(query, key, value, [position, *padding])
    return graph.linear(mixed, *graph.parameters(f"{name}.linear_out"))


def _convolution(graph: Graph, state: str, name: str) -> str:
    """Its 1x1 convolutions are written as matrix products, which can be quantised."""
    normal = graph.norm(state, f"{name}.layer_norm")
    values, gates = (
        graph.linear(normal, half)
        for half in np.split(graph.tensors(f"{name}.pointwise_conv1.weight")[..., 0], 2)
    )
    filtered = causal_filter(graph, values, gates, graph.tensors(f"{name}.depthwise_conv.weight"))
    normal = graph.norm(filtered, f"{name}.depthwise_layer_norm")
    weight = graph.tensors(f"{name}.pointwise_conv2.weight")[..., 0]
    return _linear_by_frame(graph, graph.swish(normal), weight, 0.0)


def causal_filter(graph: Graph, values: str, gates: str, kernel: NDArray[np.float32]) -> str:
    """Gates the values, and filters each channel over time."""
    op = graph.op
    gated = op("Mul", values, op("Sigmoid", gates))
    # As a picture one row high, because onnxruntime's quick depthwise kernel is two-dimensional.
    picture = op("Unsqueeze", op("Transpose", gated, perm=[0, 2, 1]), [2])
    picture = op("Pad", picture, [0, 0, 0, kernel.shape[2] - 1, 0, 0, 0, 0])
    filtered = op("Squeeze", op("Conv", picture, kernel[:, :, None], group=len(kernel)), [2])
    return op("Transpose", filtered, perm=[0, 2, 1])
