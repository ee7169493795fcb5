"""Sorts one channel's phrases by speaker."""

import numpy as np

from hearsay_engine.audio import Samples
from hearsay_engine.fusion.logistic import Floats
from hearsay_engine.fusion.runs import Indices
from hearsay_engine.speakers.embedders import Embedded
from hearsay_engine.speakers.voiceprints import NOISE_S, unit

MOST_SPEAKERS = 20  # On one channel. Beyond it, the closest are taken for one.
LEAST_SPEECH_S = 2.0  # A smaller group is as likely a cough or a laugh as a speaker.
FIRST_SHARE = 0.46  # Of the cosine between one voice's centres, what its single phrases keep.
ROUNDS = 2
SHORT_S = 20
BATCH = 200  # Phrases that are grouped at once, so that time grows no faster than length.
SWITCH_COST = 0.2  # Of a change of speaker, in cosine times seconds,
SWITCH_IN_PAUSE = 0.5  # and the share of that which it costs after a pause.
PAUSE_S = 0.2

Groups = tuple[Samples, Samples]  # Each one's sum of vectors, weighted by seconds, and its seconds.


class Clusters:
    """Makes too many groups, then in turn gives each phrase to one and joins those of one voice.

    For phrases that only ever grow at the end. It remembers whole batches, which cannot change.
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
            groups = _merged(*new, FIRST_SHARE * self._same)
            if start + BATCH <= len(weighted):
                self._settled = start + BATCH, groups
        assert groups
        sums, seconds = groups
        paused = np.r_[True, heard.starts_s[1:] - heard.ends_s[:-1] > PAUSE_S]
        costs = SWITCH_COST * np.where(paused, SWITCH_IN_PAUSE, 1)
        for _ in range(ROUNDS):
            sums = sums[seconds >= min(LEAST_SPEECH_S, seconds.max())]
            chosen = _best_path(weighted @ unit(sums).T, costs)
            members = (chosen == np.unique(chosen)[:, None]).astype(np.float32)
            sums, seconds = _same_voices(members @ weighted, members @ heard.seconds, self._same)
        return _best_path(weighted @ unit(sums[seconds >= min(LEAST_SPEECH_S, seconds.max())]).T, costs)


def _same_voices(sums: Samples, seconds: Samples, same: float) -> Groups:
    """Joins the groups whose centres would be closer than `same`, given speech enough."""
    # The longer the recording, the odder the few seconds that it can put together by chance.
    noise_s = NOISE_S * (1 + 0.5 * np.log(max(1, seconds.sum() / SHORT_S)))
    while len(sums) > 1:
        centres = unit(sums) * np.sqrt(1 + noise_s / seconds)[:, None]
        cosines = np.triu(centres @ centres.T + 1, 1) - 1
        kept, gone = divmod(int(cosines.argmax()), len(sums))
        if cosines[kept, gone] < same:
            break
        sums[kept] += sums[gone]
        seconds[kept] += seconds[gone]
        sums, seconds = np.delete(sums, gone, axis=0), np.delete(seconds, gone)
    return sums, seconds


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
