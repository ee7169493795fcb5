"""A process for Whisper, apart from those that score, and the handle on it."""

import os
import resource
from multiprocessing.connection import Connection

from hearsay_engine.errors import HearsayError, ModelError, WorkerLostError
from hearsay_engine.report import Report
from hearsay_engine.settings.config import Config
from hearsay_engine.words.transcript import Transcript
from hearsay_engine.workers.child import Child, answer_parent
from hearsay_engine.workers.jobs import OnProgress

_PATIENCE = 10  # Times `limits.stall_s`. On a busy machine, one step can take minutes.
_MOST_THREADS = 8  # The decoder gains nothing from more.
_SPARE_GIGABYTES = 8  # The largest Whisper takes 6.2 GB before it hears anything.


class Transcriber(Child):
    """Started on first use. `kill` gives its memory back."""

    def __init__(self, config: Config, threads: int, niceness: int = 0) -> None:
        environment = {
            "OMP_NUM_THREADS": str(min(threads, _MOST_THREADS)),
            "OMP_WAIT_POLICY": "PASSIVE",  # Threads that spin would take the cores from scoring.
            "HF_HUB_OFFLINE": "1",
        }
        super().__init__(__name__, "transcribing", environment)
        self._config, self._niceness = config, niceness

    def transcribe(
        self, report: Report, on_progress: OnProgress | None = None, *, whole: bool = True
    ) -> Transcript:
        """Of the audio at `report.path`. `ModelError` means that no recording would fare better."""
        patience_s = _PATIENCE * self._config.limits.stall_s
        try:
            if not self.alive:
                self.spawn()
                self.ask((self._config, self._niceness), patience_s)
            transcript = self.ask((report, whole), patience_s, on_progress)
        except (ModelError, WorkerLostError):
            self.kill()
            raise
        assert isinstance(transcript, Transcript)
        return transcript


def _serve(parent: Connection) -> None:
    from hearsay_engine.words.transcribing import transcribe
    from hearsay_engine.words.whisper import Whisper

    config, niceness = parent.recv()
    os.nice(niceness)
    try:
        whisper = Whisper(config)
    except HearsayError as error:
        parent.send(error)
        return
    if config.device == "cpu":  # It decodes files that nobody trusts, as a scoring process does.
        gigabytes = config.limits.worker_gigabytes + _SPARE_GIGABYTES
        resource.setrlimit(resource.RLIMIT_DATA, (int(gigabytes * 2**30),) * 2)
    parent.send("ready")
    while True:
        report, whole = parent.recv()
        try:
            parent.send(transcribe(report, whisper.name, whisper.hear, parent.send, whole=whole))
        except HearsayError as error:
            parent.send(error)
        except Exception as error:
            parent.send(WorkerLostError(f"the transcribing process failed with {error!r}."))


if __name__ == "__main__":
    answer_parent(_serve)
