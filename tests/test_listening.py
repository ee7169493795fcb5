"""Reports while a recording arrives: the library's call, and `hearsay listen`."""

import json
import signal
import socket
import subprocess
import threading
from collections import Counter
from itertools import repeat
from types import SimpleNamespace

import numpy as np
import pytest

from hearsay_engine import Engine, load_config
from hearsay_engine.audio import RATE
from hearsay_engine.audio.arriving import Arriving, as_bytes
from hearsay_engine.audio.clip import Span
from hearsay_engine.audio.codecs import Codec
from hearsay_engine.audio.decode import open_arriving
from hearsay_engine.audio.network import stream_at, without_secrets
from hearsay_engine.detectors.speech_gate import SpeechGate
from hearsay_engine.errors import AudioError
from hearsay_engine.fitting.folds import Folds
from hearsay_engine.fusion.looks import LiveCost, look
from hearsay_engine.fusion.runs import SHARED
from hearsay_engine.scoring.measured import Measured
from hearsay_engine.scoring.provisional import provisional
from hearsay_engine.training.live_cost import CALL_WINDOWS, EVER_FLAGGED, fit_live_cost, simulated
from tests.daemons import HEARSAY
from tests.sounds import REAL, SYNTHETIC, SYNTHETIC_FILE, WAV, decoded, encoded, hiss, real_speech, seconds

FORMATS = {
    "call.wav": Codec("pcm_s16le", "wav", 8000),
    "call.ulaw": Codec("pcm_mulaw", "mulaw", 8000),
    "call.g722": Codec("g722", "g722"),
    "call.ogg": Codec("libopus", "ogg", 48_000),
    "call.ts": Codec("aac", "mpegts"),
    "call.mp3": Codec("libmp3lame", "mp3"),
}


