"""Trains a head for each fold that finds a replaced word, and maps its strength to a likelihood ratio."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from hearsay_engine.audio import Samples
from hearsay_engine.fitting.folds import Fitted, Folds
from hearsay_engine.fitting.measurements import Arrays
from hearsay_engine.fusion.logistic import fit_logistic
from hearsay_engine.labelled.manifest import SYNTHETIC, Example
from hearsay_engine.labelled.progress import Track
from hearsay_engine.models.word_heads import NOTHING, REACH, step_logits, strongest, suspect_word

WIDTH, BATCH = 96, 32
RATE, DECAY, CHANNEL_DROPOUT, DROPOUT = 2e-3, 0.1, 0.25, 0.1
SPLICE_SHARE = 0.55  # Of each batch. Whole clips teach it many more generators and channels.
WORD_WEIGHT = 3.0
EDITED_SHARE = 0.2  # Of synthetic recordings, those assumed to have only a word replaced.
MOST_FLAGGED = {"real": 0.003, "cut": 0.02}  # Of real windows, as they are and cut together.
# Of clean real windows, those in which the screen must find no word worth a closer look. Among others, a word
# pays for the length searched, and only a strong one can move the verdict.
SCREENED_OUT = {"alone": 0.93, "among_real": 0.97}


@dataclass(frozen=True)
class Splice:
    steps: NDArray[np.int8]
    synthetic: NDArray[np.bool_]  # For each step.
    base: Example
    donor: Example


class WordHead(nn.Module):
    """The torch twin of `word_heads.step_logits`, which scoring uses."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, WIDTH)
        self.compare = nn.Conv1d(2 * WIDTH, WIDTH, REACH, padding="same")
        self.decide = nn.Conv1d(WIDTH, 1, REACH, padding="same")
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, scaled: torch.Tensor, heard: torch.Tensor) -> torch.Tensor:
        kept = nn.functional.dropout(torch.ones_like(scaled[:, :1]), CHANNEL_DROPOUT, self.training)
        hidden = self.project(scaled * kept).relu().transpose(1, 2) * heard
        usual = hidden.sum(2, keepdim=True) / heard.sum(2, keepdim=True)
        compared = self.compare(torch.cat([hidden, (hidden - usual) * heard], 1)).relu() * heard
        logits: torch.Tensor = self.decide(self.dropout(compared))
        return logits

    def arrays(self) -> Arrays:
        state = self.state_dict().items()
        return {name: (value.flatten(1).T if value.ndim > 1 else value).numpy() for name, value in state}


@dataclass(frozen=True)
class WordHeads:
    """With the out-of-fold logits of every step: of the rows, and then of the splices."""

    arrays: Arrays
    logits: list[Samples]
    kinds: dict[str, NDArray[np.bool_]]
    data: Folds


