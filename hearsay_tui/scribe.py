"""Gets a transcript for a command: from the store, from the service, or from a process of its own."""

import time
from collections.abc import Callable

from hearsay_engine.errors import AudioError, ServiceError
from hearsay_engine.service.presence import belongs_to_service, read_health
from hearsay_engine.settings.config import Config
from hearsay_engine.store.store import Store
from hearsay_engine.words.installing import make_ready
from hearsay_engine.words.transcribing import suspect_segments
from hearsay_engine.words.transcript import Transcript
from hearsay_engine.workers.transcriber import Transcriber
from hearsay_tui.case import Case, Fresh

_POLL_S = 0.3


class Scribe:
    def __init__(self, config: Config, status: Callable[[str], None]) -> None:
        self._config, self._status = config, status
        self._worker = Transcriber(config, config.workers)

    def close(self) -> None:
        self._worker.kill()

    def transcript(self, subject: Case | Fresh, *, whole: bool = True, again: bool = False) -> Transcript:
        """A whole one of a stored recording is stored with it."""
        config, report = self._config, subject.playable
        case = subject if isinstance(subject, Case) else None
        if case and case.words.transcript and not again:
            return case.words.transcript
        if report.verdict == "failed":
            raise AudioError(report.summary)
        if report.provisional:
            raise ServiceError("The recording is still arriving. It can be transcribed once it is whole.")
        if not (report.segments if whole else suspect_segments(report)):
            return Transcript("", [], whole)
        try:
            if case and whole and belongs_to_service(config.state_dir) and read_health(config.state_dir):
                return self._from_service(case)
            make_ready(config)
            self._status("Transcribing")
            made = self._worker.transcribe(
                report, lambda share: self._status(f"Transcribing: {share:.0%}"), whole=whole
            )
        finally:
            self._status("")
        if case and whole:
            with Store(config.state_dir, patience_s=60) as store:
                store.transcripts.keep(case.entry.recording_id, made)
        return made

    def _from_service(self, case: Case) -> Transcript:
        """It has the weights and the right to read the audio, which its operators may not."""
        with Store(self._config.state_dir) as store:
            store.transcripts.request([case.entry.recording_id])
            self._status("Waiting for the service to transcribe it")
            while (words := store.transcripts.of(case.entry.recording_id)).wanted:
                if not read_health(store.state_dir):
                    raise ServiceError("The service has stopped. It will transcribe the file when it starts.")
                time.sleep(_POLL_S)
        if words.cause or not words.transcript:
            raise ServiceError(words.cause or f"{case.entry.name} has been forgotten.")
        return words.transcript
