"""The runtime's choice of device, and the two graphs that the package carries."""

import numpy as np
import onnxruntime
import pytest

from hearsay_engine.audio.clip import Clip
from hearsay_engine.errors import ModelError
from hearsay_engine.models import ge2e, voice
from hearsay_engine.models.runtime import open_session
from tests.sounds import DATA, REAL, SYNTHETIC, hiss, seconds

without_gpu = pytest.mark.skipif(onnxruntime.get_device() == "GPU", reason="This onnxruntime has CUDA.")


@without_gpu
def test_cuda_is_refused_by_a_build_for_the_cpu():
    with pytest.raises(ModelError, match="Install onnxruntime-gpu"):
        open_session(voice.GRAPH, device="cuda")


@without_gpu
@pytest.mark.filterwarnings("ignore:Specified provider")
def test_cuda_that_is_listed_but_does_not_start_is_refused(monkeypatch):
    """As with a GPU build and no driver, onnxruntime itself gives a session on the CPU."""
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    with pytest.raises(ModelError, match="could not start on a GPU"):
        open_session(voice.GRAPH, device="cuda")


def test_the_voice_detector_answers_as_the_published_graph_does():
    sound = np.r_[hiss(0.3, 0.01), seconds(REAL, 0, 2), hiss(0.5, 0.01)]
    published = np.loadtxt(DATA / "silero.txt")
    assert published.min() < 0.1 and published.max() > 0.9
    np.testing.assert_allclose(voice.VoiceDetector()(sound), published, atol=1e-3)


def test_a_phrase_has_the_same_embedding_beside_any_other():
    one, other = (Clip(seconds(sound, 1, 2.5)).power for sound in (REAL, SYNTHETIC))
    encoder = ge2e.Ge2e()
    alone, (beside, stranger) = encoder([one])[0], encoder([one, other])
    assert alone @ beside > 0.999 and alone @ stranger < 0.9
