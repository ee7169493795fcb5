"""The store's size for each file, and its speed when it is large.

    python -m benchmarks.store size [--files 200]
    python -m benchmarks.store crowd [--rows 1000000] [--idle-files 100000]

Times are CPU seconds of the process that does the work, so that they hold on a busy machine.
"""

import argparse
import os
import resource
import statistics
import time

import psutil

from benchmarks.measuring import Terminal, default_site, resident_mb
from hearsay_engine.store.records import signature
from tests.sounds import REAL, SYNTHETIC, distinct

ROWS = """
WITH RECURSIVE numbers (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?1)
INSERT INTO temp.made SELECT n, printf('%d/call-%07d.wav', n / 1000, n),
    CASE n % 10 WHEN 0 THEN 'synthetic' WHEN 1 THEN 'uncertain' ELSE 'real' END, n * 7919 % ?1 * 1.0 / ?1
FROM numbers"""
FILL = [
    """INSERT INTO recordings (id, sha256, first_id, run_id)
       SELECT n, printf('%064x', n), n, n FROM made""",
    """INSERT INTO runs SELECT n, n, -n, path, full, reading, detectors, model, rules, finished, made.verdict,
       made.score, duration_s, layout_id FROM made, runs WHERE runs.id = 1""",
    """INSERT INTO report_parts SELECT (n - 1 << 20) + id, part
       FROM made CROSS JOIN report_parts WHERE id < 2 << 20""",
    """INSERT INTO sightings (id, recording_id, path, name, folded, signature, mtime_ns, inode, watched,
                              arrived, acted, run_id, verdict, score, duration_s, terms, metadata)
       SELECT n, n, CAST('/archive/' || name AS BLOB), name, name, '1:1:1', n, n, 1,
              strftime('%s') + n / 1e6, verdict, n, verdict, score, n % 600, printf('+44%09d', n),
              printf('{"sidecar": {"caller": "+44%09d"}}', n) FROM made""",
]


def size(site, options):
    """Measured as growth, so that what any store starts with is left out."""

    def used():
        files = [file.stat() for file in site.state.rglob("*") if file.is_file()]
        return sum(file.st_size for file in files), sum(file.st_blocks * 512 for file in files)

    site.start()
    sizes = []
    for first, last in ((0, 10), (10, 10 + options.files)):
        for number in range(first, last):
            distinct(
                site.inbox / f"call-{number:06}.wav", 7 * number, (REAL, SYNTHETIC)[number % 2], length_s=4
            )
        site.scored(last, 3600)
        sizes.append(used())
    data, blocks = ((after - before) / options.files / 1000 for before, after in zip(*sizes, strict=True))
    yield f"each 4 s file: {data:.1f} kB, or {blocks:.1f} kB in whole blocks"


def command_s(site, *arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    site.run(*arguments)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def fill(site, rows):
    """Of a store with one file. Every row gets a run of its own, with a copy of that file's report."""
    with site.store() as store:
        store.db.run("PRAGMA cache_size = -500000")
        with store.db.transaction():
            store.db.run("CREATE TEMP TABLE made (n, name, verdict, score)")
            store.db.run(ROWS, rows)
            for sql in FILL:
                store.db.run(sql)


def crowd(site, options):
    distinct(site.inbox / "first.wav", 0, length_s=4)
    site.start()
    site.scored(1)
    site.stop()
    fill(site, rows := options.rows)
    yield f"{rows:,} rows: {(site.state / 'hearsay.db').stat().st_size / 1e9:.2f} GB"
    site.start()
    yield from _dashboard(site, rows)
    for arguments in (
        ["list", "--limit", 50],
        ["list", "--limit", 50, "--sort", "score"],
        ["list", "--search", f"+44{rows // 2:09}"],
        ["show", "first.wav"],
        ["summary"],
    ):
        seconds = statistics.median(command_s(site, *arguments) for _ in range(3))
        yield f"{' '.join(map(str, arguments))}: {seconds:.2f} s"
    yield f"list, all rows: {command_s(site, 'list'):.1f} s"
    site.stop()
    if options.idle_files:
        yield _idle(site, options.idle_files)


def _dashboard(site, rows):
    terminal = Terminal(site)

    def cpu_s():
        """Of all its threads. This clock is finer than the ticks that psutil reads."""
        return time.clock_gettime(~terminal.pid << 3 | 2)

    def answer_ms(key, text):
        before = None
        while before is None or cpu_s() - before > 0.02:  # Until the whole list has been read.
            before = cpu_s()
            terminal.drain(1)
        before = cpu_s()
        terminal.press(key, text)
        return round((cpu_s() - before) * 1000)

    newest = f"call-{rows:07}"
    terminal.wait_for(newest)
    yield f"first paint: {cpu_s():.2f} s"
    keys = {"j": "❯", "G": "first.wav", "g": newest, "2": f"call-{rows - 100:07}", "1": f"call-{rows - 9:07}"}
    rounds = [[answer_ms(key, text) for key, text in keys.items()] for _ in range(3)]
    medians = map(statistics.median, zip(*rounds, strict=True))
    yield f"keys, median ms: {dict(zip(keys, medians, strict=True))}"
    yield f"sorting, ms: { {title: answer_ms('s', title) for title in ('SCORE↓', 'NAME↑', 'LENGTH↓')} }"
    yield f"dashboard: {resident_mb([psutil.Process(terminal.pid)]):.0f} MB"
    terminal.close()


def _idle(site, count):
    """With `count` of the rows' files really in the inbox, for the scan to look at."""
    with site.store() as store, store.db.transaction():
        for entry in store.each(list(range(2, 2 + count))):
            (file := site.inbox / entry.name).parent.mkdir(exist_ok=True)
            file.touch()
            store.db.update("sightings", entry.id, path=os.fsencode(file), signature=signature(file.stat()))
        store.db.run("DELETE FROM unwritten")
    site.start()
    time.sleep(20)
    processes = [psutil.Process(site.process.pid), *site.workers]
    before = sum(sum(process.cpu_times()[:2]) for process in processes)
    time.sleep(240)
    used = sum(sum(process.cpu_times()[:2]) for process in processes) - before
    return f"idle, {count:,} files in the inbox: {used / 240:.2%} of a core; {resident_mb(processes):.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["size", "crowd"])
    parser.add_argument("--files", type=int, default=200)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--idle-files", type=int, default=100_000)
    options = parser.parse_args()
    with default_site() as site:
        for line in {"size": size, "crowd": crowd}[options.part](site, options):
            print(line, flush=True)


if __name__ == "__main__":
    main()
