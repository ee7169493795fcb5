"""Times every other feature through each interface that offers it, on a small input and a large one.

    python -m benchmarks.features MANIFEST [archives videos live compare words store evaluation training]

CPU is that of all of Hearsay's processes together. A command's time includes its start; the library, the
daemon, the API and the dashboard are already running. Each figure is one run.
"""

import json
import secrets
import shutil
import time
from argparse import Namespace
from contextlib import closing, contextmanager
from functools import cache, partial
from zipfile import ZipFile

import httpx2
import numpy as np

from benchmarks import live as live_calls
from benchmarks.inputs import files_in, inputs_for, parser_for
from benchmarks.measuring import Terminal, cpu_s, default_site, machine, timed, wait_for_runs
from benchmarks.store import fill
from hearsay_engine import Engine, load_config
from hearsay_engine.audio.decode import decode_mono
from hearsay_engine.service.tokens import digest_of_token
from hearsay_engine.speakers.voiceprints import Scale
from hearsay_engine.words.installing import make_ready
from tests.callers import Caller
from tests.daemons import until

# Each pair is the small input and the large one.
FULL = {
    "members": (3, 40),
    "video_s": (10, 300),
    "call_s": (10, 120),
    "words_s": (4, 30),
    "rows": (100, 50_000),
    "labelled": (20, 40),
    "calls": 20,
    "whisper": load_config().words.model,
}
TINY = {name: size[:1] for name, size in FULL.items() if isinstance(size, tuple)}
TINY |= {"calls": 1, "whisper": "openai/whisper-tiny"}
LOAD_S = 18  # The calls start over the first ten.
_TRANSCRIBED = "SELECT 1 FROM transcripts WHERE model != ''"

engine = cache(Engine)


def row(feature, size, interface, call):
    before = cpu_s()
    seconds = timed(call)
    return f"{feature:<26} {size:<16} {interface:<10} {seconds:7.2f} s {cpu_s() - before:7.2f} CPU s"


@contextmanager
def serving(**settings):
    """A running daemon, and a client of its API."""
    with default_site() as site:
        token, socket = secrets.token_hex(), str(site.root / "api.sock")
        served = {"enabled": True, "socket": socket, "tokens": {"timing": digest_of_token(token)}}
        settings |= {"inboxes": ["inbox"], "state_dir": "state", "api": served}
        site.config.write_text(json.dumps(settings))
        site.start()
        with httpx2.Client(
            base_url="http://localhost/v1",
            transport=httpx2.HTTPTransport(uds=socket),
            headers={"Authorization": f"Bearer {token}"},
            timeout=600,
            event_hooks={"response": [httpx2.Response.raise_for_status]},
        ) as api:
            yield site, api


@contextmanager
def dashboard(site, first):
    with closing(Terminal(site)) as terminal:
        terminal.wait_for(first)
        terminal.drain(1)
        yield terminal


def scoring(feature, size, file, members=()):
    """The API gets a daemon of its own, because a store scores the same bytes once."""
    timing, paths, score = partial(row, feature, size), [f"{file}!/{m}" for m in members], engine().score
    yield timing("library", lambda: list(map(score, paths or [file])))
    with serving() as (site, api):
        yield timing("command", partial(site.run, "score", file))
        asked = {"name": file.name, "wait": 600}
        yield timing("API", partial(api.post, "/recordings", content=file.read_bytes(), params=asked))
    with serving() as (site, _):
        yield timing("daemon", lambda: (shutil.copy(file, site.inbox), wait_for_runs(site, len(paths) or 1)))
        if not members:
            yield from showing(site, size, file.name)


def showing(site, size, name):
    page = ["report", name, "--words", "none", "-o", site.root / "page.html"]
    yield row("HTML report", size, "command", partial(site.run, *page))
    yield row("show", size, "command", partial(site.run, "show", name))
    with closing(Terminal(site)) as terminal:
        yield row("start, to the spectrogram", size, "dashboard", partial(terminal.wait_for, "8 kHz"))
        yield row("HTML report", size, "dashboard", partial(terminal.press, "e", "Wrote"))


def archives(inputs, sizes):
    for count in sizes.members:
        with ZipFile(file := inputs.archive(count)) as archive:
            yield from scoring("archive", f"{count} files", file, archive.namelist())


def videos(inputs, sizes):
    for length_s in sizes.video_s:
        yield from scoring("video", f"{length_s} s", inputs.video(length_s))


def live(inputs, sizes):
    """`listen` is given its sound as fast as it takes it. The daemon's comes at the speed of speech."""
    with serving() as (site, api):
        for length_s in sizes.call_s:
            timing, file = partial(row, "listen", f"{length_s} s"), inputs.speech(length_s)
            with file.open("rb") as stream:
                yield timing("library", partial(list, engine().listen(iter(partial(stream.read, 3200), b""))))
            with file.open("rb") as stream:
                yield timing("command", partial(site.run, "listen", "-", stdin=stream))

        def listed():
            return any(found["verdict"] for found in api.get("/recordings").json()["recordings"])

        with dashboard(site, "No recordings") as terminal, Caller(site.inbox / "call.wav", decode_mono(file)):
            yield row("a call's first verdict", "1 call", "dashboard", partial(terminal.wait_for, "● live"))
            yield row("the same, later by", "1 call", "API", partial(until, listed))
    for line in live_calls.load(Namespace(calls=sizes.calls, length=LOAD_S)):
        yield f"live calls, daemon: {line}"


