"""The usual design: XLS-R 300M twice a clip, 8 layers and 24, in torch fp32, with random weights."""

import time

import torch
from transformers import Wav2Vec2Config, Wav2Vec2Model

CLIPS = 5


def seconds_a_clip():
    total = 0.0
    for layers in (8, 24):
        config = Wav2Vec2Config(
            hidden_size=1024,
            num_hidden_layers=layers,
            num_attention_heads=16,
            intermediate_size=4096,
            conv_bias=True,
            feat_extract_norm="layer",
            do_stable_layer_norm=True,
        )
        model, clip, times = Wav2Vec2Model(config).eval(), torch.randn(1, 64_000), []
        with torch.inference_mode():
            for _ in range(CLIPS + 1):
                started = time.perf_counter()
                model(clip)
                times.append(time.perf_counter() - started)
        total += sorted(times[1:])[CLIPS // 2]
    return total


if __name__ == "__main__":
    print(seconds_a_clip())
