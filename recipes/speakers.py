"""Fits the `speakers` model: a projection of GE2E's embeddings, and the calibration of a likeness.

    python -m recipes.speakers OUT_FOLDER MANIFEST...

It learns from the real speakers who have two training clips or more. `hearsay train` leaves this model
alone, because voiceprints made with another cannot be compared.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from hearsay_engine.audio import RATE
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.decode import decode_mono
from hearsay_engine.fusion.logistic import fit_logistic
from hearsay_engine.grouping import grouped
from hearsay_engine.labelled.manifest import REAL, for_training, read_examples
from hearsay_engine.labelled.metrics import cllr, eer
from hearsay_engine.models.cards import Model, save_model
from hearsay_engine.models.ge2e import Ge2e
from hearsay_engine.models.voice import VoiceDetector
from hearsay_engine.speakers.phrases import HOP_S, phrases
from hearsay_engine.speakers.voiceprints import MODEL, terms, unit
from hearsay_engine.training.damage import lines
from hearsay_engine.training.damage.twins import Beds, Twin
from hearsay_engine.walk import Ignored

DIMENSIONS = 96
SHRINKAGE = 1.0
MOST_CLIPS = 8  # Of one speaker.
LEAST_SPEAKERS = 8  # For a corpus to give trials.
CLEAN, PHONE, OTHER = range(3)


class View(NamedTuple):
    source: str
    speaker: str
    clip: int
    kind: int
    vectors: np.ndarray
    seconds: np.ndarray


def views_of(examples, random):
    encoder, find_voice = Ge2e(), VoiceDetector()
    real = [example for example in examples if example.label == REAL and example.speaker]
    for (source, speaker), own in grouped(real, lambda e: (e.source, e.speaker)).items():
        for number, example in enumerate(own[:MOST_CLIPS] if len(own) > 1 else []):
            samples = decode_mono(example.path)[: 5 * RATE]
            line = lines.by_mobile if random.random() < 0.7 else lines.by_landline
            heard = [samples, line(samples, random)]
            if number % 3 == 1:
                heard.append(Twin(samples, random, Beds([], [], [])).samples)
            for kind, sound in enumerate(heard):
                found = phrases(clip := Clip(sound, find_voice(sound)))
                seconds = np.array([len(frames) * HOP_S for frames in found])
                yield View(source, speaker, number, kind, encoder([clip.power[f] for f in found]), seconds)


def projection(views):
    """Linear discriminant analysis. A speaker's phone views teach it that a line is no new voice."""
    everything = np.concatenate([view.vectors for view in views])
    mean, deviation = everything.mean(axis=0), everything.std(axis=0) + 1e-3
    scale = np.sqrt(deviation * deviation.mean())  # Halfway, since some of its units hardly ever fire.
    within, between = np.zeros((2, len(mean), len(mean)))
    for own in grouped(views, lambda view: view[:2]).values():
        vectors = (np.concatenate([view.vectors for view in own]) - mean) / scale
        seconds = np.concatenate([view.seconds for view in own])
        centre = np.average(vectors, axis=0, weights=seconds)
        within += min(seconds.sum(), 40) * np.cov(vectors.T, aweights=seconds, ddof=0)
        between += np.outer(centre, centre)
    within /= within.diagonal().mean()
    kept = [len(mean) - DIMENSIONS, len(mean) - 1]
    _, axes = eigh(between, within + SHRINKAGE * np.eye(len(mean)), subset_by_index=kept)
    return {"mean": mean, "projection": (axes / scale[:, None]).astype(np.float32)}


def trials(views, arrays, random):
    """Rows of cosine, two lengths and 1 for one speaker; within one corpus, and of different clips."""
    speakers = [grouped(own, lambda v: v.clip) for own in grouped(views, lambda v: v.speaker).values()]

    def side(clips, kind):
        chosen = [own[kind] for own in clips[: random.integers(1, len(clips) + 1)]]
        vectors = unit((np.concatenate([v.vectors for v in chosen]) - arrays["mean"]) @ arrays["projection"])
        seconds = np.concatenate([view.seconds for view in chosen])
        return np.r_[unit(seconds @ vectors), seconds.sum()]

    for kinds in [(CLEAN, CLEAN), (CLEAN, PHONE), (PHONE, PHONE)] * 6:
        pairs = []
        for clips in speakers:
            mixed = [clips[number] for number in random.permutation(list(clips))]
            pairs.append((side(mixed[::2], kinds[0]), side(mixed[1::2], kinds[1])))
        a, b = np.array(pairs).transpose(1, 0, 2)
        columns = np.broadcast_arrays(a[:, :-1] @ b[:, :-1].T, a[:, -1:], b[:, -1], np.eye(len(a)))
        yield np.stack(columns, axis=-1).reshape(-1, 4)


def fit(views, random):
    by_source = grouped(views, lambda view: view.source)
    found = [
        table
        for source, own in by_source.items()
        if len({view.speaker for view in own}) >= LEAST_SPEAKERS
        for table in trials(own, projection([view for view in views if view.source != source]), random)
    ]
    # Each speaker weighs the same as a match and, in all, as a stranger.
    weights = np.concatenate([np.where(t[:, 3] > 0, 1, 1 / (np.sqrt(len(t)) - 1)) for t in found])
    *measured, same = np.concatenate(found).T
    columns = np.column_stack(terms(*measured))
    coefficients = fit_logistic(columns, same, weights, 1e-3)
    ratios = columns @ coefficients
    card = {
        "method": "Linear discriminant analysis of GE2E embeddings; a likeness by logistic regression.",
        "data": {source: len({view.speaker for view in own}) for source, own in sorted(by_source.items())},
        "likeness": (coefficients / np.log(10)).round(4).tolist(),
        "out_of_corpus": {"eer": round(eer(ratios, same > 0), 4), "cllr": round(cllr(ratios, same > 0), 3)},
    }
    return Model(projection(views), card)


if __name__ == "__main__":
    listed = [example for file in sys.argv[2:] for example in read_examples(Path(file), Ignored([]))]
    generator = np.random.default_rng(0)
    save_model(Path(sys.argv[1]), MODEL, fit(list(views_of(for_training(listed), generator)), generator))
