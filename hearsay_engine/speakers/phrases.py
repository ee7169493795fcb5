"""Cuts a window's speech into phrases of about a second, each short enough to have one speaker."""

from collections.abc import Iterator

import numpy as np

from hearsay_engine.audio import RATE
from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.spectrum import HOP
from hearsay_engine.audio.windows import FRAME_S, VOICE_PROBABILITY
from hearsay_engine.fusion.runs import Indices
from hearsay_engine.models import ge2e

HOP_S = HOP / RATE
# In frames of 10 ms.
LONGEST = ge2e.FRAMES
SHORTEST = 50
SHORTEST_ALONE = 25  # Between two pauses, where a "yes" may well be another speaker's.
PAUSE = 25
_SMOOTHING = np.ones(15) / 15


def phrases(clip: Clip) -> list[Indices]:
    """Each phrase's frames in `clip.power`. Pauses are in none."""
    spoken = np.arange(len(clip.power))
    if clip.voice.size:
        at = ((spoken * HOP_S + clip.trimmed_s) / FRAME_S).astype(int)
        # Silero is a frame or two late on onsets.
        voice = np.maximum(*(clip.voice[(at + ahead).clip(max=len(clip.voice) - 1)] for ahead in (0, 2)))
        if (voiced := np.flatnonzero(voice > VOICE_PROBABILITY)).size >= SHORTEST:  # Or it missed the speech.
            spoken = voiced
    loudness = np.convolve(clip.loudness_db - clip.loudness_db.max(), _SMOOTHING, mode="same")

    def split(frames: Indices) -> Iterator[Indices]:
        gaps = np.diff(frames)[SHORTEST_ALONE - 1 : len(frames) - SHORTEST_ALONE]
        if gaps.size and gaps.max() > PAUSE:
            cut = SHORTEST_ALONE + int(gaps.argmax())
        elif len(frames) > LONGEST:
            cut = SHORTEST + int(loudness[frames[SHORTEST:-SHORTEST]].argmin())
        else:
            yield frames
            return
        yield from split(frames[:cut])
        yield from split(frames[cut:])

    return list(split(spoken))
