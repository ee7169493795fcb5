"""The encoders that we build, held to transformers' own models with the published weights."""

import json
import shutil

import numpy as np
import onnx
import psutil
import pytest
import torch
import transformers
from safetensors.numpy import load_file, save_file
from transformers.audio_utils import spectrogram

from hearsay_engine.audio.clip import Clip
from hearsay_engine.errors import ModelError
from hearsay_engine.models import hub, inputs
from hearsay_engine.models.building.build import WRITERS, tensors_by_layer
from hearsay_engine.models.building.checkpoint import Checkpoint
from hearsay_engine.models.encoder import Encoder
from hearsay_engine.models.weights import EncoderSpec, Weights
from tests.sounds import OTHER_REAL, REAL, SYNTHETIC, hiss, seconds

WHISPER, W2V_BERT = "openai/whisper-small", "facebook/w2v-bert-2.0"
LAYERS = 2
TINY = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 64}


def clips():
    return [Clip(seconds(x, 0, end)) for x, end in ((REAL, 4), (SYNTHETIC, 3.3), (OTHER_REAL, 2.51))]


@pytest.fixture(scope="module", params=[W2V_BERT, WHISPER])
def published(request, tmp_path_factory):
    """A backbone's name, and a folder with its config and the tensors of its first layers."""
    name, folder = request.param, tmp_path_factory.mktemp("published")
    shutil.copyfile(hub.download(name, ["config.json"]) / "config.json", folder / "config.json")
    writer = WRITERS[json.loads((folder / "config.json").read_bytes())["model_type"]]
    checkpoint = Checkpoint.on_hub(name, hub.pinned(name)["revision"], tmp_path_factory.mktemp("parts"))
    kept = [tensor for layer in tensors_by_layer(checkpoint, writer, LAYERS) for tensor in layer]
    checkpoint.fetch(kept)
    save_file({tensor: checkpoint.tensor(tensor) for tensor in kept}, folder / "model.safetensors")
    return name, folder


def their_taps(model, given):
    """The last layer's state and feed-forward activations."""
    seen = {}
    whisper = model.config.model_type == "whisper"
    encoder = model.encoder
    layer = encoder.layers[LAYERS - 1]
    second = layer.fc2 if whisper else layer.ffn2.output_dense
    second.register_forward_pre_hook(lambda _, given: seen.update(units=given[0]))
    layer.register_forward_hook(lambda *call: seen.update(state=call[2]))
    with torch.inference_mode():
        encoder(torch.from_numpy(given.T)[None]) if whisper else model(torch.from_numpy(given)[None])
    return {f"{name}_{LAYERS}": value[0].squeeze(0).numpy() for name, value in seen.items()}


def test_both_precisions_match_transformers(published, tmp_path):
    name, folder = published
    clip = clips()[0]
    if name == WHISPER:
        clip = Clip(clip.prepared[: 320 * 150].copy())  # Theirs takes only an even number of frames.
        given = inputs.log_mel(clip.prepared, 80)
        model = transformers.WhisperModel.from_pretrained(folder, encoder_layers=LAYERS, decoder_layers=0)
        # Theirs insists on 30 s. With fewer positions, it runs on the clip's own frames as ours does.
        frames = model.config.max_source_positions = (len(given) + 1) // 2
        model.encoder.embed_positions = torch.nn.Embedding.from_pretrained(
            model.encoder.embed_positions.weight[:frames]
        )
    else:
        given = inputs.filterbank(clip.prepared, 160)
        model = transformers.Wav2Vec2BertModel.from_pretrained(folder, num_hidden_layers=LAYERS)
    theirs = their_taps(model.eval(), given)
    for device, tolerance in (("cuda", 1e-4), ("cpu", 0.1)):  # These name the fp32 and the int8 graph.
        ours = Encoder(Weights(tmp_path).encoder(EncoderSpec(name, LAYERS), device, folder)).taps(clip)
        for tap, expected in theirs.items():
            assert np.linalg.norm(ours[tap] - expected) < tolerance * np.linalg.norm(expected)


def test_the_weights_are_mapped_from_their_file_so_that_workers_share_them(engine):
    engine.score(SYNTHETIC, detectors="ssl_probe")
    file = engine.context.weights.encoder(engine.context.models.load("ssl_probe").encoder, "cpu")
    mapped = [
        part
        for part in psutil.Process().memory_maps()
        if part.path == str(file.with_suffix(".bin").resolve())
    ]
    assert [(part.rss > 0, part.anonymous) for part in mapped] == [(True, 0)]


def test_the_gpu_graph_gives_the_same_states_batched_as_alone(published, tmp_path):
    name, folder = published
    encoder = Encoder(Weights(tmp_path).encoder(EncoderSpec(name, LAYERS), "cuda", folder))
    together = clips()
    encoder.run_together(together)
    for batched, alone in zip(together, clips(), strict=True):
        assert np.abs(encoder.taps(batched)["state_2"] - encoder.taps(alone)["state_2"]).max() < 1e-2


