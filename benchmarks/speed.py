"""Speed and memory through every interface, with all default detectors on.

    python -m benchmarks.speed MANIFEST [files cold long call latency soak]

The recordings are built from the manifest's holdout. `soak` runs only when named.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
import psutil

from benchmarks.measuring import PeakMemory, Terminal, resident_mb, timed
from benchmarks.recordings import endless, examples_of, take
from hearsay_engine import Engine
from hearsay_engine.audio import RATE
from hearsay_engine.audio.codecs import Codec
from hearsay_engine.audio.decode import decode_mono
from hearsay_engine.grouping import grouped
from tests.daemons import Site, hearsay, until
from tests.sounds import SYNTHETIC, mux, save

FILES, SOAK = 400, 10_000
MP3 = Codec("libmp3lame", "mp3", 44_100, 64_000)


@cache
def baseline_s():
    seconds = float(subprocess.check_output([sys.executable, "-m", "benchmarks.baseline"]))
    print(f"baseline: {seconds:.2f} s a clip")
    return seconds


def speech(audio, label="real"):
    return endless(audio[label], np.random.default_rng(0))


def recorded(site):
    return site.sql("SELECT count(*) FROM runs")[0][0]


def files(site, audio):
    clips = (decode_mono(example.path) for example in audio["real"] + audio["synthetic"])
    for number, clip in zip(range(FILES), (c for c in clips if len(c) >= 4 * RATE), strict=False):
        save(site.root / "batch" / f"{number}.wav", clip)

    def rate(seconds):
        return f"{seconds:.1f} s, {baseline_s() * FILES / seconds:.1f} times the baseline"

    yield f"score, start-up included: {rate(timed(partial(site.run, 'score', site.root / 'batch')))}"

    def through_daemon():
        site.start()
        shutil.copytree(site.root / "batch", site.inbox / "batch")
        while recorded(site) < FILES:
            time.sleep(0.2)

    with PeakMemory() as peak:
        seconds = timed(through_daemon)
    yield f"daemon, start-up included: {rate(seconds)}; peak {peak.mb:.0f} MB"
    yield f"list, {FILES} files: {timed(partial(site.run, 'list'), 5):.2f} s"
    engine, some = Engine(), iter(sorted((site.root / "batch").iterdir()))
    yield f"library, one core: {timed(lambda: engine.score(next(some)), 40) * 1000:.0f} ms a file"


def cold(site, audio):
    clip = take(speech(audio), 4)
    kinds = {"WAV": save(site.root / "a.wav", clip), "MP3": save(site.root / "a.mp3", clip, MP3)}
    kinds["MP4 video"] = mux(site.root / "a.mp4", "mp4", "mpeg4", "aac", clip)
    for kind, file in kinds.items():
        seconds = timed(partial(site.run, "score", file), 3)
        yield f"one {kind} file: {seconds:.2f} s, {seconds / baseline_s():.2f} baseline clips"
    yield f"--help: {timed(partial(hearsay, '--help'), 5):.2f} s"


def _score_long(site, file, minutes):
    with PeakMemory() as peak:
        printed = []
        seconds = timed(lambda: printed.extend(site.run("score", file).stdout.split()[1:3]))
    rate = f"{minutes * 60 / seconds:.0f} times real time"
    return f"{' '.join(printed)}; {seconds:.1f} s, {rate}; peak {peak.mb:.0f} MB"


def long(site, audio):
    hour = take(speech(audio), 3600)
    for minutes, kind, codec in ((6, "WAV", None), (6, "MP3", MP3), (60, "WAV", None)):
        file = save(site.root / "long", hour[: minutes * 60 * RATE], *filter(None, [codec]))
        yield f"{minutes} minutes, {kind}: {_score_long(site, file, minutes)}"


def call(site, audio):
    """An hour in which two parties take 20 s turns; the right one is synthetic from 37:00 to 38:00."""
    real, turn = speech(audio), 20 * RATE
    planes = np.random.default_rng(0).standard_normal((2, 3600 * RATE), np.float32) * 1e-4
    for number in range(180):
        planes[number % 2, number * turn : (number + 1) * turn] += take(real, 20)
    commonest = max(grouped(audio["synthetic"], lambda example: example.source).values(), key=len)
    planes[1, 2220 * RATE : 2280 * RATE] = take(endless(commonest, np.random.default_rng(0)), 60)
    save(site.inbox / "call.wav", planes)
    with PeakMemory() as peak:
        seconds = timed(lambda: (site.start(), until(lambda: time.sleep(0.3) or recorded(site), 900)))
    yield f"daemon: {seconds:.0f} s; peak {peak.mb:.0f} MB. {site.report('call.wav').summary}"
    yield f"HTML report: {timed(partial(site.run, 'report', 'call.wav', '-o', site.root / 'r.html')):.1f} s"


def latency(site, audio):
    site.start()
    terminal, times = Terminal(site), []
    for number in range(7):
        terminal.drain(1.5)
        save(site.inbox / f"{number}.wav", SYNTHETIC[number * RATE // 2 :][: 4 * RATE])
        times.append(timed(partial(terminal.wait_for, f"To review {number + 1} ")))
    terminal.close()
    yield f"closed to on screen: median {statistics.median(times):.2f} s, worst {max(times):.2f} s"


def soak(site, audio):
    source = take(speech(audio), 600)
    site.start()
    for batch in range(1, 11):
        for number in range((batch - 1) * SOAK // 10, batch * SOAK // 10):
            save(site.inbox / f"{number}.wav", source[900 * number :][: int(0.9 * RATE) + number % 5000])
        while recorded(site) < batch * SOAK // 10:
            time.sleep(0.5)
        daemon, workers = resident_mb([psutil.Process(site.process.pid)]), resident_mb(site.workers)
        yield f"{recorded(site):,} files: daemon {daemon:.0f} MB, workers {workers:.0f} MB"


def main():
    parts = {part.__name__: part for part in (files, cold, long, call, latency, soak)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest")
    parser.add_argument("parts", nargs="*", default=list(parts)[:-1])
    options = parser.parse_args()
    audio = grouped(examples_of(options.manifest), lambda example: example.label)
    for name in options.parts:
        with tempfile.TemporaryDirectory() as root, Site(Path(root)) as site:
            site.config.write_text("{inboxes: [inbox], state_dir: state}")
            for line in parts[name](site, audio):
                print(f"{name}: {line}", flush=True)


if __name__ == "__main__":
    main()
