"""The small encoder in torch. Each block is one of w2v-BERT's, with fewer units and a narrower state."""

import torch
from torch import nn
from torch.nn import functional

HEAD, LEFT, RIGHT = 64, 64, 8  # A head's width, and how far its distance embeddings reach.
TAPS = {"first_units_4": "state_3", "units_4": "state_4"}  # With all 4,096 units, which the probe needs.


def levelled(state):
    return state * torch.rsqrt(state.square().mean(-1, keepdim=True) + 1e-6)


def linear(weight, bias=None):
    layer = nn.Linear(weight.shape[1], weight.shape[0])
    layer.weight.data = weight.float().contiguous().clone()
    layer.bias.data = torch.zeros(len(weight)) if bias is None else bias.float().clone()
    return layer


def pooled(units):
    return torch.cat([units.mean(1), (units.var(1, correction=0) + 1e-8).sqrt()], 1)


class FeedForward(nn.Module):
    def __init__(self, weight, bias):
        super().__init__()
        self.up = linear(weight, bias)

    def forward(self, state):
        return functional.silu(self.up(state))


class Attention(nn.Module):
    """`weight` holds the queries', already scaled, then the keys' and the values'."""

    def __init__(self, weight, bias, distances):
        super().__init__()
        self.up, self.distances = linear(weight, bias), nn.Parameter(distances.clone())

    def forward(self, state):
        query, key, value = self.up(state).unflatten(2, (3, -1, HEAD)).permute(2, 0, 3, 1, 4)
        frames = torch.arange(state.shape[1])
        apart = ((frames - frames[:, None]).clamp(-LEFT, RIGHT) + LEFT).expand(*query.shape[:3], -1)
        scores = query @ key.mT + (query @ self.distances.T).gather(3, apart)
        return (scores.softmax(-1) @ value).transpose(1, 2).flatten(2)


class Convolution(nn.Module):
    def __init__(self, weight, bias, kernel, gain, offset):
        super().__init__()
        self.up = linear(weight, bias)
        self.kernel, self.gain, self.offset = (nn.Parameter(each.clone()) for each in (kernel, gain, offset))

    def filtered(self, state):
        gated = functional.pad(functional.glu(self.up(state)).mT, (self.kernel.shape[2] - 1, 0))
        filtered = functional.conv2d(gated[:, :, None], self.kernel[:, :, None], groups=len(self.kernel))
        return functional.layer_norm(filtered[:, :, 0].mT, (len(self.kernel),))

    def forward(self, state):
        return functional.silu(self.filtered(state) * self.gain + self.offset)


class Block(nn.Module):
    """`skip` turns the state to the next block's axes, and stands in for the units that were cut."""

    def __init__(self, mix, skip, down):
        super().__init__()
        self.mix, self.skip, self.down = mix, skip, down

    def forward(self, state):
        return self.skip(state) + self.down(self.mix(levelled(state)))


class SmallEncoder(nn.Module):
    """Four blocks make a layer. The last has three, since only the units of its fourth are wanted."""

    def __init__(self, stem, blocks, taps):
        super().__init__()
        self.stem, self.blocks, self.taps = stem, nn.ModuleList(blocks), nn.ModuleDict(taps)

    def states(self, filterbank):
        """What goes into each block, and last what comes out."""
        states = [self.stem(functional.layer_norm(filterbank, filterbank.shape[-1:]))]
        for block in self.blocks:
            states.append(block(states[-1]))
        return states

    def forward(self, filterbank):
        found = by_layer(self.states(filterbank))
        return found | {tap: self.taps[tap](levelled(found[state])) for tap, state in TAPS.items()}


def by_layer(states):
    return {f"state_{number}": state for number, state in enumerate([*states[:-1:4], states[-1]])}
