"""Real clips with a word's length replaced: by synthetic speech, and by real speech, which is no fake."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from safetensors.numpy import load_file, save_file

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.codecs import Codec
from hearsay_engine.audio.decode import decode_mono
from hearsay_engine.files import replacing, sha256_of
from hearsay_engine.fitting.bench import Bench
from hearsay_engine.fitting.measurements import one_thread
from hearsay_engine.fitting.word_head import Splice
from hearsay_engine.grouping import grouped
from hearsay_engine.labelled.fingerprint import fingerprint
from hearsay_engine.labelled.manifest import REAL, SYNTHETIC, Example
from hearsay_engine.labelled.progress import in_processes
from hearsay_engine.models.encoder import Encoder
from hearsay_engine.models.pooling import STEP_S
from hearsay_engine.training.damage import lines

RESYNTHESES, STRANGERS, CUTS = 800, 250, 750  # At most, of each kind of splice.
LENGTHS_S = (0.3, 1.3)
_HOP = RATE // 100
_HOPS, _MOST_LAG = 400, 30
_SAME_WORDS = 0.88  # Two clips whose loudness correlates this well are one utterance.
_OPUS = Codec("libopus", "ogg", RATE, 32_000)


@dataclass(frozen=True)
class Plan:
    base: Example
    donor: Example
    lag: int | None = None  # In hops, where the donor says the same words.

    @property
    def key(self) -> tuple[str, str, int | None]:
        return sha256_of(self.base.path), sha256_of(self.donor.path), self.lag


def plan_splices(examples: Sequence[Example], bench: Bench, least: int) -> list[Plan]:
    """None unless `least` synthetic clips have their real originals on the same page."""
    random, how = np.random.default_rng(bench.seed), bench.measurements
    pages = grouped((e for e in examples if e.label in (REAL, SYNTHETIC)), lambda e: e.page).values()
    sides = [tuple([e for e in page if e.label == label] for label in (REAL, SYNTHETIC)) for page in pages]
    sides = [(real, made) for real, made in sides if real and made]
    pairing = how.track(sides, "Pairing clips", len(sides))
    paired = [plan for real, made in pairing for plan in _pairs(real, made, how.cache)]
    if len(paired) < least:
        return []
    strangers = [Plan(real[random.integers(len(real))], one) for real, made in sides for one in made]
    return [
        plans[index]
        for plans, most in ((paired, RESYNTHESES), (strangers, STRANGERS), (_cuts(examples, random), CUTS))
        for index in random.permutation(len(plans))[:most]
    ]


def make_splices(plans: Sequence[Plan], layers: Sequence[int], bench: Bench) -> list[Splice]:
    graph, how = bench.graphs[bench.encoder], bench.measurements
    folder = how.cache / f"splices-{sha256_of(graph)[:16]}-{fingerprint(__name__)}"
    files = [folder / f"{_digest(*plan.key, layers, bench.seed)}.safetensors" for plan in plans]
    if jobs := [(p, layers, graph, file) for p, file in zip(plans, files, strict=True) if not file.exists()]:
        in_processes(_make, jobs, how.workers, how.track, "Replacing words", one_thread)
    return [
        Splice(made["steps"], made["inside"] & (plan.donor.label == SYNTHETIC), plan.base, plan.donor)
        for plan, made in zip(plans, map(load_file, files), strict=True)
        if made
    ]


def _pairs(real: Sequence[Example], made: Sequence[Example], cache: Path) -> list[Plan]:
    """Each synthetic clip that is a real one's resynthesis, with that one."""
    name = _digest(*([sha256_of(example.path) for example in side] for side in (real, made)))
    if not (file := cache / f"pairs-{fingerprint(__name__)}" / f"{name}.json").exists():
        with replacing(file) as draft:
            draft.write_text(json.dumps(list(_alike(real, made))))
    return [Plan(real[original], made[copy], lag) for original, copy, lag in json.loads(file.read_bytes())]


def _alike(real: Sequence[Example], made: Sequence[Example]) -> Iterator[tuple[int, int, int]]:
    originals = np.array([_envelope(example.path) for example in real])
    for copy, example in enumerate(made):
        alike = originals @ sliding_window_view(np.pad(_envelope(example.path), _MOST_LAG), _HOPS).T.copy()
        if alike.max() > _SAME_WORDS:
            original, at = np.unravel_index(alike.argmax(), alike.shape)
            yield int(original), copy, int(at) - _MOST_LAG


def _cuts(examples: Sequence[Example], random: Generator) -> list[Plan]:
    """Mostly one speaker's own words, as in an edited interview; otherwise someone who cuts in."""
    real = [example for example in examples if example.label == REAL]
    voices = grouped(real, lambda e: (e.source, e.page, e.speaker))
    sources = grouped(real, lambda e: e.source)
    plans = []
    for base in real:
        same = voices[base.source, base.page, base.speaker]
        others = same if len(same) > 1 and random.random() < 0.7 else sources[base.source]
        plans.append(Plan(base, others[random.integers(len(others))]))
    return plans


def _envelope(path: Path) -> Samples:
    energy = _hops(np.square(decode_mono(path)[: _HOPS * _HOP]))
    level = np.log(energy + 1e-3 * energy.mean() + 1e-20)
    level = np.pad(level - level.mean(), (0, _HOPS - len(level)))
    return np.asarray(level / (np.linalg.norm(level) or 1), np.float32)


def _hops(values: Samples) -> Samples:
    return np.asarray(values[: len(values) // _HOP * _HOP].reshape(-1, _HOP).mean(axis=1))


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def _make(job: tuple[Plan, Sequence[int], Path, Path]) -> None:
    plan, layers, graph, file = job
    random = np.random.default_rng(int(file.stem, 16))
    base, donor = (decode_mono(example.path)[: _HOPS * _HOP].copy() for example in (plan.base, plan.donor))
    length = int(np.exp(random.uniform(*np.log(LENGTHS_S))) * RATE) // _HOP * _HOP
    arrays = {}
    if min(len(base), len(donor)) > length + 0.75 * RATE:
        at = _loud_place(base, length, random)
        taken = _loud_place(donor, length, random) if plan.lag is None else at + plan.lag * _HOP
        if 0 <= taken <= len(donor) - length:
            old, new = base[at : at + length], donor[taken : taken + length]
            ramp = np.arange(length)
            fade = (np.minimum(ramp, ramp[::-1]) / random.uniform(80, 400)).clip(max=1)
            old[:] = old * np.sqrt(1 - fade) + new * (old.std() / (new.std() or 1)) * np.sqrt(fade)
            clip = Clip(_saved(base, random))
            steps = _encoder(graph).steps(clip, layers)
            middles = (clip.trimmed_s + (np.arange(len(steps)) + 0.5) * STEP_S) * RATE
            arrays = {"steps": steps, "inside": (at < middles) & (middles < at + length)}
    with replacing(file) as draft:
        save_file(arrays, draft)


def _loud_place(samples: Samples, length: int, random: Generator) -> int:
    loudness = np.convolve(_hops(np.abs(samples)), np.ones(length // _HOP), "valid")
    return int(random.choice(np.flatnonzero(loudness >= np.median(loudness)))) * _HOP


def _saved(samples: Samples, random: Generator) -> Samples:
    if (draw := random.random()) < 0.7:
        return lines.saved(samples, _OPUS)
    return samples if draw < 0.8 else lines.coded(samples, (*lines.VOICE_NOTE, *lines.VIDEO), random)


_encoder = cache(Encoder)
