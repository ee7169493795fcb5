"""The first layers of Whisper's encoder, run on a clip's own frames.

Padding to Whisper's 30 s would cost seven times as much.
"""

from collections.abc import Mapping
from typing import Any

from hearsay_engine.models.building.graph import Graph

DEPTH = "encoder_layers"
STEM = ("encoder.conv", "encoder.embed_positions")


def write(graph: Graph, config: Mapping[str, Any], layers: int) -> None:
    """Gives each layer's hidden state and feed-forward activations."""
    op = graph.op
    state = op("Transpose", graph.input("log_mel", config["num_mel_bins"]), perm=[0, 2, 1])
    state = op("Gelu", op("Conv", state, *graph.parameters("encoder.conv1"), pads=[1, 1]))
    if heard := graph.heard():
        state = op("Mul", state, op("Unsqueeze", heard, [1]))
        heard = op("Slice", heard, [0], [2**31], [1], [2])
    state = op("Gelu", op("Conv", state, *graph.parameters("encoder.conv2"), pads=[1, 1], strides=[2]))
    state = op("Transpose", state, perm=[0, 2, 1])
    positions = op("Gather", graph.tensors("encoder.embed_positions.weight"), graph.frames(state))
    state = graph.output("state_0", op("Add", state, positions))
    padding = graph.padding_bias(heard)
    for number in range(layers):
        layer = f"encoder.layers.{number}"
        state = op("Add", state, _attention(graph, config, state, layer, padding))
        normal = graph.norm(state, f"{layer}.final_layer_norm")
        units = op("Gelu", graph.linear(normal, *graph.parameters(f"{layer}.fc1")))
        state = op("Add", state, graph.linear(units, *graph.parameters(f"{layer}.fc2")))
        graph.output(f"units_{number + 1}", units)
        graph.output(f"state_{number + 1}", state)


def _attention(graph: Graph, config: Mapping[str, Any], state: str, layer: str, padding: list[str]) -> str:
    count, name = config["encoder_attention_heads"], f"{layer}.self_attn"
    scale = (config["d_model"] // count) ** -0.5
    normal = graph.norm(state, f"{name}_layer_norm")
    query, key, value = (
        graph.heads(graph.linear(normal, *parameters), count)
        for parameters in (
            [scale * part for part in graph.parameters(f"{name}.q_proj")],
            [graph.tensors(f"{name}.k_proj.weight")],
            graph.parameters(f"{name}.v_proj"),
        )
    )
    return graph.linear(graph.attend(query, key, value, padding), *graph.parameters(f"{name}.out_proj"))
