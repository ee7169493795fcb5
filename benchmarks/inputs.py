"""The recordings that the timings are made on: seeded, from as many of a holdout's voices as it has."""

import argparse
import shutil
import tempfile
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, cycle, zip_longest
from pathlib import Path

import numpy as np

from benchmarks.recordings import endless, examples_of, levelled, take
from hearsay_engine.audio import RATE
from hearsay_engine.audio.codecs import Codec
from hearsay_engine.evaluation.routes import ROUTES, WAV
from hearsay_engine.evaluation.signals import peaking_at
from hearsay_engine.grouping import grouped
from tests.parcels import zipped
from tests.sounds import filmed, save

MP3 = Codec("libmp3lame", "mp3", 44_100, 64_000)
CLIP_S, TURN_S = 4, 20
_BEFORE_ROUTE_S = 5  # A video is up to a quarter faster.


def parser_for(description, parts):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("manifest")
    parser.add_argument("parts", nargs="*", default=parts)
    parser.add_argument("--inputs", type=Path, help="Keep the recordings here, for this manifest's next run.")
    parser.add_argument("--tiny", action="store_true", help="Only check that every part runs.")
    return parser


@contextmanager
def inputs_for(options):
    with tempfile.TemporaryDirectory() as scratch:
        yield Inputs(options.manifest, options.inputs or Path(scratch))


class Inputs:
    """Each method gives the path of a file or a folder, which it builds unless it is there."""

    def __init__(self, manifest, folder):
        self._manifest, self._folder = manifest, folder.absolute()

    def clips(self, count, synthetic, *, routed=False):
        """Four-second files, as LABEL/SOURCE/NUMBER.FORMAT. `synthetic` is their share."""

        def build(folder):
            random, fakes = np.random.default_rng(0), round(count * synthetic)
            numbers, routes = iter(random.permutation(count)), cycle(ROUTES.values())
            for label, wanted in (("real", count - fakes), ("synthetic", fakes)):
                for first, voice in self._spread(label, wanted, random):
                    # A short clip is made up to length with more of its own voice.
                    sound = take(chain([levelled(first.path)], endless(voice, random)), _BEFORE_ROUTE_S)
                    sound, codec = peaking_at(0.7, sound), WAV
                    if routed:
                        sound, codec = next(routes)(sound, random, ())
                    name = f"{next(numbers):03}.{codec.container}"
                    save(folder / label / first.source / name, sound[: CLIP_S * RATE], codec)

        return self._kept(f"{count}-{'routed' if routed else 'clean'}-{synthetic}", build)

    def archive(self, count):
        def build(file):
            file.write_bytes(zipped({c.name: c.read_bytes() for c in files_in(self.clips(count, 0.1))}))

        return self._kept(f"clips-{count}.zip", build)

    def speech(self, length_s, codec=WAV):
        """Real, with another clip, and mostly another voice, every few seconds."""
        name = f"speech-{length_s}.{codec.container}"
        return self._kept(name, lambda file: save(file, take(self._real(), length_s), codec))

    def video(self, length_s):
        def build(file):
            file.write_bytes(filmed([{0: take(self._real(), length_s)}], "mp4", picture_s=length_s))

        return self._kept(f"video-{length_s}.mp4", build)

    def call(self, length_s):
        """Two channels that speak in turns. The right one is synthetic for a sixtieth of it, or one turn."""

        def build(file):
            random, real, turn = np.random.default_rng(0), self._real(), TURN_S * RATE
            planes = random.standard_normal((2, length_s * RATE), np.float32) * 1e-4
            for number in range(length_s // TURN_S):
                planes[number % 2, number * turn : (number + 1) * turn] += take(real, TURN_S)
            commonest = max(grouped(self._audio["synthetic"], lambda e: e.source).values(), key=len)
            fake = take(endless(commonest, random), max(TURN_S, length_s // 60))
            planes[1, (length_s // TURN_S * 37 // 60 | 1) * turn :][: len(fake)] = fake
            save(file, planes)

        return self._kept(f"call-{length_s}.wav", build)

    @cached_property
    def _audio(self):
        return grouped(examples_of(self._manifest), lambda example: example.label)

    def _real(self):
        return endless(self._audio["real"], np.random.default_rng(0))

    def _spread(self, label, count, random):
        """Different clips, each with all of its voice's. No voice has a second until all have a first."""
        examples = [self._audio[label][at] for at in random.permutation(len(self._audio[label]))]
        sources = grouped(grouped(examples, lambda e: (e.source, e.speaker)).values(), lambda v: v[0].source)
        chosen = _in_turn([(e, voice) for e in voice] for voice in _in_turn(sources.values()))[:count]
        if len(chosen) < count:
            raise SystemExit(f"The holdout has {len(chosen)} {label} clips, and this needs {count}.")
        return chosen

    def _kept(self, name, build):
        if not (path := self._folder / name).exists():
            self._folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
                build(draft := Path(scratch, name))
                shutil.move(draft, path)
        return path


def files_in(folder):
    """In the order of their numbers, which mixes the classes."""
    return sorted(folder.glob("*/*/*"), key=lambda file: file.name)


def _in_turn(lists):
    return [item for row in zip_longest(*lists) for item in row if item]
