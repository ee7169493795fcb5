"""The fast path, held to the torch reference."""

from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from huggingface_hub import snapshot_download
from transformers import WhisperFeatureExtractor, WhisperModel

from hearsay_engine.audio.clip import Clip
from hearsay_engine.errors import ModelError
from hearsay_engine.models.cut import load_cut
from hearsay_engine.models.encoder import Encoder
from hearsay_engine.models.linear import tap_logits
from hearsay_engine.models.log_mel import WHISPER_RMS, log_mel
from hearsay_engine.models.pooling import pool
from hearsay_engine.models.weights import EncoderSpec, Weights
from tests.sounds import OTHER_REAL, REAL, SYNTHETIC, seconds


def clips():
    return [Clip(seconds(x, 0, end)) for x, end in ((REAL, 4), (SYNTHETIC, 3.3), (OTHER_REAL, 2.51))]


@pytest.fixture(scope="module")
def probe(engine):
    return engine.context.models.load("ssl_probe")


@pytest.fixture(scope="module")
def source(probe):
    return Path(
        snapshot_download(probe.encoder.backbone, allow_patterns=["config.json", "model.safetensors"])
    )


@pytest.fixture(scope="module")
def reference(probe, source):
    model = load_cut(source, probe.encoder.layers)

    def taps(clip):
        with torch.inference_mode():
            outputs = model(torch.from_numpy(log_mel(clip.prepared, 80))[None])
        return {name: output[0].numpy() for name, output in zip(model.output_names, outputs, strict=True)}

    return taps


def test_our_log_mel_and_cut_match_whisper_itself(source, reference):
    clip = Clip(np.resize(REAL, 31 * 16_000))
    clip.memo("prepared", lambda: (Clip(clip.samples).prepared[:480_000], 0))
    theirs = WhisperFeatureExtractor()(clip.prepared * WHISPER_RMS, sampling_rate=16_000, return_tensors="pt")
    assert np.abs(log_mel(clip.prepared, 80).T - theirs.input_features[0].numpy()).max() < 1e-2
    with torch.inference_mode():
        whisper = WhisperModel.from_pretrained(source, encoder_layers=3, decoder_layers=0).encoder
        states = whisper(theirs.input_features, output_hidden_states=True).hidden_states
    assert np.abs(reference(clip)["state_2"] - states[2][0].numpy()).max() < 1e-2


def test_int8_stays_close_to_torch(engine, probe, reference):
    for clip in clips():
        fast, exact = engine.context.encoder(probe.encoder).taps(clip), reference(clip)
        for name in exact:
            assert np.linalg.norm(fast[name] - exact[name]) < 0.1 * np.linalg.norm(exact[name])
        pooled = [{name: pool(name, frames) for name, frames in taps.items()} for taps in (fast, exact)]
        logits = [tap_logits(probe.arrays, each).mean() for each in pooled]
        assert logits[0] == pytest.approx(logits[1], abs=0.3)


def test_int8_weights_cannot_overflow_on_a_cpu_without_vnni(engine, probe):
    graph = onnx.load(engine.context.weights.encoder(probe.encoder, "cpu")).graph
    arrays = [onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer]
    largest = max(np.abs(array.astype(int)).max() for array in arrays if array.dtype == np.int8)
    assert 2 * 255 * largest < 2**15


def test_the_gpu_graph_gives_the_same_states_batched_as_alone(tmp_path, source, reference):
    encoder = Encoder(Weights(tmp_path).encoder(EncoderSpec(str(source), 2), "cuda"))
    together = clips()
    encoder.run_together(together)
    for batched, alone in zip(together, clips(), strict=True):
        for taps in (encoder.taps(batched), encoder.taps(alone)):
            assert np.abs(taps["state_2"] - reference(alone)["state_2"]).max() < 1e-2


def test_a_backbone_with_the_wrong_hash_is_refused(tmp_path, probe):
    for name in ("config.json", "model.safetensors"):
        (tmp_path / name).write_text("{}")
    with pytest.raises(ModelError, match="expected SHA-256"):
        Weights(tmp_path / "weights").encoder(probe.encoder, "cpu", tmp_path)
