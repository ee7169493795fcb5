"""Clocks, memory and a terminal."""

import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import termios
import threading
import time
from contextlib import suppress

import psutil

from tests.daemons import HEARSAY


def timed(call, repeats=1):
    """The median time of `call()`, in seconds."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def resident_mb(processes):
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total / 1e6


class PeakMemory:
    """The most that all of this process's descendants hold at once."""

    def __enter__(self):
        self.mb, self._done = 0.0, threading.Event()
        threading.Thread(target=self._watch).start()
        return self

    def __exit__(self, *_):
        self._done.set()

    def _watch(self):
        while not self._done.wait(0.2):
            self.mb = max(self.mb, resident_mb(psutil.Process().children(recursive=True)))


class Terminal:
    """The real dashboard on a pseudo-terminal, timed from outside."""

    def __init__(self, site):
        self._ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
        self._process = subprocess.Popen(
            [*HEARSAY, "--config", site.config],
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
            env=os.environ | {"TERM": "xterm-256color"},
        )
        self.pid = self._process.pid

    def wait_for(self, text):
        seen = b""
        while text.encode() not in seen:
            assert select.select([self._ours], [], [], 120)[0], f"{text} never appeared"
            seen += os.read(self._ours, 65_536)

    def drain(self, quiet_s=0.4):
        while select.select([self._ours], [], [], quiet_s)[0]:
            os.read(self._ours, 65_536)

    def press(self, key, text):
        """Returns when `text` has come on the screen."""
        os.write(self._ours, key.encode())
        self.wait_for(text)

    def close(self):
        os.write(self._ours, b"q")
        self.drain(1)
        self._process.wait()
