"""Writes the small encoder as an int8 graph, with the outputs of the full one that it can give."""

import numpy as np
import torch

from hearsay_engine.models.building.graph import Graph
from hearsay_engine.models.building.w2v_bert import causal_filter, distance_indices
from recipes.small_encoder.network import HEAD, LEFT, RIGHT, TAPS, Attention, Convolution, by_layer, levelled


@torch.no_grad()
def write(encoder, clips, target):
    """Each product's input is centred on its mean over `clips`, so that its eight bits go further."""
    samples = [torch.cat(own, 1)[0] for own in zip(*(encoder.states(c[None]) for c in clips), strict=True)]
    graph, stem = Graph({}.__getitem__, int8=True), encoder.stem
    op = graph.op
    given = op("LayerNormalization", graph.input("filterbank", stem.in_features), np.ones(stem.in_features))
    states = [op("Add", op("MatMul", given, stem.weight.T), stem.bias.data)]
    heads = encoder.blocks[1].mix.up.out_features // 3 // HEAD
    distances = distance_indices(graph, states[0], heads, LEFT, RIGHT)

    def reader(value, sample):
        centred = op("Sub", value, centre := sample.mean(0))
        return lambda weight, bias: graph.linear(
            centred, weight.data.numpy(), (bias + weight @ centre).numpy()
        )

    def levelled_reader(state, sample):
        normal = op("SimplifiedLayerNormalization", state, np.ones(sample.shape[1]), epsilon=1e-6)
        return reader(normal, levelled(sample))

    for block, sample in zip(encoder.blocks, samples, strict=False):
        units = _units(graph, block.mix, levelled_reader(states[-1], sample), distances)
        change = reader(states[-1], sample)(block.skip.weight - torch.eye(sample.shape[1]), block.skip.bias)
        added = graph.linear(units, block.down.weight.data.numpy(), block.down.bias.data.numpy())
        states.append(op("Add", op("Add", states[-1], change), added))
    states, samples = by_layer(states), by_layer(samples)
    for name, state in states.items():
        graph.output(name, state)
    for tap, name in TAPS.items():
        graph.output(
            tap, _units(graph, encoder.taps[tap], levelled_reader(states[name], samples[name]), None)
        )
    graph.save(target)


def _units(graph, mix, read, distances):
    def parts(count):
        return map(read, mix.up.weight.chunk(count), mix.up.bias.chunk(count), strict=True)

    if isinstance(mix, Attention):
        query, key, value = (graph.heads(part, mix.up.out_features // 3 // HEAD) for part in parts(3))
        by_distance = graph.op("MatMul", query, mix.distances.T)
        return graph.attend(query, key, value, [graph.op("GatherElements", by_distance, distances, axis=3)])
    if isinstance(mix, Convolution):
        filtered = causal_filter(graph, *parts(2), mix.kernel.data.numpy())
        return graph.swish(graph.op("LayerNormalization", filtered, mix.gain.data, mix.offset.data))
    return graph.swish(*parts(1))
