"""Cuts the teacher down block by block. Each is refitted by least squares, and so mends those before it."""

import torch
from torch.nn import functional

from recipes.small_encoder.network import (
    HEAD,
    TAPS,
    Attention,
    Block,
    Convolution,
    FeedForward,
    SmallEncoder,
    levelled,
    linear,
)
from recipes.small_encoder.teacher import main_axes

WIDTH, UNITS, CHANNELS, HEADS = 256, 640, 320, 4
CHOSEN_ON = 120  # Clips, on which units are chosen. All of them serve the refits.


@torch.no_grad()
def cut(teacher, clips):
    given = torch.cat([functional.layer_norm(clip, clip.shape[1:]) for clip in clips])
    stem = linear(*regress(given, _narrowed(teacher.states[0].float(), teacher.metrics[0], None)[0]))
    state, blocks, taps = stem(given), [], []
    for number, norm in enumerate(teacher.norms):
        layer, kind = teacher.layers[number // 4], number % 4
        reading = _Reading(state, norm(teacher.states[number].float()), list(map(len, clips)))
        entering = (layer.ffn2 if kind == 3 else layer.ffn1).intermediate_dense
        if layer is teacher.layers[-1] and kind in (0, 3):
            taps.append(FeedForward(*reading.through(entering)))
        if number == len(teacher.metrics):
            break
        wanted, weighing = _narrowed(teacher.states[number + 1].float(), teacher.metrics[number], state)
        if kind == 1:
            mix = _attention(layer.self_attn, reading, wanted @ weighing)
        elif kind == 2:
            mix = _convolution(layer.conv_module, reading, wanted @ weighing)
        else:
            weight, bias = reading.through(entering)
            kept = reading.choose(
                reading.each(FeedForward(weight, bias), CHOSEN_ON), wanted @ weighing, UNITS
            )
            mix = FeedForward(weight[kept], bias[kept])
        both = torch.cat([state, reading.each(mix)], 1)
        weight, bias = regress(both, wanted)
        blocks.append(Block(mix, linear(weight[:, :WIDTH]), linear(weight[:, WIDTH:], bias)))
        state = functional.linear(both, weight, bias)
    return SmallEncoder(stem, blocks, dict(zip(TAPS, taps, strict=True)))


def regress(given, wanted):
    centre = given.mean(0)
    centred = given - centre
    spread = (centred.T @ centred).double()
    spread += torch.diag(1e-4 * spread.diag() + 1e-6 * spread.diag().mean())
    weight = torch.linalg.solve(spread, (centred.T @ (wanted - wanted.mean(0))).double()).float().T
    return weight, wanted.mean(0) - weight @ centre


class _Reading:
    """The small state before a block, and the map from it to what the teacher's block reads."""

    def __init__(self, state, normal, lengths):
        self._state, self._clips = state, levelled(state).split(lengths)
        self._weight, self._bias = regress(levelled(state), normal)

    def through(self, layer, scale=1):
        weight = layer.weight.flatten(1) * scale
        return weight @ self._weight, weight @ self._bias + (0 if layer.bias is None else layer.bias * scale)

    def each(self, run, count=None):
        return torch.cat([run(clip[None])[0] for clip in self._clips[:count]])

    def choose(self, units, wanted, count, size=1):
        """Greedily, the groups of `size` units that explain most of what the state alone does not."""
        state = self._state[: len(units)]
        units, wanted = (
            own - functional.linear(state, *regress(state, own)) for own in (units, wanted[: len(units)])
        )
        spread, explained = units.T @ units, units.T @ wanted
        spread += 1e-3 * spread.diag().mean() * torch.eye(len(spread))
        groups = torch.arange(len(spread)).view(-1, size)
        left, taken, chosen = spread[groups[:, :, None], groups[:, None]], spread[:0], []
        for _ in range(count):
            gains = (explained[groups] * (left.inverse() @ explained[groups])).sum((1, 2))
            gains[chosen] = -1
            chosen.append(best := int(gains.argmax()))
            own, root = groups[best], torch.linalg.cholesky(left[best]).inverse()
            new = root @ (spread[own] - taken[:, own].T @ taken)
            explained = explained - new.T @ (root @ explained[own])
            left -= new.T[groups] @ new.T[groups].mT
            left[best], taken = torch.eye(size), torch.cat([taken, new])
        return groups[chosen].flatten()


def _narrowed(states, metric, earlier):
    """Coordinates that keep a state's length, turned to lie near the `earlier` ones; and their weights."""
    states = states - states.mean(1, keepdim=True)
    centre = states.mean(0)
    into, back, _, metric = main_axes((states - centre)[::2], metric, WIDTH - 1)
    axes = torch.linalg.qr(torch.cat([back, centre.double()[:, None]], 1))[0]
    narrow = (states - centre) @ (into @ back.T @ axes).float() + centre @ axes.float()
    # Any turn evens out the coordinates' sizes, which eight bits need.
    left, _, right = torch.linalg.svd(torch.randn(WIDTH, WIDTH) if earlier is None else narrow.T @ earlier)
    axes = axes @ (left @ right).double()
    sizes, directions = torch.linalg.eigh(axes.T @ metric @ axes)
    weighing = directions * (sizes / sizes[-1]).clamp(min=0).sqrt()
    return narrow @ left @ right / narrow.square().mean().sqrt(), weighing.float()


def _attention(own, reading, wanted):
    parts = reading.through(own.linear_q, HEAD**-0.5), *map(reading.through, (own.linear_k, own.linear_v))
    weight, bias = map(torch.stack, zip(*parts, strict=True))

    def of(kept):
        return Attention(
            weight[:, kept].flatten(0, 1), bias[:, kept].flatten(), own.distance_embedding.weight
        )

    return of(reading.choose(reading.each(of(slice(None)), CHOSEN_ON), wanted, HEADS, HEAD))


def _convolution(own, reading, wanted):
    weight, bias = reading.through(own.pointwise_conv1)
    rest = own.depthwise_conv.weight, own.depthwise_layer_norm.weight, own.depthwise_layer_norm.bias
    whole = Convolution(weight, bias, *rest)
    before = reading.each(whole.filtered, CHOSEN_ON) * whole.gain + whole.offset
    kept = reading.choose(functional.silu(before), wanted, CHANNELS)
    gated = torch.cat([kept, kept + len(whole.kernel)])
    mix = Convolution(weight[gated], bias[gated], *(each[kept] for each in rest))
    # Its norm is now over fewer channels.
    after, before = reading.each(mix.filtered, CHOSEN_ON), before[:, kept]
    mix.gain.data = ((after - after.mean(0)) * before).mean(0) / after.var(0)
    mix.offset.data = before.mean(0) - mix.gain * after.mean(0)
    return mix
