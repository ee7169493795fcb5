"""Speaker embeddings of a window's phrases: the built-in embedder, or ECAPA."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hearsay_engine.audio import Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.spectrum import HOP
from hearsay_engine.extras import import_torchaudio, needing
from hearsay_engine.fusion.runs import Indices
from hearsay_engine.models.cards import Model
from hearsay_engine.models.ge2e import Ge2e
from hearsay_engine.speakers.phrases import HOP_S, phrases
from hearsay_engine.speakers.voiceprints import unit

Embedder = Callable[[Clip, Sequence[Indices]], Samples]  # From each phrase's frames.


@dataclass(frozen=True)
class Embedded:
    """Some phrases. `seconds` is the speech in each, without its pauses."""

    starts_s: Samples
    ends_s: Samples
    seconds: Samples
    vectors: Samples

    @classmethod
    def of(cls, clip: Clip, embed: Embedder) -> Embedded:
        found = phrases(clip)
        first, last, count = np.array([(frames[0], frames[-1], len(frames)) for frames in found]).T * HOP_S
        return cls(first + clip.trimmed_s, last + clip.trimmed_s, count, unit(embed(clip, found)))

    @classmethod
    def joined(cls, parts: Sequence[tuple[float, Embedded]]) -> Embedded:
        """From each part's start in the recording."""
        return cls(
            np.concatenate([start_s + part.starts_s for start_s, part in parts]),
            np.concatenate([start_s + part.ends_s for start_s, part in parts]),
            np.concatenate([part.seconds for _, part in parts]),
            np.concatenate([part.vectors for _, part in parts]),
        )

    @property
    def weighted(self) -> Samples:
        return np.asarray(self.vectors * self.seconds[:, None], dtype=np.float32)


def builtin(model: Model) -> Embedder:
    """GE2E's embedding, projected so that a line or a room changes it less."""
    encoder = Ge2e()

    def embed(clip: Clip, found: Sequence[Indices]) -> Samples:
        raw = encoder([clip.power[frames] for frames in found])
        return np.asarray((raw - model.arrays["mean"]) @ model.arrays["projection"])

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

    def one(samples: Samples) -> Samples:
        with torch.inference_mode():
            levels = filterbank(torch.from_numpy(samples[None].copy()))
            return np.asarray(network(levels - levels.mean(1, keepdim=True))[0, 0])

    return lambda clip, found: np.stack([one(clip.engineered[f[0] * HOP : f[-1] * HOP]) for f in found])
