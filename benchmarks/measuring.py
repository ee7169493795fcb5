"""Clocks, memory and a terminal."""

import fcntl
import os
import platform
import pty
import re
import select
import statistics
import struct
import subprocess
import tempfile
import termios
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.daemons import HEARSAY, Site, until


def machine():
    about = Path("/proc/cpuinfo").read_text()
    name = next(iter(re.findall(r"model name\s*: (.*)", about)), platform.machine())
    return f"{name}, {len(os.sched_getaffinity(0))} cores, {'with' if 'vnni' in about else 'without'} VNNI"


@contextmanager
def default_site():
    """With the shipped settings, where the tests' own are quicker to settle."""
    with tempfile.TemporaryDirectory() as root, Site(Path(root)) as site:
        site.config.write_text("{inboxes: [inbox], state_dir: state}")
        yield site


def wait_for_runs(site, count):
    with site.store() as store:
        until(lambda: store.db.value("SELECT count(*) FROM runs") >= count, 3600)


def cpu_s():
    """Of this process and all its descendants, living or dead."""
    total, own = 0.0, psutil.Process()
    for process in (own, *own.children(recursive=True)):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def timed(call, repeats=1):
    """The median time of `call()`, in seconds."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def resident_mb(processes, *, shared_once=False):
    """Summed RSS; or PSS, which counts a page that several of them map once."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_full_info().pss if shared_once else process.memory_info().rss
    return total / 1e6


class PeakMemory:
    """The most that all of this process's descendants hold at once."""

    def __enter__(self):
        self.mb, self.pss_mb, self._done = 0.0, 0.0, threading.Event()
        threading.Thread(target=self._watch).start()
        return self

    def __exit__(self, *_):
        self._done.set()

    def __str__(self):
        return f"peak {self.mb:.0f} MB RSS, {self.pss_mb:.0f} MB PSS"

    def _watch(self):
        while not self._done.wait(0.2):
            processes = psutil.Process().children(recursive=True)
            if (now := resident_mb(processes)) > self.mb:  # Reading PSS every time would slow the work.
                self.mb, self.pss_mb = now, max(self.pss_mb, resident_mb(processes, shared_once=True))


class Terminal:
    """The real dashboard on a pseudo-terminal, timed from outside."""

    def __init__(self, site):
        self._ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 45, 120, 0, 0))
        self._process = subprocess.Popen(
            [*HEARSAY, "--config", site.config],
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
            env=os.environ | {"TERM": "xterm-256color"},
            cwd=site.root,
        )
        self.pid = self._process.pid

    def wait_for(self, text):
        seen, deadline = b"", time.monotonic() + 60
        while text.encode() not in seen:
            ready = (left_s := deadline - time.monotonic()) > 0 and select.select(
                [self._ours], [], [], left_s
            )[0]
            assert ready, f"{text} never appeared"
            seen += os.read(self._ours, 65_536)

    def drain(self, quiet_s=0.4):
        while select.select([self._ours], [], [], quiet_s)[0]:
            os.read(self._ours, 65_536)

    def press(self, key, text):
        """Returns when `text` has come on the screen."""
        os.write(self._ours, key.encode())
        self.wait_for(text)

    def close(self):
        self._process.terminate()
        self.drain(0.2)
        self._process.wait()
