"""The usual design: XLS-R 300M twice a clip, 8 layers and 24, with random weights, on every core.

    python -m benchmarks.baseline         # In torch, fp32.
    python -m benchmarks.baseline int8    # On Hearsay's own runtime, in int8.

Each prints the seconds that a four-second clip takes.
"""

import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.measuring import timed
from hearsay_engine.models.building.graph import Graph
from hearsay_engine.models.runtime import open_session

CLIPS, SAMPLES, DEPTHS = 5, 64_000, (8, 24)
WIDTH, HEADS, INNER = 1024, 16, 4096
STEM_WIDTH, STEM = 512, [(10, 5), *[(3, 2)] * 4, *[(2, 2)] * 2]  # Each convolution's kernel and stride.
PLACES, PLACE_GROUPS = 128, 16  # The convolution that gives a frame its position.
CORES = len(os.sched_getaffinity(0))


def in_torch(layers):
    import torch
    from transformers import Wav2Vec2Config, Wav2Vec2Model

    torch.set_num_threads(CORES)  # Or an OMP_NUM_THREADS that was left set would flatter Hearsay.
    config = Wav2Vec2Config(
        hidden_size=WIDTH,
        num_hidden_layers=layers,
        num_attention_heads=HEADS,
        intermediate_size=INNER,
        conv_bias=True,
        feat_extract_norm="layer",
        do_stable_layer_norm=True,
    )
    hear = partial(Wav2Vec2Model(config).eval(), torch.randn(1, SAMPLES))
    with torch.inference_mode():
        hear()
        return timed(hear, CLIPS)


def in_int8(layers):
    """A clip on each core, since cores that share a clip wait for one another."""
    with tempfile.TemporaryDirectory() as folder:
        _graph(layers).save(file := Path(folder, "xls-r.onnx"))
        session = open_session(file)
    clip = {"waveform": _random(1, SAMPLES, 1)}
    with ThreadPoolExecutor(CORES) as cores:

        def hear(count):
            list(cores.map(lambda _: session.run(None, clip), range(count * CORES)))

        hear(1)
        return timed(partial(hear, CLIPS)) / (CLIPS * CORES)


@cache
def _random(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32) / np.float32(shape[-1] ** 0.5)


def _graph(layers):
    """The stem's convolutions are written as matrix products, so that they are in int8 too."""
    graph = Graph(_random, int8=True)
    op = graph.op

    def linear(state, outputs, inputs):
        return graph.linear(state, _random(outputs, inputs), _random(outputs))

    def norm(state, width=WIDTH):
        return op("LayerNormalization", state, np.ones(width), np.zeros(width))

    state, frames, width = graph.input("waveform", 1), SAMPLES, 1
    for kernel, stride in STEM:
        frames = (frames - kernel) // stride + 1
        spans = op("Gather", state, stride * np.arange(frames)[:, None] + np.arange(kernel), axis=1)
        state = linear(op("Reshape", spans, [0, frames, -1]), STEM_WIDTH, kernel * width)
        state, width = op("Gelu", norm(state, STEM_WIDTH)), STEM_WIDTH
    state = linear(norm(state, width), WIDTH, width)
    across = op("Transpose", state, perm=[0, 2, 1])
    kernels, pads = _random(WIDTH, WIDTH // PLACE_GROUPS, PLACES), [PLACES // 2, PLACES // 2 - 1]
    places = op("Conv", across, kernels, group=PLACE_GROUPS, pads=pads)
    state = op("Add", state, op("Transpose", op("Gelu", places), perm=[0, 2, 1]))
    for _ in range(layers):
        normed = norm(state)
        query, key, value = (graph.heads(linear(normed, WIDTH, WIDTH), HEADS) for _ in range(3))
        state = op("Add", state, linear(graph.attend(op("Mul", query, 1 / 8), key, value, []), WIDTH, WIDTH))
        state = op("Add", state, linear(op("Gelu", linear(norm(state), INNER, WIDTH)), WIDTH, INNER))
    graph.output("state", norm(state))
    return graph


if __name__ == "__main__":
    print(sum(map(in_int8 if sys.argv[1:] == ["int8"] else in_torch, DEPTHS)))
