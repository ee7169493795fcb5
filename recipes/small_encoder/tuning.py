"""Tunes the cut encoder to follow the teacher's steps and pooled units, which are in the training cache."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from hearsay_engine.models.pooling import STEP_FRAMES
from recipes.small_encoder.cutting import WIDTH, regress
from recipes.small_encoder.network import TAPS, levelled, linear, pooled
from recipes.small_encoder.optimiser import Whitened
from recipes.small_encoder.teacher import main_axes

BATCH, RATE = 12, 2.5e-5
LAYER_WEIGHTS, POOLED_WEIGHT = {2: 0.5, 3: 1, 4: 1}, 4
SORTED = 1200  # So many clips are sorted by length at a time, so that a batch loses little to cropping.


class Follower(nn.Module):
    """The encoder, with the maps from what it gives to what the teacher gave."""

    def __init__(self, encoder, clips, encoded, metrics, probe, first):
        super().__init__()
        self.encoder, self._clips = encoder, clips
        self._steps = {
            n: _weighed(encoded.steps([n]), metrics[min(4 * n, len(metrics) - 1)]) for n in LAYER_WEIGHTS
        }
        self._pooled = torch.from_numpy(np.stack([encoded.pooled(tap) for tap in TAPS], 1))
        self._centre = self._pooled[::10].float().mean(0)
        self._scale = torch.tensor(np.stack([probe.arrays[f"{tap}.scale"] for tap in TAPS]))
        with torch.no_grad():
            steps, units = zip(*map(self._heard, first), strict=True)
        pairs = (
            [torch.cat([own[n][side].flatten(0, 1) for own in steps]) for side in (0, 1)] for n in steps[0]
        )
        self.decoders = nn.ModuleList(linear(*regress(*pair)) for pair in pairs)
        self.gain = nn.Parameter(torch.ones_like(self._scale))
        wanted = self._pooled[np.concatenate(first)]
        self.shift = nn.Parameter((wanted - torch.cat(units)).mean(0) / self._scale)

    def forward(self, batch):
        steps, units = self._heard(batch)
        guess = (units - self._centre) * self.gain + self._centre
        errors = (guess - self._pooled[batch]) / self._scale + self.shift
        loss = 2 * POOLED_WEIGHT * functional.smooth_l1_loss(errors, torch.zeros_like(errors), beta=2)
        for decode, (layer, (given, wanted)) in zip(self.decoders, steps.items(), strict=True):
            loss = loss + LAYER_WEIGHTS[layer] * (decode(given) - wanted).square().sum(-1).mean()
        return loss

    def _heard(self, batch):
        count = min(len(self._clips[index]) for index in batch) // STEP_FRAMES
        found = self.encoder(torch.stack([self._clips[i][: count * STEP_FRAMES] for i in batch]).float())
        steps = {
            layer: (
                levelled(found[f"state_{layer}"].unflatten(1, (count, -1)).mean(2)),
                torch.stack([wanted[index][:count] for index in batch]).float(),
            )
            for layer, wanted in self._steps.items()
        }
        return steps, torch.stack([pooled(found[tap]) for tap in TAPS], 1)


def tune(encoder, clips, encoded, metrics, probe, steps, track):
    batches = _batches(list(map(len, clips)))
    follower = Follower(encoder, clips, encoded, metrics, probe, [next(batches) for _ in range(25)])
    optimiser = Whitened(follower, lambda: follower(next(batches)), RATE, steps)
    for _ in track(range(steps), "Tuning", steps):
        optimiser.step(follower(next(batches)))


def _weighed(steps, metric):
    """Along the main axes, each scaled by the root of its size: the largest would otherwise be all."""
    sample = torch.from_numpy(np.concatenate(steps[:: 1 + len(steps) // 640]))[:, 0].float()
    centre = sample.mean(0)
    into, _, sizes, _ = main_axes(sample - centre, metric, WIDTH)
    into = (into * (sizes.sqrt() / sizes.sqrt().sum()).sqrt()).float()
    return [((torch.from_numpy(own)[:, 0] - centre) @ into).half() for own in steps]


def _batches(lengths):
    random = np.random.default_rng(0)
    while True:
        parts = np.array_split(random.permutation(len(lengths)), 1 + len(lengths) // SORTED)
        parts = [sorted(part, key=lengths.__getitem__) for part in parts]
        batches = [part[at : at + BATCH] for part in parts for at in range(0, len(part) - BATCH + 1, BATCH)]
        yield from (batches[index] for index in random.permutation(len(batches)))
