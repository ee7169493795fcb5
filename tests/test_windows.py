"""Cutting as the sound arrives."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hearsay_engine.audio import RATE
from hearsay_engine.audio.windows import CUT_RANGE_S, FRAME, MARGIN_S, WHOLE_S, windows
from tests.sounds import OTHER_REAL, REAL, hiss, real_speech, seconds, silence

ALL_VOICE = SimpleNamespace(following=lambda: lambda samples: np.ones(-(-len(samples) // FRAME), "f4"))


def cut(audio, voice, chunk=RATE, **options):
    audio = np.atleast_2d(audio)
    chunks = np.split(audio, range(chunk, audio.shape[1], chunk), axis=1)
    return [window for block in windows(chunks, voice, **options) for window in block]


def heard_s(found, channel):
    return sum(span.length_s for span, _ in found if span.channel == channel)


@settings(max_examples=40)
@given(st.integers(1, 100 * RATE), st.integers(0, 2**32 - 1), st.integers(2000, 30 * RATE))
@example(int(WHOLE_S * RATE), 1, RATE)
@example(163 * FRAME, 2, RATE)
def test_windows_cover_every_sample_once_however_it_arrives(length, seed, chunk):
    random = np.random.default_rng(seed)
    pattern = np.repeat(random.random(100) < 0.5, random.integers(5, 150, 100)).astype("f4")
    voice = SimpleNamespace(following=lambda: lambda at: pattern[at[::FRAME].astype(int) // FRAME % 500])
    audio = np.arange(length, dtype=np.float32)
    found = cut(audio, voice)
    assert np.array_equal(np.concatenate([clip.samples for _, clip in found]), audio)
    assert all(round(span.start_s * RATE) == clip.samples[0] for span, clip in found)
    shortest_s = min(2 * MARGIN_S, length / RATE)  # A moment of voice, with its two margins.
    assert all(shortest_s <= span.length_s + 1e-9 <= WHOLE_S + 1e-6 for span, _ in found)
    assert len(found) == 1 or length > WHOLE_S * RATE
    assert [span for span, _ in cut(audio, voice, chunk, block_s=0)] == [span for span, _ in found]


def test_speech_is_cut_at_its_pauses_within_seconds():
    audio, arrived = hiss(40), []
    pauses = np.arange(3.2, 37, 3.2)
    for pause in pauses:
        seconds(audio, pause - 0.1, pause + 0.1)[:] = 0

    def chunks():
        for start in range(0, len(audio), RATE // 10):
            arrived.append((start + RATE // 10) / RATE)
            yield audio[None, start : start + RATE // 10]

    given_at = {span: arrived[-1] for block in windows(chunks(), ALL_VOICE, 0) for span, _ in block}
    assert [span.end_s for span in given_at][:-1] == pytest.approx(pauses, abs=0.1)
    assert all(span.length_s > CUT_RANGE_S[0] and at - span.start_s < 6 for span, at in given_at.items())


def test_a_short_recording_is_one_window_with_the_voice_of_the_whole(engine):
    audio = np.r_[silence(1.5), seconds(REAL, 1, 2.5), silence(2.2)]
    ((span, clip),) = cut(audio, engine.voice, 777)
    assert span.length_s == WHOLE_S
    assert np.array_equal(clip.voice, engine.voice(audio))


@pytest.mark.parametrize("gain", [1, 1e-3])
def test_speech_is_kept_apart_from_pauses_at_any_level(engine, gain):
    speech = seconds(REAL, 1, 4)
    audio = np.r_[silence(7), speech, silence(65), speech, silence(4)]
    found = cut(gain * (audio + hiss(82, 1e-3)), engine.voice)
    voiced = [span for span, clip in found if (clip.voice > 0.5).mean() > 0.1]
    assert [(span.start_s, span.end_s) for span in voiced] == [
        pytest.approx(edges, abs=0.7) for edges in ((7, 10), (75, 78))
    ]


def test_copies_are_heard_once_though_their_pauses_hiss_apart():
    audio = np.r_[real_speech(8), silence(20), real_speech(8)]
    found = cut([audio + hiss(36, 1e-3, 1), 1.3 * audio + hiss(36, 1e-3, 2)], ALL_VOICE)
    assert (heard_s(found, 0), heard_s(found, 1)) == (pytest.approx(36), 0)


def test_a_channel_is_heard_whenever_it_differs():
    left = real_speech(90)
    right = left.copy()
    for start in (30, 70):
        seconds(right, start, start + 3)[:] = (
            np.resize(OTHER_REAL[::-1], 3 * RATE) * left.std() * 2 / OTHER_REAL.std()
        )
    found = cut([left, right], ALL_VOICE)
    spans = [span for span, _ in found if span.channel == 1]
    assert heard_s(found, 0) == pytest.approx(90)
    assert heard_s(found, 1) < 60
    assert all(first.end_s <= second.start_s for first, second in pairwise(spans))
    assert all(any(s.start_s <= at <= s.end_s for s in spans) for at in (30, 31.5, 33, 70, 71.5, 73))
    for span, clip in found:
        assert np.array_equal(
            clip.samples, (left, right)[span.channel][round(span.start_s * RATE) :][: len(clip.samples)]
        )