def pieces(data, count=100):
    size = -(-len(data) // count)
    return [data[at : at + size] for at in range(0, len(data), size)]


@pytest.fixture
def heard(monkeypatch):
    """How often the gate has measured each window."""
    counts, measure = Counter(), SpeechGate.measure

    def counting(self, clip):
        counts[clip.samples.tobytes()] += 1
        return measure(self, clip)

    monkeypatch.setattr(SpeechGate, "measure", counting)
    return counts


@pytest.mark.parametrize("name", FORMATS)
def test_arriving_bytes_give_the_whole_files_samples_without_delay(name):
    data = encoded(real_speech(10), FORMATS[name], streamed=True)
    left, chunks, delays = iter(pieces(data)), [], []
    with open_arriving(Arriving(left), name) as stream:
        for chunk in stream.chunks:
            chunks.append(chunk)
            delays.append(10 - left.__length_hint__() / 10 - stream.source.decoded_s)
    assert np.array_equal(np.concatenate(chunks, axis=1), decoded(data, name)[0])
    assert max(delays[len(delays) // 2 :]) < 1.5  # Of sound. An Ogg page holds a second.


def test_the_last_report_is_scores_and_no_window_is_heard_twice(engine, heard, tmp_path):
    call = np.array([real_speech(11), np.r_[hiss(6, 1e-4), seconds(SYNTHETIC, 0, 5)]])
    (file := tmp_path / "call.wav").write_bytes(data := encoded(call, streamed=True))
    *early, last = engine.listen(pieces(data), name=str(file))
    assert set(heard.values()) == {1}
    assert last == engine.score(file)
    assert not last.provisional
    assert early[0].duration_s < 7
    assert all(report.provisional and report.sha256 is None for report in early)
    assert early[0].segments[0].end_s == last.segments[0].end_s


def test_measurements_pass_from_one_process_to_another(engine, heard, tmp_path):
    (file := tmp_path / "a.wav").write_bytes(data := encoded(real_speech(7), streamed=True))
    run = engine.run(str(file), None, measured := Measured())
    batches = [measured.take_new() for _ in run.follow(Arriving(iter(pieces(data))), file.name)]
    report = engine.score(file, measured=Measured(batches))
    assert (len(batches), sorted(heard.values())) == (1, [1, 1])
    assert report == engine.score(file)


def test_arrays_are_a_stream_too():
    stereo = np.array([REAL[:RATE], REAL[RATE : 2 * RATE]])
    chunks = [stereo[:, :5000], stereo[:, 5000:5001].T, np.zeros(0), stereo[:, 5001:].T]
    assert np.array_equal(decoded(b"".join(as_bytes(chunks, RATE)))[0], stereo)
    with pytest.raises(AudioError, match="1 channels, where the first had 2"):
        list(as_bytes([stereo, REAL], RATE))


def test_the_fitted_rule_holds_false_alarms_down_over_all_looks():
    random, flag, labels = np.random.default_rng(0), 2.2, np.arange(2000) % 2 == 1
    ratios = random.normal(np.where(labels, 2.5, -2.5), 2)
    rows = [SimpleNamespace(damage=(), view=0)] * len(labels)
    fitted = fit_live_cost(ratios, Folds(rows, labels, labels, labels), flag, random)
    cost, spans = LiveCost(**fitted["live_cost"]), [Span(3.5 * n, 3.5 * n + 3.5) for n in range(CALL_WINDOWS)]

    def ever_flagged(calls, cost):
        looks = (
            (look(spans[: n + 1], call[: n + 1], cost) for n in np.flatnonzero(call > flag * SHARED))
            for call in calls
        )
        return np.mean([any(score > flag for score in scores) for scores in looks])

    real = simulated(ratios[~labels], CALL_WINDOWS, random)[:400]
    assert ever_flagged(real, cost) < 0.025
    assert ever_flagged(real, LiveCost(0, 1, 1)) > 10 * EVER_FLAGGED  # Each look taken at its word.
    assert ever_flagged(simulated(ratios[labels], 2, random)[:300], cost) > 0.35


def test_a_flag_that_is_not_sure_is_held_back(engine):
    whole = engine.score(SYNTHETIC_FILE)
    held, sure = (provisional(whole, is_sure, 0.8) for is_sure in (False, True))
    assert (sure.verdict, sure.score, sure.provisional) == ("synthetic", whole.score, True)
    assert (held.verdict, held.flagged, held.score) == ("uncertain", False, 0.8)
    assert "probably synthetic" not in held.summary
    assert all(speaker.verdict != "synthetic" for speaker in held.speakers)


@pytest.mark.parametrize(
    ("stream", "name", "cause"),
    [
        ([], None, "empty"),
        (repeat(b"\1\2\3\4" * 1000), None, "no header"),
        (repeat(bytes(8000)), "endless.sln", "limits.max_hours"),
        (repeat(b"\0\0\0\x18ftypisom" + bytes(50_000)), None, "limits.max_gigabytes"),
    ],
)
def test_a_stream_that_cannot_be_scored_ends_with_the_cause(stream, name, cause):
    engine = Engine(
        load_config(limits=load_config().limits.model_dump() | {"max_hours": 0.002, "max_gigabytes": 0.01})
    )
    *_, last = engine.listen(stream, name=name)
    assert last.verdict == "failed"
    assert cause in last.summary


def test_listen_prints_as_it_hears_and_ends_on_an_interrupt():
    command = [*HEARSAY, "listen", "-", "--name", "call.sln16"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(encoded(seconds(SYNTHETIC, 0, 7.5), Codec("pcm_s16le", "s16le")))
        process.stdin.flush()
        first = json.loads(process.stdout.readline())
        process.send_signal(signal.SIGINT)
        last = json.loads(process.stdout.readlines()[-1])
    assert (first["provisional"], first["path"]) == (True, "call.sln16")
    assert (last["provisional"], last["verdict"], process.returncode) == (False, "synthetic", 0)


def test_a_network_stream_is_copied_whole_and_its_password_is_not_shown():
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve():
            with server.accept()[0] as client:
                client.sendall(encoded(REAL, WAV, streamed=True))

        threading.Thread(target=serve, daemon=True).start()
        data = b"".join(stream_at(f"tcp://127.0.0.1:{server.getsockname()[1]}", 30))
    assert np.array_equal(decoded(data)[0], decoded(encoded(REAL))[0])
    assert without_secrets("rtsp://ann:secret@pbx:554/line/1?key=secret") == "rtsp://pbx:554/line/1"
