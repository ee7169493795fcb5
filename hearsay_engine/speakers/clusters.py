"""Sorts one channel's phrases by speaker."""

import numpy as np

from hearsay_engine.audio import Samples
from hearsay_engine.fusion.logistic import Floats
from hearsay_engine.fusion.runs import Indices
from hearsay_engine.speakers.embedders import Embedded
from hearsay_engine.speakers.voiceprints import unit

MOST_SPEAKERS = 20  # On one channel. Beyond it, the closest are taken for one.
LEAST_SPEECH_S = 2.0  # A smaller group is as likely a cough or a laugh as a speaker,
LEAST_GROUP_S = 1.0  # but one of this size may yet grow.
ROUNDS = 2
BATCH = 200  # Phrases that are grouped at once, so that time grows no faster than length.
SWITCH_COST = 0.3  # Of a change of speaker, in cosine times seconds,
SWITCH_IN_PAUSE = 0.5  # and the share of that which it costs after a pause.
PAUSE_S = 0.05
NEAR_S = 3.5  # Phrases this close share a sentence and its mood, which makes them alike beyond their voice.
PRIOR_S = 0.3  # The weight of the usual cosine, in a group that has few phrases further apart.

# Two groups are two speakers when they are more like themselves than each other, by the sum of these cosines.
MARGIN = 0.05
MARGIN_AT_1_S = 0.16  # For each group, over its seconds: a short sample is a noisy one.
MARGIN_FOR_SHARE = 0.015  # Times the log of the smaller's share: a long recording holds odder moments.
MARGIN_FOR_THIRD = 0.05  # A third group is more often a mood of one of two speakers.

Groups = tuple[Samples, Samples]  # Each one's sum of vectors, weighted by seconds, and its seconds.


class Clusters:
    """Makes too many groups, then in turn gives each phrase to one and joins those of one voice.

    For phrases that only ever grow at the end. It remembers whole batches, which cannot change.
    `same_cosine` is the usual one between two phrases of one voice.
    """

    def __init__(self, same_cosine: float) -> None:
        self._same = same_cosine
        self._settled: tuple[int, Groups | None] = 0, None

    def speakers(self, heard: Embedded) -> Indices:
        """A number for each phrase."""
        weighted, (done, groups) = heard.weighted, self._settled
        for start in range(done, len(weighted), BATCH):
            new = weighted[start : start + BATCH], heard.seconds[start : start + BATCH]
            if groups:
                new = np.concatenate([groups[0], new[0]]), np.concatenate([groups[1], new[1]])
            groups = _merged(*new, self._same)
            if start + BATCH <= len(weighted):
                self._settled = start + BATCH, groups
        assert groups
        phrases = _Phrases(heard, self._same)
        for _ in range(ROUNDS):
            groups = phrases.voices(phrases.assigned(groups, LEAST_GROUP_S))
        return phrases.assigned(groups, LEAST_SPEECH_S)


