"""A process for Whisper, apart from those that score, and the handle on it."""

import os
from multiprocessing.connection import Connection

from hearsay_engine.errors import ModelError, WorkerLostError
from hearsay_engine.report import Report
from hearsay_engine.settings.config import Config
from hearsay_engine.words.transcript import Transcript
from hearsay_engine.workers.child import Child, allow_memory, answer_each, answer_parent
from hearsay_engine.workers.jobs import OnProgress

_PATIENCE = 10  # Times `limits.stall_s`. On a busy machine, one step can take minutes.
_MOST_THREADS = 8  # The decoder gains nothing from more.
_SPARE_GIGABYTES = 4  # For the largest Whisper, whose weights alone take 1.6 GB.


class Transcriber(Child):
    """Started on first use. `kill` gives its memory back."""

    def __init__(self, config: Config, threads: int, niceness: int = 0) -> None:
        environment = {
            "OPENBLAS_NUM_THREADS": "1",
            "OMP_WAIT_POLICY": "PASSIVE",  # Threads that spin would take the cores from scoring.
            # glibc would hand each layer's attention back to the kernel, and fault it in again.
            "MALLOC_MMAP_MAX_": "0",
            "MALLOC_ARENA_MAX": "1",
            "MALLOC_TRIM_THRESHOLD_": str(2**29),
            "HF_HUB_OFFLINE": "1",
        }
        super().__init__(__name__, "transcribing", environment)
        self._config, self._threads, self._niceness = config, min(threads, _MOST_THREADS), niceness

    def transcribe(
        self, report: Report, on_progress: OnProgress | None = None, *, whole: bool = True
    ) -> Transcript:
        """Of the audio at `report.path`. `ModelError` means that no recording would fare better."""
        patience_s = _PATIENCE * self._config.limits.stall_s
        try:
            if not self.alive:
                self.spawn()
                self.ask((self._config, self._threads, self._niceness), patience_s)
            transcript = self.ask((report, whole), patience_s, on_progress)
        except ModelError, WorkerLostError:
            self.kill()
            raise
        assert isinstance(transcript, Transcript)
        return transcript


def _serve(parent: Connection) -> None:
    from hearsay_engine.words.transcribing import transcribe
    from hearsay_engine.words.whisper import Whisper

    config, threads, niceness = parent.recv()
    os.nice(niceness)
    whisper = Whisper(config, threads)
    if config.device == "cpu":
        allow_memory(config.limits.worker_gigabytes + _SPARE_GIGABYTES)

    def answer(question: tuple[Report, bool]) -> Transcript:
        report, whole = question
        return transcribe(report, whisper.name, whisper.hear, parent.send, whole=whole)

    parent.send("ready")
    answer_each(parent, "transcribing", answer)


if __name__ == "__main__":
    answer_parent(_serve)
