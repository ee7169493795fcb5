"""The full encoder in torch: its states after every block, and how much each direction in them matters."""

import torch
from transformers import Wav2Vec2BertConfig, Wav2Vec2BertModel

from hearsay_engine.models import hub
from hearsay_engine.models.building.build import CONFIG
from hearsay_engine.models.building.checkpoint import Checkpoint
from hearsay_engine.models.linear import taps_of
from recipes.small_encoder.network import pooled

PLAIN_SHARE = 0.05  # Of the metric, spread over all directions for the gate's and the conditions' sake.


class Teacher:
    """`states[n]` goes into block n, for all the clips' frames. `metrics[n]` is for what comes out of it."""

    def __init__(self, probe, parts, clips, weighed):
        spec = probe.encoder
        config = Wav2Vec2BertConfig.from_pretrained(hub.download(spec.backbone, [CONFIG]))
        config.num_hidden_layers = spec.layers
        self.model = Wav2Vec2BertModel(config).eval().requires_grad_(False)
        checkpoint = Checkpoint.on_hub(spec.backbone, hub.pinned(spec.backbone)["revision"], parts)
        checkpoint.fetch(names := list(self.model.state_dict()))
        self.model.load_state_dict({name: torch.tensor(checkpoint.tensor(name)) for name in names})
        self.layers = self.model.encoder.layers
        self.norms = [
            norm
            for own in self.layers
            for norm in (
                own.ffn1_layer_norm,
                own.self_attn_layer_norm,
                own.conv_module.layer_norm,
                own.ffn2_layer_norm,
            )
        ]
        self._listen(probe, clips, weighed)

    def _listen(self, probe, clips, weighed):
        """The metric is the covariance of the probe's gradient, over the first `weighed` clips."""
        seen = {}
        for number, norm in enumerate(self.norms):
            norm.register_forward_pre_hook(lambda _, given, key=number: seen.update({key: given[0]}))
        for number, layer in enumerate(self.layers, 1):
            for tap, block in ((f"first_units_{number}", layer.ffn1), (f"units_{number}", layer.ffn2)):
                block.output_dense.register_forward_pre_hook(
                    lambda _, given, key=tap: seen.update({key: given[0]})
                )
        weights = {tap: torch.tensor(probe.arrays[f"{tap}.weight"]) for tap in taps_of(probe.arrays)}
        heard, metrics = [], 0
        for number, clip in enumerate(clips):
            self.model(clip[None].requires_grad_(number < weighed))
            states = [seen[block] for block in range(len(self.norms))]
            heard.append([state[0].detach().half() for state in states])
            if number < weighed:
                logit = sum(pooled(seen[tap])[0] @ weight for tap, weight in weights.items())
                slopes = torch.cat(torch.autograd.grad(logit, states[1:])) * len(clip)
                metrics = metrics + slopes.mT @ slopes
        self.states = [torch.cat(own) for own in zip(*heard, strict=True)]
        self.metrics = list(metrics / metrics[0].trace())
        # A layer's state is weighed as it is a block later, since the layer's norm lies between.
        self.metrics[3::4] = self.metrics[4::4]


def main_axes(centred, metric, count):
    """The axes of most variance under `metric`: to them, back from them, their sizes, and the metric."""
    spread, metric = (centred.T @ centred / len(centred)).double(), metric.double()
    metric = metric + PLAIN_SHARE * (metric * spread).sum() / spread.trace() * torch.eye(len(metric))
    variances, axes = torch.linalg.eigh(spread)
    root = axes * variances.clamp(min=1e-9 * variances[-1]).sqrt()
    sizes, axes = torch.linalg.eigh(root.T @ metric @ root)
    return torch.linalg.solve(root.T, axes[:, -count:]), root @ axes[:, -count:], sizes[-count:], metric