def compare(inputs, sizes):
    with default_site() as site:
        for length_s in sizes.call_s:
            files = inputs.speech(length_s), inputs.video(length_s)
            yield row("compare", f"2 x {length_s} s", "command", partial(site.run, "compare", *files))


def words(inputs, sizes):
    """Whisper is loaded afresh by each command, and by the daemon for its first recording."""
    with serving(words={"model": sizes.whisper}) as (site, _):
        make_ready(load_config(site.config))
        for count, length_s in enumerate(sizes.words_s, 1):
            timing, file = partial(row, "words", f"{length_s} s"), inputs.speech(length_s)
            yield timing("command", partial(site.run, "words", file))
            shutil.copy(file, site.inbox)
            wait_for_runs(site, count)
            with dashboard(site, file.name) as terminal:
                made = partial(until, lambda n=count: len(site.sql(_TRANSCRIBED)) == n, 600)
                terminal.press("w", "Waiting")
                yield timing("daemon", made)


def store(inputs, sizes):
    """Every row is a copy of one report, with a random voiceprint."""
    file = inputs.speech(4)
    for rows in sizes.rows:
        with serving(keep_voiceprints=True) as (site, api):
            shutil.copy(file, site.inbox)
            wait_for_runs(site, 1)
            site.stop()
            fill(site, rows)
            _scatter_voiceprints(site, rows)
            site.start()
            yield from _reading(site, api, file.name, rows)


def _scatter_voiceprints(site, rows):
    scale, random = Scale.of(load_config(site.config)), np.random.default_rng(0)
    with site.store() as opened, opened.db.transaction():
        for number in range(2, rows + 1):
            packed = scale.pack(random.standard_normal(96), 10)
            opened.db.run("INSERT INTO voiceprints VALUES (?, 1, ?, ?)", number, number % 10 == 0, packed)


def _reading(site, api, name, rows):
    size, caller = f"{rows:,} rows", f"+44{rows // 2:09}"
    for feature, arguments in {
        "list, 50 rows": ["list", "--limit", 50],
        "list": ["list"],
        "export a tenth as CSV": ["list", "--verdict", "synthetic", "--format", "csv"],
        "export a tenth as JSON": ["list", "--verdict", "synthetic", "--format", "json"],
        "search": ["list", "--search", caller],
        "summary": ["summary"],
        "similar": ["similar", name],
        "mark": ["mark", name, "real"],
    }.items():
        yield row(feature, size, "command", partial(site.run, *arguments))
    for feature, route in {
        "list, a page": "/recordings",
        "search": f"/recordings?search={caller[1:]}",
        "one report": "/recordings/1",
        "metrics": "/metrics",
    }.items():
        yield row(feature, size, "API", partial(api.get, route))
    with closing(Terminal(site)) as terminal:
        yield row("start, to the list", size, "dashboard", partial(terminal.wait_for, f"call-{rows:07}"))
        terminal.press("/", "Enter keeps it")
        yield row("search", size, "dashboard", partial(terminal.press, f"{name[:6]}\r", name))
        terminal.drain(0.5)
        yield row("similar", size, "dashboard", partial(terminal.press, "v", "closes"))


def evaluation(inputs, sizes):
    with default_site() as site:
        for count in sizes.labelled:
            command = ["eval", inputs.clips(count, 0.5), "--no-shortcuts", "--cache", site.root / f"{count}"]
            timing, routes = partial(row, size=f"{count} files", interface="command"), ["--routes", "all"]
            routed = partial(site.run, *command, *routes, "--sample", max(1, count // 12))
            yield timing("eval", call=partial(site.run, *command))
            yield timing("then a sixth, by 7 routes", call=routed)
            yield timing("then again, all cached", call=routed)


def training(inputs, sizes):
    for count in sizes.labelled:
        with serving() as (site, _):
            timing, folder = (
                partial(row, size=f"{count} files", interface="command"),
                inputs.clips(count, 0.5),
            )
            train = partial(site.run, "train", "--out", site.root / "model", "--cache", site.root / "cache")
            yield timing("train", call=partial(train, folder))
            for file in files_in(folder):
                shutil.copy(file, site.inbox)
            wait_for_runs(site, count)
            for file in files_in(folder):
                site.mark(file.name, file.parts[-3])
            yield timing("train --from-reviews", call=partial(train, "--from-reviews"))


def main():
    every = archives, videos, live, compare, words, store, evaluation, training
    parts = {part.__name__: part for part in every}
    options, started = parser_for(__doc__, list(parts)).parse_args(), time.monotonic()
    print(machine(), flush=True)
    with inputs_for(options) as inputs:
        for name in options.parts:
            for line in parts[name](inputs, Namespace(**TINY if options.tiny else FULL)):
                print(line, flush=True)
    print(f"{time.monotonic() - started:.0f} s in all")


if __name__ == "__main__":
    main()
