"""Adam, in coordinates that whiten each layer's inputs and gradients.

The refitted weights read faint directions beside strong ones, so that no one plain step suits both.
"""

from collections import defaultdict

import torch
from torch import nn

DAMPING, WARM_UP, DECAYING = 0.03, 15, 0.8
WIDEST = 256  # A wider layer's gradients are scaled, not turned.


class Whitened:
    """`losses` gives a batch's loss each time that it is called. The first few set the coordinates."""

    def __init__(self, model, losses, rate, steps, batches=5):
        self._model, self._layers = model, [each for each in model.modules() if isinstance(each, nn.Linear)]
        sums = defaultdict(float)

        def watch(layer, given, made):
            def back(slopes):
                slopes = slopes.flatten(0, 1)
                spread = slopes.T @ slopes if slopes.shape[1] <= WIDEST else slopes.square().sum(0)
                sums[layer, "out"] += spread * len(slopes) / batches

            given = given[0].detach().flatten(0, 1)
            sums[layer, "in"] += given.T @ given / len(given) / batches
            sums[layer, "mean"] += given.mean(0) / batches
            made.register_hook(back)

        hooks = [layer.register_forward_hook(watch) for layer in self._layers]
        for _ in range(batches):
            losses().backward()
        for hook in hooks:
            hook.remove()
        self._frames = [
            (_root(sums[own, "out"]), _root(sums[own, "in"] - mean[:, None] * mean), mean)
            for own in self._layers
            for mean in [sums[own, "mean"]]
        ]
        self._moves = [(torch.zeros_like(own.weight), torch.zeros_like(own.bias)) for own in self._layers]
        turned = {each for layer in self._layers for each in layer.parameters()}
        groups = [
            {"params": [each], "lr": 3 * rate * max(0.3, each.detach().square().mean().sqrt().item())}
            for each in model.parameters()
            if each not in turned
        ]
        groups.append({"params": [each for move in self._moves for each in move]})
        self._adam = torch.optim.Adam(groups, rate, betas=(0.9, 0.98), eps=1e-12, fused=True)
        self._schedule = torch.optim.lr_scheduler.LambdaLR(
            self._adam, lambda step: min((step + 1) / WARM_UP, 1, (1 - step / steps) / DECAYING + 0.02)
        )
        self._usual = None

    def step(self, loss):
        self._model.zero_grad()
        loss.backward()
        most = 2 * self._usual if self._usual else torch.inf
        size = min(most, nn.utils.clip_grad_norm_(self._model.parameters(), most).item())
        self._usual = 0.9 * (self._usual or size) + 0.1 * size
        everything = list(zip(self._layers, self._frames, self._moves, strict=True))
        with torch.no_grad():
            for layer, (out, into, mean), (weight, bias) in everything:
                centred = torch.addr(layer.weight.grad, layer.bias.grad, mean, alpha=-1)
                weight.zero_().grad = _times(out.t(), centred @ into)
                bias.zero_().grad = _times(out.t(), layer.bias.grad[:, None])[:, 0]
            self._adam.step()
            self._schedule.step()
            for layer, (out, into, mean), (weight, bias) in everything:
                share, moved = 0.1 * WIDEST / weight.numel() ** 0.5, _times(out, weight) @ into.T
                layer.weight.add_(moved, alpha=share)
                layer.bias.add_(_times(out, bias[:, None])[:, 0] - moved @ mean, alpha=share)


def _root(spread):
    if spread.ndim == 1:
        return (spread + 10 * DAMPING * spread.mean()) ** -0.5
    sizes, axes = torch.linalg.eigh(spread.double())
    return (axes * (sizes.clamp(min=0) + DAMPING * sizes.mean()) ** -0.5).float()


def _times(frame, values):
    return frame[:, None] * values if frame.ndim == 1 else frame @ values