def test_one_changed_weight_is_refused(published, tmp_path):
    name, folder = published
    tensors = load_file(folder / "model.safetensors")
    tensors["encoder.layers.1.final_layer_norm.bias"][7] += 1e-3
    save_file(tensors, tmp_path / "model.safetensors")
    shutil.copy(folder / "config.json", tmp_path)
    with pytest.raises(ModelError, match="tensors do not have the expected SHA-256"):
        Weights(tmp_path / "weights").encoder(EncoderSpec(name, LAYERS), "cpu", tmp_path)
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(ModelError, match=r"config\.json does not have the expected SHA-256"):
        Weights(tmp_path / "weights").encoder(EncoderSpec(name, LAYERS), "cpu", tmp_path)
    assert not Weights(tmp_path / "weights").installed()


def test_whispers_input_matches_its_own_extractor():
    prepared = np.resize(Clip(REAL).prepared, 480_000)
    theirs = transformers.WhisperFeatureExtractor()(prepared * inputs.WHISPER_RMS, sampling_rate=16_000)
    assert np.abs(inputs.log_mel(prepared, 80).T - theirs.input_features[0]).max() < 1e-2


def test_w2v_berts_input_matches_its_own_extractor_under_our_cutoff():
    prepared = Clip(seconds(REAL, 0, 4) + hiss(4, 0.003)).prepared
    extractor = transformers.SeamlessM4TFeatureExtractor()
    options = {"fft_length": 512, "power": 2.0, "center": False, "remove_dc_offset": True}
    energy = spectrogram(
        prepared, extractor.window, 400, 160, preemphasis=0.97, mel_filters=extractor.mel_filters, **options
    )
    assert inputs.kaldi_power(prepared) @ inputs.kaldi_bank(80) == pytest.approx(energy.T, rel=0.01, abs=1e-5)
    ours = inputs.filterbank(prepared, 160).reshape(-1, 80)
    theirs = extractor(prepared, sampling_rate=16_000).input_features.reshape(-1, 80)[: len(ours)]
    assert np.abs(ours - theirs)[:, :74].mean() < 0.02


def test_int8_weights_cannot_overflow_on_a_cpu_without_vnni(engine):
    for spec in engine.context.models.encoders:
        file = engine.context.weights.encoder(spec, "cpu")
        tensors = onnx.load(file, load_external_data=False).graph.initializer
        for tensor in tensors:
            for entry in [entry for entry in tensor.external_data if entry.key.startswith("prepacked")]:
                tensor.external_data.remove(entry)
        arrays = [onnx.numpy_helper.to_array(tensor, str(file.parent)) for tensor in tensors]
        largest = max(np.abs(array.astype(int)).max() for array in arrays if array.dtype == np.int8)
        assert 2 * 255 * largest < 2**15


@pytest.mark.parametrize("saved", [{"max_shard_size": "20kB"}, {}], ids=["in pieces", "whole"])
def test_a_fine_tuned_folder_in_bfloat16_is_built(tmp_path, saved):
    torch.manual_seed(0)
    model = transformers.Wav2Vec2BertForCTC(transformers.Wav2Vec2BertConfig(**TINY, vocab_size=5)).bfloat16()
    model.save_pretrained(tmp_path / "own", **saved)
    clip = clips()[0]
    ours = Encoder(Weights(tmp_path).encoder(EncoderSpec(str(tmp_path / "own"), LAYERS), "cuda")).taps(clip)
    theirs = their_taps(model.wav2vec2_bert.float().eval(), inputs.filterbank(clip.prepared, 160))
    assert ours["state_2"] == pytest.approx(theirs["state_2"], abs=1e-3)


def test_a_download_reads_only_what_is_kept_and_carries_on_after_a_break(tmp_path):
    tensors = {f"encoder.layers.{n}.weight": np.full(100, n, np.float32) for n in range(4)}
    save_file(tensors, tmp_path / "file")
    content, asked = (tmp_path / "file").read_bytes(), []

    def read(start, end):
        asked.append(content[start:end])
        if asked[-1] == tensors[broken].tobytes():
            raise ConnectionError
        return asked[-1]

    *kept, broken, never = tensors
    with pytest.raises(ConnectionError):
        Checkpoint(read, tmp_path / "parts").fetch([*kept, broken])
    kept, broken = [*kept, broken], never
    again = Checkpoint(read, tmp_path / "parts")
    asked.clear()
    again.fetch(kept)
    assert [again.tensor(name)[0] for name in kept] == [0, 1, 2]
    assert asked == [tensors[kept[-1]].tobytes()]
