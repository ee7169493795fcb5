"""How soon a call is flagged, and how many calls the daemon follows at once.

    python -m benchmarks.live flags MANIFEST... [--calls 40] [--split holdout]
    python -m benchmarks.live load [--calls 20] [--length 60]

`flags` joins the clips of one voice into a call, and times the flag on the call's own clock, adding the
CPU time of the look that raised it. Ten real minutes are drawn from the windows of a short call, so they
hold no rarer window than it does.

`load` writes 8 kHz calls at the speed of speech, and needs an otherwise idle machine. A report's lag is
the sound written by the time it is in the store, less the sound that it had taken in.
"""

import argparse
import time
from contextlib import ExitStack
from itertools import cycle, islice

import numpy as np
import psutil

from benchmarks.measuring import default_site, resident_mb
from benchmarks.recordings import endless, examples_of, take
from hearsay_engine import Engine
from hearsay_engine.audio.clip import Span
from hearsay_engine.evaluation.routes import WAV, call
from hearsay_engine.fusion import defaults
from hearsay_engine.fusion.logistic import logit
from hearsay_engine.fusion.looks import sure_enough
from hearsay_engine.grouping import grouped
from hearsay_engine.labelled.metrics import binomial_interval
from hearsay_engine.registry import VOTERS
from hearsay_engine.training.live_cost import CALL_WINDOWS
from tests.callers import PIECE_S, Caller
from tests.sounds import encoded, real_speech

SYNTHETIC_S, REAL_S = 20, 15
LINES = {
    "phone": lambda samples, random: call(samples, random, []),
    "clean": lambda samples, _: (samples, WAV),
}


def calls_of(examples, label, count, length_s, line):
    """Each source in turn, and one of its speakers at a time."""
    random = np.random.default_rng(0)
    sources = list(
        grouped((e for e in examples if e.label == label and not e.edit_s), lambda e: e.source).values()
    )
    for index in islice(cycle(random.permutation(len(sources))), count):
        voice = sources[index][random.integers(len(sources[index]))].speaker
        own = [example for example in sources[index] if example.speaker == voice]
        yield encoded(*LINES[line](take(endless(own, random), length_s), random), streamed=True)


def listened(engine, data, length_s):
    """When the first provisional flag came, and the last report."""
    size, clock = round(len(data) * PIECE_S / length_s), {}

    def pieces():
        for at in range(0, len(data), size):
            clock.update(call_s=(at + size) / len(data) * length_s, cpu_s=time.process_time())
            yield data[at : at + size]

    for report in engine.listen(pieces(), detectors=VOTERS):
        if report.flagged and report.provisional:
            return clock["call_s"] + time.process_time() - clock["cpu_s"], report
    return np.inf, report


def flagged_in_ten_minutes(engine, report, random):
    context = engine.context
    chances = [(s.score - defaults.JUDGED_FLOOR) / (1 - defaults.JUDGED_FLOOR) for s in report.segments]
    own = [logit(min(max(chance, 1e-6), 1 - 1e-6)) - logit(context.rules.fusion.prior) for chance in chances]
    ratios = np.r_[own, random.choice(own or [-np.inf], CALL_WINDOWS - len(own))]
    spans = [Span(3.5 * n, 3.5 * n + 3.5) for n in range(CALL_WINDOWS)]
    looks = np.flatnonzero(ratios > 0) + 1
    return any(sure_enough(context.fusion, context.rules, spans[:n], ratios[:n]) for n in looks)


def counted(hits):
    low, high = binomial_interval(sum(hits), len(hits))
    return f"{sum(hits)} of {len(hits)} ({low:.0%} to {high:.0%} at 95%)"


def flags(options):
    examples = [example for manifest in options.manifests for example in examples_of(manifest, options.split)]
    engine, count, random = Engine(), options.calls or 40, np.random.default_rng(0)
    engine.score(real_speech(4))
    yield f"model {engine.model}"
    for line in LINES:
        calls = calls_of(examples, "synthetic", count, SYNTHETIC_S, line)
        times = np.array([listened(engine, data, SYNTHETIC_S)[0] for data in calls])
        yield (
            f"{line}, synthetic: median {np.median(times):.1f} s; within 10 s {counted(times <= 10)}; "
            f"within {SYNTHETIC_S} s {counted(np.isfinite(times))}"
        )
    heard = [
        listened(engine, data, REAL_S) for data in calls_of(examples, "real", 2 * count, REAL_S, "phone")
    ]
    ever = [at_s < np.inf or flagged_in_ten_minutes(engine, report, random) for at_s, report in heard]
    yield f"phone, real: flagged within {REAL_S} s {counted([at_s < np.inf for at_s, _ in heard])}"
    yield f"phone, real: ever flagged in ten minutes {counted(ever)}"


def load(options):
    count, random = options.calls or 20, np.random.default_rng(0)
    speech, lags, seen = real_speech(30)[::2], [], {}
    with default_site() as site:
        site.start()
        with ExitStack() as stack, site.store() as store:
            callers, started, problems, behind_s = {}, time.monotonic(), set(), 0
            while (now := time.monotonic() - started) < options.length:
                if len(callers) < min(count, now * count / 10):  # They start over ten seconds.
                    samples = np.roll(speech, random.integers(len(speech)))
                    name = f"{len(callers)}.wav"
                    callers[name] = stack.enter_context(Caller(site.inbox / name, samples, rate_hz=8000))
                for name, length_s in store.db.rows("SELECT name, duration_s FROM sightings"):
                    if seen.get(name) != length_s:
                        seen[name] = length_s
                        lags.append(callers[name].written_s - length_s)
                problems.update((health := site.health).problems)
                behind_s = max(behind_s, health.behind_s)
                time.sleep(0.1)
            processes = [psutil.Process(site.process.pid), *site.workers]
            cpu_s = [sum(process.cpu_times()[:2]) for process in processes]
            yield f"{len(seen)} of {count} calls followed, with {len(lags)} reports"
            yield f"problems: {problems or 'none'}"
            yield f"lag, median, 99th percentile and most: {np.percentile(lags, [50, 99, 100]).round(1)} s"
            yield f"furthest behind, by the daemon's own count: {behind_s} s"
            yield f"{sum(cpu_s) / options.length:.2f} cores, {cpu_s[0] / options.length:.2f} in the daemon"
            yield f"{resident_mb(processes):.0f} MB"
        hung_up = time.monotonic()
        verdicts = site.scored(count, 600)
        yield f"{len(verdicts)} final verdicts, {time.monotonic() - hung_up:.1f} s after all hung up at once"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["flags", "load"])
    parser.add_argument("manifests", nargs="*")
    parser.add_argument("--calls", type=int)
    parser.add_argument("--length", type=float, default=60, help="In seconds.")
    parser.add_argument("--split", choices=["holdout", "train"], default="holdout")
    options = parser.parse_args()
    for line in {"flags": flags, "load": load}[options.part](options):
        print(line, flush=True)


if __name__ == "__main__":
    main()
