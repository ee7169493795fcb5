"""What a transcript costs with each Whisper: python -m benchmarks.words openai/whisper-small ..."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import psutil

from benchmarks.measuring import PeakMemory
from hearsay_engine import Engine
from hearsay_engine.settings.config import load_config
from hearsay_engine.words.installing import make_ready
from hearsay_engine.words.transcript import text_of
from hearsay_engine.workers.transcriber import Transcriber
from tests.sounds import OTHER_REAL, REAL, SYNTHETIC, save, silence


def main(models):
    with tempfile.TemporaryDirectory() as folder:
        sound = np.r_[REAL, silence(3), SYNTHETIC, silence(3), OTHER_REAL]
        report = Engine().score(save(Path(folder) / "talk.wav", sound))
        speech_s = sum(segment.end_s - segment.start_s for segment in report.segments)
        for model in models:
            make_ready(config := load_config(words={"model": model, "language": None}))
            worker = Transcriber(config, threads=1)
            with PeakMemory() as memory:
                transcript = worker.transcribe(report)
            core_s = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())
            worker.kill()
            print(f"{model}: {core_s:.0f} core-s for {speech_s:.0f} s of speech, {memory.mb:.0f} MB")
            print(f"  {text_of(transcript.words)}")


if __name__ == "__main__":
    main(sys.argv[1:])
