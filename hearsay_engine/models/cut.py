"""Pretrained speech encoders in torch, cut after their early layers. The reference for export."""

from pathlib import Path
from typing import Any

import torch
from torch.nn.functional import gelu
from transformers import AutoConfig, AutoModel
from transformers.utils import logging

from hearsay_engine.audio import RATE
from hearsay_engine.errors import ModelError

Taps = tuple[torch.Tensor, ...]


class CutWhisper(torch.nn.Module):
    """Gives each layer's hidden state, then each layer's feed-forward activations.

    It runs on the clip's own frames: padding to Whisper's 30 s costs seven times as much.
    """

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.encoder = model.encoder
        layers = range(1, len(self.encoder.layers) + 1)
        self.output_names = ["state_0", *(f"state_{n}" for n in layers), *(f"units_{n}" for n in layers)]
        self.examples = {
            "log_mel": torch.zeros(2, 400, model.config.num_mel_bins),
            "heard": torch.ones(2, 400),
        }

    def forward(self, log_mel: torch.Tensor, heard: torch.Tensor | None = None) -> Taps:
        """`heard` is 1 for a clip's own frames and 0 for the padding of a batch."""
        state = gelu(self.encoder.conv1(log_mel.transpose(1, 2)))
        mask = None
        if heard is not None:
            state = state * heard[:, None, :]
            mask = (heard[:, None, None, ::2] - 1) * 1e9
        state = gelu(self.encoder.conv2(state)).transpose(1, 2)
        states = [state + self.encoder.embed_positions(torch.arange(state.shape[1]))]
        units = []
        for layer in self.encoder.layers:
            normal = layer.self_attn_layer_norm(states[-1])
            state = states[-1] + layer.self_attn(normal, attention_mask=mask)[0]
            units.append(gelu(layer.fc1(layer.final_layer_norm(state))))
            states.append(state + layer.fc2(units[-1]))
        return (*states, *units)


class CutWav2Vec2(torch.nn.Module):
    """Gives each layer's hidden state, for wav2vec2, XLS-R, HuBERT and WavLM."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        if getattr(model.config, "do_stable_layer_norm", False):
            # This norm belongs after the last layer of the whole model, not after the cut.
            model.encoder.layer_norm = torch.nn.Identity()
        self.output_names = [f"state_{n}" for n in range(len(model.encoder.layers) + 1)]
        self.examples = {"waveform": torch.zeros(2, 2 * RATE)}

    def forward(self, waveform: torch.Tensor) -> Taps:
        return tuple(self.model(waveform, output_hidden_states=True).hidden_states)


def load_cut(folder: Path, layers: int) -> CutWhisper | CutWav2Vec2:
    """The first `layers` layers of the transformers model saved in `folder`."""
    logging.set_verbosity_error()  # The layers that are cut off would each be reported.
    logging.disable_progress_bar()
    try:
        config = AutoConfig.from_pretrained(folder)
        whisper = config.model_type == "whisper"
        if not whisper and not hasattr(config, "conv_dim"):
            raise ModelError(
                f"{folder} holds a {config.model_type} model, not Whisper or the wav2vec2 family."
            )
        if layers > config.num_hidden_layers:
            raise ModelError(f"{folder} has {config.num_hidden_layers} layers, not {layers}.")
        config.num_hidden_layers = layers
        if whisper:
            config.decoder_layers = 0
        model = AutoModel.from_pretrained(
            folder, config=config, attn_implementation="eager", dtype=torch.float32
        )
    except (OSError, ValueError) as error:
        raise ModelError(f"Cannot load a speech encoder from {folder}: {error}") from error
    return (CutWhisper if whisper else CutWav2Vec2)(model).eval()
