"""An exchange's recorder: it writes a call's file while the call runs."""

import struct
import threading
import time
from itertools import cycle

import numpy as np

from hearsay_engine.audio import RATE

PIECE_S = 0.1


def wav_header(rate_hz, size):
    shape = 1, 1, rate_hz, 2 * rate_hz, 2, 16
    return struct.pack("<4sI8sIHHIIHH4sI", b"RIFF", size + 36, b"WAVEfmt ", 16, *shape, b"data", size)


class Caller(threading.Thread):
    """Says `samples` again and again, at `pace` times the speed of speech, until it hangs up."""

    def __init__(self, path, samples, pace=1.0, rate_hz=RATE):
        super().__init__(daemon=True)
        self._file, self._rate_hz, self._pace = path.open("wb", buffering=0), rate_hz, pace
        data, size = (np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes(), 2 * int(PIECE_S * rate_hz)
        self._pieces = [data[at : at + size] for at in range(0, len(data) - size + 1, size)]
        self._over, self.written_s = threading.Event(), 0.0

    def __enter__(self):
        self._file.write(wav_header(self._rate_hz, 0))
        self.start()
        return self

    def __exit__(self, *_):
        """As Asterisk does, it fills in the length last."""
        self._over.set()
        self.join()
        size = self._file.tell() - 44
        self._file.seek(0)
        self._file.write(wav_header(self._rate_hz, size))
        self._file.close()

    def run(self):
        started = time.monotonic()
        for piece in cycle(self._pieces):
            if self._over.wait(started + (self.written_s + PIECE_S) / self._pace - time.monotonic()):
                return
            self._file.write(piece)
            self.written_s += PIECE_S
