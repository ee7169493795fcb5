"""Trains one attentive-pooling head for each fold. They ship together, and their logits are averaged."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from hearsay_engine.fitting.folds import Fitted, Folds
from hearsay_engine.fitting.measurements import Arrays
from hearsay_engine.labelled.progress import Track
from hearsay_engine.models.heads import run_heads

WIDTH, BOTTLENECK = 192, 128
EPOCHS, LEAST_STEPS, BATCH = 8, 60, 64
SAMPLED_STEPS = 24  # Of a clip's 67 or so: a new sample each epoch is cheaper, and augments.
RATE, DECAY, WARM_UP = 2e-3, 0.1, 0.08
SMOOTHING, DROPOUT = 0.05, 0.1
CHANNEL_DROPOUT = 0.25  # The same channels for a whole clip; otherwise pooling averages it away.


class Head(nn.Module):
    """The torch twin of `heads.run_heads`, which scoring uses."""

    def __init__(self, layers: int, width: int) -> None:
        super().__init__()
        self.layer_logits = nn.Parameter(torch.zeros(layers))
        self.project = nn.Linear(width, WIDTH)
        self.bottleneck = nn.Linear(WIDTH, BOTTLENECK)
        self.attend = nn.Linear(BOTTLENECK, 1)
        self.decide = nn.Linear(2 * WIDTH, 1)
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, scaled: torch.Tensor) -> torch.Tensor:
        """`scaled` is shaped (layers, clips, steps, width)."""
        summed = torch.tensordot(self.layer_logits.softmax(0), scaled, 1)
        kept = nn.functional.dropout(torch.ones_like(summed[:, :1]), CHANNEL_DROPOUT, self.training)
        hidden = self.project(summed * kept).relu()
        attention = self.attend(self.bottleneck(hidden).tanh()).softmax(1)
        mean = (attention * hidden).sum(1)
        variance = (attention * (hidden - mean[:, None]).square()).sum(1)
        logits: torch.Tensor = self.decide(self.dropout(torch.cat([mean, (variance + 1e-5).sqrt()], 1)))
        return logits[:, 0]

    def arrays(self) -> Arrays:
        state = {name: value.numpy().T for name, value in self.state_dict().items()}
        del state["layer_logits"]
        return state | {"layer_weights": self.layer_logits.detach().softmax(0).numpy()}


def fit_head(data: Folds, steps: Sequence[NDArray[np.int8]], seed: int, track: Track) -> Fitted:
    sample = np.concatenate(steps[:: 1 + len(steps) // 1000])
    scaling = {
        "mean": sample.mean(axis=0).astype(np.float32),
        "deviation": sample.std(axis=0).astype(np.float32) + 1,
    }
    heads, logits = [], np.zeros(len(steps), np.float32)
    for fold in track(range(data.count), "Training the head", data.count):
        heads.append(_train(steps, scaling, data, fold, seed).arrays())
        alone = _together(heads[-1:]) | scaling
        for index in np.flatnonzero(data.folds == fold).tolist():
            logits[index] = run_heads(alone, steps[index])[0][0]
    halved = {name: array.astype(np.float16) for name, array in _together(heads).items()}
    return Fitted(halved | scaling, logits)


def _together(heads: Sequence[Arrays]) -> Arrays:
    return {name: np.stack([head[name] for head in heads]) for name in heads[0]}


def _train(steps: Sequence[NDArray[np.int8]], scaling: Arrays, data: Folds, fold: int, seed: int) -> Head:
    torch.manual_seed(seed + fold)
    random = np.random.default_rng([seed, fold])
    head = Head(*steps[0].shape[1:])
    own = np.flatnonzero(data.folds != fold)
    total = max(LEAST_STEPS, EPOCHS * len(own) // BATCH)
    order = np.concatenate([random.permutation(own) for _ in range(total * BATCH // len(own) + 1)])
    optimiser = torch.optim.AdamW(head.parameters(), RATE, weight_decay=DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, RATE, total, pct_start=WARM_UP, cycle_momentum=False
    )
    mean, deviation = (torch.from_numpy(scaling[name])[:, None, None] for name in ("mean", "deviation"))
    targets = torch.from_numpy(data.labels * (1 - SMOOTHING) + SMOOTHING / 2).float()
    for batch in order[: total * BATCH].reshape(total, BATCH):
        spread = (np.arange(SAMPLED_STEPS) + random.random((BATCH, SAMPLED_STEPS))) / SAMPLED_STEPS
        chosen = np.stack(
            [steps[i][(at * len(steps[i])).astype(int)] for i, at in zip(batch, spread, strict=True)]
        )
        layered = torch.from_numpy(chosen).permute(2, 0, 1, 3).contiguous()
        logits = head(layered.float().sub_(mean).div_(deviation))
        weights = torch.from_numpy(data.weights[batch])
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(logits, targets[batch], weights).backward()
        optimiser.step()
        schedule.step()
    return head.eval()
