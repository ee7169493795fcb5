"""Scoring's speed and memory, at the default settings, with start-up included.

    python -m benchmarks.speed MANIFEST [files routes long call cold latency soak] [--inputs FOLDER]

The recordings are built from the manifest's holdout. `soak` runs only when named. Memory is the peak of all
of Hearsay's processes together: RSS counts a page in each process that maps it, and PSS counts it once.
"""

import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter
from functools import cache, partial

import psutil

from benchmarks.inputs import CLIP_S, MP3, files_in, inputs_for, parser_for
from benchmarks.measuring import (
    PeakMemory,
    Terminal,
    default_site,
    machine,
    resident_mb,
    timed,
    wait_for_runs,
)
from hearsay_engine import Engine
from hearsay_engine.audio import RATE
from hearsay_engine.audio.decode import decode_mono
from hearsay_engine.wording import counted
from tests.daemons import hearsay
from tests.sounds import SYNTHETIC, save

FULL = {"files": 400, "long_s": 3600, "repeats": 5, "soak": 10_000}
TINY = {"files": 8, "long_s": 40, "repeats": 1, "soak": 10}


@cache
def baselines_s():
    command, found = [sys.executable, "-m", "benchmarks.baseline"], {}
    for kind in ("fp32", "int8"):
        found[kind] = float(subprocess.check_output([*command, kind]))
        print(f"baseline, {kind}: {found[kind]:.2f} s a clip", flush=True)
    return found.values()


def _by_score_and_daemon(site, paths, folder, rate):
    """`folder` holds the files at `paths`, or is the one file."""
    with PeakMemory() as peak:
        seconds = timed(partial(site.run, "score", folder))
    yield f"score: {seconds:.1f} s, {rate(seconds)}; {peak}"

    def through_daemon():
        site.start()
        for path in paths:
            shutil.copy(path, site.inbox)
        wait_for_runs(site, len(paths))

    with PeakMemory() as peak:
        seconds = timed(through_daemon)
    verdicts = dict(Counter(entry.verdict for entry in site.rows()))
    workers = counted(len(site.workers), "worker")
    yield f"daemon: {seconds:.1f} s, {rate(seconds)}; {peak} with {workers}; {verdicts}"
    site.stop()


def _short(site, folder):
    paths = files_in(folder)

    def rate(seconds):
        usual, harder = (clip_s * len(paths) / seconds for clip_s in baselines_s())
        return f"{usual:.1f} times the baseline, {harder:.1f} times the int8 one"

    yield from _by_score_and_daemon(site, paths, folder, rate)
    engine, some = Engine(), paths[:40]
    seconds = timed(lambda: [engine.score(path, threads=1) for path in some]) / len(some)
    yield f"library, on one core and once loaded: {seconds * 1000:.0f} ms a file"


def files(site, inputs, size):
    """Nine in ten are real."""
    return _short(site, inputs.clips(size["files"], 0.1))


def routes(site, inputs, size):
    """Half are synthetic, and each has been through one of the seven routes."""
    return _short(site, inputs.clips(size["files"], 0.5, routed=True))


def _long(site, file, length_s):
    return _by_score_and_daemon(site, [file], file, lambda s: f"{length_s / s:.0f} times real time")


def long(site, inputs, size):
    return _long(site, inputs.speech(size["long_s"], MP3), size["long_s"])


def call(site, inputs, size):
    yield from _long(site, file := inputs.call(size["long_s"]), size["long_s"])
    yield site.report(file.name).summary
    page = partial(site.run, "report", file.name, "--words", "none", "-o", site.root / "page.html")
    yield f"its HTML report: {timed(page):.1f} s"


def cold(site, inputs, size):
    for file in (inputs.speech(CLIP_S), inputs.speech(CLIP_S, MP3), inputs.video(CLIP_S)):
        seconds = timed(partial(site.run, "score", file), size["repeats"])
        usual, harder = (seconds / clip_s for clip_s in baselines_s())
        yield f"one {file.suffix} file: {seconds:.2f} s, {usual:.2f} baseline clips, {harder:.2f} int8 ones"
    yield f"--help: {timed(partial(hearsay, '--help'), size['repeats']):.2f} s"


def latency(site, _, size):
    site.start()
    terminal, times = Terminal(site), []
    for number in range(size["repeats"]):
        terminal.drain(1.5)
        save(site.inbox / f"{number}.wav", SYNTHETIC[number * RATE // 2 :][: CLIP_S * RATE])
        times.append(timed(partial(terminal.wait_for, f"To review {number + 1} ")))
    terminal.close()
    yield f"closed to on screen: median {statistics.median(times):.2f} s, worst {max(times):.2f} s"


def soak(site, inputs, size):
    source, tenth = decode_mono(inputs.speech(600)), size["soak"] // 10
    site.start()
    for done in range(0, size["soak"], tenth):
        for number in range(done, done + tenth):
            save(site.inbox / f"{number}.wav", source[900 * number :][: int(0.9 * RATE) + number % 5000])
        wait_for_runs(site, done + tenth)
        time.sleep(0.5)
        daemon, workers = resident_mb([psutil.Process(site.process.pid)]), resident_mb(site.workers)
        yield f"{done + tenth:,} files: daemon {daemon:.0f} MB, workers {workers:.0f} MB RSS"


def main():
    parts = {part.__name__: part for part in (files, routes, long, call, cold, latency, soak)}
    options = parser_for(__doc__, list(parts)[:-1]).parse_args()
    print(machine(), flush=True)
    with inputs_for(options) as inputs:
        for name in options.parts:
            with default_site() as site:
                for line in parts[name](site, inputs, TINY if options.tiny else FULL):
                    print(f"{name}: {line}", flush=True)


if __name__ == "__main__":
    main()