def train_word_heads(
    data: Folds,
    steps: Sequence[NDArray[np.int8]],
    splices: Sequence[Splice],
    updates: int,
    seed: int,
    track: Track,
) -> WordHeads:
    whole = [
        Splice(own, np.full(len(own), label), row.example, row.example)
        for row, own, label in zip(data.rows, steps, data.labels, strict=True)
    ]
    sample = np.concatenate(steps[:: 1 + len(steps) // 1000]).astype(np.float32)
    sample = sample.reshape(len(sample), -1)
    scaling = {"mean": sample.mean(axis=0), "deviation": sample.std(axis=0) + 1}
    tried, heads, logits = [*whole, *splices], [], {}
    folds = sorted({item.donor.fold or 0 for item in tried})
    for fold in track(folds, "Training on replaced words", len(folds)):
        cut, uncut = ([s for s in own if fold not in (s.base.fold, s.donor.fold)] for own in (splices, whole))
        heads.append(_train(cut, uncut, scaling, updates, seed + fold).arrays())
        alone = {name: array[None] for name, array in heads[-1].items()} | scaling
        for index, item in enumerate(tried):
            if (item.donor.fold or 0) == fold:
                logits[index] = step_logits(alone, item.steps)
    fake = np.array([item.donor.label == SYNTHETIC for item in tried])
    spliced = np.arange(len(tried)) >= len(whole)
    kinds = {"real": ~spliced & ~fake, "cut": spliced & ~fake, "replaced": spliced & fake}
    arrays = {name: np.stack([head[name] for head in heads], dtype=np.float16) for name in heads[0]}
    return WordHeads(arrays | scaling, [logits[index] for index in range(len(tried))], kinds, data)


def calibrated(flag: float, heads: WordHeads) -> Fitted:
    """Gives the real rows' ratios, out of fold. `flag` is the ratio above which a window is flagged."""
    strengths = np.array([suspect_word(own).strength for own in heads.logits])
    offset, slope = _mapped(strengths, heads.kinds, flag)
    ratios, labels = (offset + slope * strengths).astype(np.float32), heads.data.labels
    flagged = {name: round(float(np.mean(ratios[own] > flag)), 4) for name, own in heads.kinds.items()}
    card = {"offset": offset, "slope": slope, "splices": len(ratios) - len(labels)}
    return Fitted(
        heads.arrays,
        np.where(labels, NOTHING, ratios[: len(labels)]),
        card | {"out_of_fold_flagged": flagged},
    )


def for_screening(heads: WordHeads) -> Fitted:
    """Gives the strength of each row's most suspect word, out of fold."""
    strengths, data = np.array(list(map(strongest, heads.logits)), np.float32), heads.data
    rows = strengths[: len(data.rows)]
    real = rows[data.clean & ~data.labels]
    bars = {name: round(np.quantile(real, share).item(), 3) for name, share in SCREENED_OUT.items()}
    above = {
        name: round(float(np.mean(strengths[own] >= bars["alone"])), 4) for name, own in heads.kinds.items()
    }
    return Fitted(heads.arrays, rows, {"bars": bars, "out_of_fold_above": above})


def _mapped(strengths: Samples, kinds: dict[str, NDArray[np.bool_]], flag: float) -> tuple[float, float]:
    """A Platt map, lowered if it would flag too much real speech."""
    shares = {"real": 0.9, "cut": 0.1, "replaced": 1}
    weights = np.sum([shares[name] * own / own.mean() for name, own in kinds.items()], axis=0)
    found = (strengths > NOTHING) & (weights > 0)
    columns = np.c_[np.ones(found.sum()), strengths[found]]
    offset, slope = fit_logistic(columns, kinds["replaced"][found].astype(float), weights[found])
    bars = [np.quantile(strengths[kinds[kind]], 1 - share) for kind, share in MOST_FLAGGED.items()]
    offset = min(offset + np.log(EDITED_SHARE), flag - slope * max(bars))
    return round(float(offset), 4), round(float(slope), 4)


def _train(
    splices: Sequence[Splice], whole: Sequence[Splice], scaling: Arrays, updates: int, seed: int
) -> WordHead:
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    mean, deviation = (torch.from_numpy(scaling[name]) for name in ("mean", "deviation"))
    head = WordHead(len(mean))
    optimiser = torch.optim.AdamW(head.parameters(), RATE, weight_decay=DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, RATE, updates, pct_start=0.1, cycle_momentum=False
    )
    for _ in range(updates):
        kinds = [splices if draw < SPLICE_SHARE else whole for draw in random.random(BATCH)]
        batch = [kind[int(random.integers(len(kind)))] for kind in kinds]
        lengths = np.array([len(item.steps) for item in batch])
        heard = np.arange(lengths.max()) < lengths[:, None]
        given, targets = np.zeros((*heard.shape, len(mean)), np.int8), np.zeros(heard.shape, np.float32)
        given[heard] = np.concatenate([item.steps for item in batch]).reshape(-1, len(mean))
        targets[heard] = np.concatenate([item.synthetic for item in batch])
        word = targets * np.array([kind is splices for kind in kinds])[:, None]
        mask, truth, extra = (torch.from_numpy(each).float()[:, None] for each in (heard, targets, word))
        logits = head(torch.from_numpy(given).float().sub_(mean).div_(deviation), mask)
        optimiser.zero_grad()
        weights = mask + (WORD_WEIGHT - 1) * extra
        nn.functional.binary_cross_entropy_with_logits(logits, truth, weights).backward()
        optimiser.step()
        schedule.step()
    return head.eval()
