"""The windows that the models in use would take for speech, for whatever is learned on top of them."""

from collections.abc import Iterator
from pathlib import Path

from hearsay_engine.audio.listening import windows_of
from hearsay_engine.audio.windows import Window
from hearsay_engine.registry import GATE
from hearsay_engine.scoring.engine import Engine


def speech_in(engine: Engine, path: Path) -> Iterator[Window]:
    for span, clip in windows_of(path, engine.voice):
        if engine.detector(GATE).measure(clip).speech:
            yield span, clip
        clip.forget()
