"""Speaker embeddings of one-second windows: our projection of the encoder's states, or ECAPA."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.extras import import_torchaudio, needing
from hearsay_engine.models.cards import Model
from hearsay_engine.models.encoder import Encoder

WINDOW_S, HOP_S = 1.0, 0.5
_FRAMES_PER_S = 50

Embedder = Callable[[Clip, Samples], Samples]  # From windows' starts in the prepared clip.


def window_starts(length_s: float) -> Samples:
    """Every half second, the last flush with the end."""
    last = max(0.0, length_s - WINDOW_S)
    return np.array([*np.arange(0, last - HOP_S / 2, HOP_S), last], np.float32)


def projected(model: Model, encoder: Encoder) -> Embedder:
    names = model.card["taps"]
    projection = model.arrays["projection"].astype(np.float32)

    def embed(clip: Clip, starts_s: Samples) -> Samples:
        taps = encoder.taps(clip)
        offset = np.arange(len(taps[names[0]])) - (starts_s * _FRAMES_PER_S).astype(int)[:, None]
        inside = ((offset >= 0) & (offset < WINDOW_S * _FRAMES_PER_S)).astype(np.float32)
        inside /= inside.sum(axis=1, keepdims=True)
        means = np.concatenate([inside @ taps[name] for name in names], axis=1)
        return np.asarray((means - model.arrays["mean"]) @ projection)

    return embed


def ecapa(folder: Path) -> Embedder:
    """Built here from the checkpoint alone: SpeechBrain's own loader runs code named in a YAML file."""
    with needing("ecapa", "ECAPA"):
        import torch

        import_torchaudio()
        from speechbrain.lobes.features import Fbank
        from speechbrain.lobes.models.ECAPA_TDNN import ECAPA_TDNN

    state = torch.load(folder / "embedding_model.ckpt", map_location="cpu", weights_only=True)
    width, bands, _ = state["blocks.0.conv.conv.weight"].shape
    network = ECAPA_TDNN(bands, channels=[*[width] * 4, 3 * width], lin_neurons=len(state["fc.conv.weight"]))
    network.load_state_dict(state)
    network.eval()
    filterbank = Fbank(n_mels=bands)

    def embed(clip: Clip, starts_s: Samples) -> Samples:
        size = min(int(WINDOW_S * RATE), len(clip.engineered))
        firsts = (starts_s * RATE).astype(int).clip(max=len(clip.engineered) - size)
        with torch.inference_mode():
            levels = filterbank(torch.from_numpy(clip.engineered[firsts[:, None] + np.arange(size)]))
            return np.asarray(network(levels - levels.mean(1, keepdim=True))[:, 0])

    return embed
