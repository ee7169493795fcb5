"""Where scoring runs: its device, threads and processes, and the graphs that the package carries."""

from contextlib import ExitStack, closing

import numpy as np
import onnxruntime
import psutil
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from hearsay_engine import load_config
from hearsay_engine.audio.clip import Clip
from hearsay_engine.errors import ModelError
from hearsay_engine.models import ge2e, voice
from hearsay_engine.models.runtime import open_session
from hearsay_engine.scoring.blas import one_thread
from hearsay_engine.workers.jobs import Setup
from hearsay_engine.workers.pool import Pool, head_start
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


def test_blas_gets_its_threads_back_only_when_the_last_scoring_ends():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]}

    with threadpool_limits(2), ExitStack() as second:
        with one_thread():
            second.enter_context(one_thread())
        assert threads() == {1}
        second.close()
        assert threads() == {2}


def test_a_worker_with_a_head_start_is_taken_over_or_ended():
    before = set(psutil.Process().children())
    with head_start():
        (early,) = set(psutil.Process().children()) - before
    assert not early.is_running()
    with closing(Pool(Setup.load(load_config()), 1)) as pool:
        with head_start():
            (early,) = set(psutil.Process().children()) - before
            pool.start()
        assert set(psutil.Process().children()) - before == {early}