class _Phrases:
    def __init__(self, heard: Embedded, same_cosine: float) -> None:
        self._weighted, self._seconds, self._same = heard.weighted, heard.seconds, same_cosine
        paused = np.r_[True, heard.starts_s[1:] - heard.ends_s[:-1] > PAUSE_S]
        self._costs = SWITCH_COST * np.where(paused, SWITCH_IN_PAUSE, 1)
        middles_s = (heard.starts_s + heard.ends_s) / 2
        reach = np.searchsorted(middles_s, middles_s + NEAR_S) - np.arange(len(middles_s))
        first, step = np.nonzero(np.arange(reach.max()) < reach[:, None])
        second, orders = first + step, np.where(step, 2, 1)
        self._near = first, second
        self._near_products = orders * np.einsum("pw,pw->p", self._weighted[first], self._weighted[second])
        self._near_weights = orders * self._seconds[first] * self._seconds[second]

    def assigned(self, groups: Groups, least_s: float) -> Indices:
        """Each phrase's group, among those of `least_s` or more. They are numbered afresh, with no gaps."""
        sums, seconds = groups
        fits = self._weighted @ unit(sums[seconds >= min(least_s, seconds.max().item())]).T
        return np.unique(_best_path(fits, self._costs), return_inverse=True)[1]

    def voices(self, labels: Indices) -> Groups:
        """The groups, with those of one voice joined."""
        members = (labels == np.arange(labels.max() + 1)[:, None]).astype(np.float32)
        sums, seconds = members @ self._weighted, members @ self._seconds
        while len(sums) > 1:
            apart = self._apart(labels, sums, seconds)
            kept, gone = sorted(divmod(int(apart.argmin()), len(sums)))
            if apart[kept, gone] > 0:
                break
            sums[kept] += sums[gone]
            seconds[kept] += seconds[gone]
            sums, seconds = np.delete(sums, gone, axis=0), np.delete(seconds, gone)
            labels = np.where(labels == gone, kept, labels - (labels > gone))
        return sums, seconds

    def _apart(self, labels: Indices, sums: Samples, seconds: Samples) -> Floats:
        """By how much each pair of groups passes the margin.

        A voice is measured against itself at other moments, so a bad line or a lively speaker, which make
        all phrases less alike, need no threshold of their own.
        """
        first, second = (labels[side] for side in self._near)
        near_products, near_weights = (
            np.bincount(first, values * (first == second))
            for values in (self._near_products, self._near_weights)
        )
        products, weights, prior = sums @ sums.T, np.outer(seconds, seconds), PRIOR_S * seconds
        within = (products.diagonal() - near_products + prior * self._same) / (
            weights.diagonal() - near_weights + prior
        )
        own = within / 2 - MARGIN_AT_1_S / seconds
        share = np.minimum.outer(seconds, seconds) / seconds.sum()
        needed = MARGIN + MARGIN_FOR_THIRD * (len(sums) == 3) - MARGIN_FOR_SHARE * np.log(share)
        apart: Floats = own[:, None] + own - products / weights - needed
        np.fill_diagonal(apart, np.inf)
        return apart


def _merged(sums: Samples, seconds: Samples, same: float) -> Groups:
    """Average linkage: joins groups while the mean cosine between their phrases is above `same`."""
    sums, seconds = sums.copy(), seconds.copy()
    means = sums / seconds[:, None]
    linkage = means @ means.T
    np.fill_diagonal(linkage, -np.inf)
    alive = np.ones(len(sums), bool)
    for left in range(len(sums), 1, -1):
        kept, gone = divmod(int(linkage.argmax()), len(linkage))
        if linkage[kept, gone] < same and left <= MOST_SPEAKERS:
            break
        share = seconds[gone] / (seconds[kept] + seconds[gone])
        linkage[kept] = linkage[:, kept] = (1 - share) * linkage[kept] + share * linkage[gone]
        linkage[gone] = linkage[:, gone] = -np.inf
        sums[kept] += sums[gone]
        seconds[kept] += seconds[gone]
        alive[gone] = False
    return sums[alive], seconds[alive]


def _best_path(fits: Samples, costs: Floats) -> Indices:
    """Viterbi's, through `fits` shaped (phrases, speakers). `costs` are of changing before each phrase."""
    path = np.zeros(len(fits), np.intp)
    if fits.shape[1] == 1:
        return path
    totals = fits.astype(np.float64)
    for at in range(1, len(fits)):
        totals[at] += np.maximum(totals[at - 1], totals[at - 1].max() - costs[at])
    leaders = totals.argmax(axis=1)
    path[-1] = leaders[-1]
    for at in range(len(fits) - 1, 0, -1):
        stays = totals[at - 1, path[at]] >= totals[at - 1, leaders[at - 1]] - costs[at]
        path[at - 1] = path[at] if stays else leaders[at - 1]
    return path
