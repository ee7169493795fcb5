"""Pictures, playback and pages are decoded in a process of their own, whose faults the screen outlives."""

import signal

import psutil
import pytest

from hearsay_engine.report import Segment
from hearsay_tui.cli import app
from tests.rows import add
from tests.screens import dashboard
from tests.sounds import distinct

SHORT = {"duration_s": 1.5, "segments": [Segment(0, 1.5, 0, 0.1)], "routing_log": ["A sentence."]}


@pytest.fixture
def state(tmp_path, monkeypatch):
    """A store of two files, neither of which this process can decode."""
    for number, name in enumerate(("s3cret-1.wav", "s3cret-2.wav")):
        add(tmp_path, name, "real", 0.1, file=distinct(tmp_path / name, number), **SHORT)
    monkeypatch.setattr("av.open", None)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def decoders():
    living = [child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in living if "hearsay_tui.decoder" in child.cmdline()]


async def test_the_dashboard_outlives_a_decoder_that_hangs_or_crashes(state):
    async with dashboard(state, (100, 44)) as operator:
        await operator.sees("8 kHz")
        decoder = operator.screen.detail.timeline._decoder
        usual = decoder._limits

        decoder._limits = usual.model_copy(update={"stall_s": 0.2})
        decoders()[0].suspend()
        await operator.press("j")
        await operator.sees("No spectrogram", "hung for 0.2 s")

        decoder._limits = usual
        await operator.press("k")
        await operator.sees("8 kHz")
        (stuck,) = decoders()
        stuck.suspend()
        await operator.press("j")
        await operator.until(decoder._turn.locked)
        await operator.press("c")
        await operator.sees("u undoes it")
        stuck.send_signal(signal.SIGKILL)
        await operator.sees("No spectrogram", "crashed (Killed)")

        await operator.press("k")
        await operator.sees("8 kHz")
        decoders()[0].suspend()
        await operator.press("j")
        await operator.until(decoder._turn.locked)
        await operator.press("k")  # It does not wait for the file that the cursor has left.
        await operator.sees("8 kHz")
    assert not decoders()


async def test_capital_e_writes_the_public_page_with_its_sound(state):
    async with dashboard(state) as operator:
        await operator.press("E")
        await operator.sees("Wrote")
    (page,) = state.glob("public-*.html")
    assert "<audio" in page.read_text()
    assert "s3cret" not in page.read_text()


def test_no_audio_leaves_out_the_sound_and_keeps_the_picture(state):
    command = ["report", "s3cret-1.wav", "--state", ".", "--words", "none", "--no-audio", "-o", "page.html"]
    app(command, standalone_mode=False)
    page = (state / "page.html").read_text()
    assert "data:image/png" in page
    assert "<audio" not in page
    assert "data:audio" not in page
    assert not decoders()
