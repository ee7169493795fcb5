"""The dashboard, driven by keys. UPDATE_SNAPSHOTS=1 rewrites the screens in snapshots/."""

import asyncio
import os
import shutil
import sqlite3
import time
import wave
from contextlib import closing

import pytest

from hearsay_engine.registry import DETECTORS
from hearsay_engine.service.presence import Health, Presence
from hearsay_engine.store.database import FILE_NAME
from hearsay_engine.store.records import Query
from hearsay_engine.store.store import Store
from hearsay_engine.words.transcript import Transcript, Word
from hearsay_tui.dashboard import keys
from tests.rows import CONVERSATION, add
from tests.screens import dashboard
from tests.sounds import REAL_FILE, SYNTHETIC_FILE

FILES = [
    ("first.wav", "synthetic", 0.91),
    ("[bold]x[/] [un", "real", 0.02),
    ("hold music.mp3", "gated", 0.0002),
    ("notes.wav", "failed", 0.00001),
    ("maybe.m4a", "uncertain", 0.55),
    ("bank call.wav", "synthetic", 0.97),
]
HEALTH = Health(ready=True, inboxes=["/inbox"], unavailable={"second_opinion": "It is not installed."})


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.delenv("NO_COLOR", raising=False)
    time.tzset()
    for file in FILES:
        add(tmp_path, *file)
    presence = Presence(tmp_path)
    presence.publish(HEALTH)
    monkeypatch.setattr("hearsay_engine.service.presence.SILENT_S", 1e6)
    yield tmp_path
    presence.release()


def marks(state):
    with Store(state) as store:
        reviewed = (entry for entry in store.each(store.ids(Query())) if entry.mark or entry.notes)
        return {entry.name: (entry.mark, " | ".join(store.reviews.notes(entry))) for entry in reviewed}


@pytest.mark.parametrize(
    ("name", "presses", "size"),
    [
        ("list", [], (80, 24)),
        ("wide", ["j", "j", "j", "j"], (160, 30)),
        ("detail", ["enter", "d", "]"], (80, 34)),
        ("picker", ["r", "3"], (80, 24)),
        ("help", ["?"], (80, 40)),
    ],
)
async def test_screens(state, name, presses, size):
    async with dashboard(state, size) as operator:
        await operator.sees("A sentence on bank call.wav", "daemon up")
        await operator.press(*presses)
        await operator.matches(name)


async def test_a_conversation_has_lanes_columns_and_words(state):
    name = "2027-01-04_0915_inbound_queue-7_recorder-2_000123456.wav"
    add(state, name, "synthetic", 0.97, {"Caller": "+44 20 7946 0000"}, **CONVERSATION)
    (state / "config.yaml").write_text("metadata: {columns: [caller]}")
    async with dashboard(state, (160, 36), config=state / "config.yaml") as operator:
        await operator.sees("All 7", "own: greeting", "daemon up")
        await operator.press("w")
        await operator.sees("Waiting for the daemon to transcribe it")
        with Store(state) as store:
            recording_id, _ = store.transcripts.due()
            store.transcripts.fail(recording_id, "It is not installed.")
            await operator.sees("There is no transcript. It is not installed.")
            await operator.press("w")
            assert store.transcripts.of(recording_id).wanted
            words = [Word(6, 7, 0, " [b]Hello."), Word(31, 32, 1, " Move"), Word(32, 33, 1, " it.")]
            store.transcripts.keep(recording_id, Transcript("whisper", words))
        await operator.sees("Suspect words", "speaker 2 (agent): [b]Hello.")
        await operator.press("w")
        await operator.matches("conversation")
        await operator.press("/", *"move it", "enter")
        await operator.lists(name)


async def test_tabs_filter_and_sorting(state):
    async with dashboard(state) as operator:
        await operator.sees("All 6", "Flagged 2", "To review 3", "[bold]x[/] [un")
        await operator.press("2")
        await operator.lists("bank call.wav", "first.wav")
        await operator.press("l", "right")
        await operator.lists("hold music.mp3")
        await operator.press("1", "/", *"M", "enter")
        await operator.lists("maybe.m4a", "hold music.mp3")
        await operator.press("escape", "s", "S")
        await operator.lists(*(name for name, *_ in sorted(FILES, key=lambda file: file[2])))
        await operator.press("/", *"qq")
        await operator.sees("No file matches")


async def test_arrivals_never_move_the_cursor_and_flags_are_announced(state):
    for number in range(30):
        add(state, f"{number}.wav", "real", 0.1)
    async with dashboard(state) as operator:
        await operator.sees("All 36")
        await operator.press("G", "k")

        def cursor_line():
            return next(item for item in enumerate(operator.text.splitlines()) if "❯" in item[1])[0]

        await operator.sees("A sentence on [bold]x[/] [un")
        line = cursor_line()
        add(state, "[new.wav", "synthetic", 0.99)
        await operator.sees("All 37", "▲ Flagged", "[new.wav")
        assert (operator.at, cursor_line()) == ("[bold]x[/] [un", line)


async def test_marking_noting_undoing_and_the_next_flag(state):
    async with dashboard(state) as operator:
        await operator.sees("All 6")
        await operator.press("f", "a", *"[b]ok", "enter", "n")
        assert marks(state) == {"bank call.wav": ("synthetic", "[b]ok")}
        assert operator.at == "maybe.m4a"
        await operator.sees("✓ fake*", "To review 2")
        await operator.press("2")
        await operator.lists("bank call.wav", "first.wav")
        await operator.press("g", "n")
        assert operator.at == "first.wav"
        await operator.press("n")  # The rest of the work is hidden by this tab.
        await operator.lists("maybe.m4a", "first.wav")
        assert operator.at == "maybe.m4a"
        await operator.press("space", "space", "c")
        assert marks(state).keys() == {"bank call.wav", "maybe.m4a", "first.wav"}
        await operator.press("n")
        await operator.sees("Nothing is left to review", "To review 0")
        await operator.press("u", "u")
        assert marks(state) == {"bank call.wav": ("synthetic", "")}


async def test_another_operators_work_survives_a_note_and_an_undo(state):
    async with dashboard(state) as operator:
        await operator.sees("All 6")
        await operator.press("f", "a", *"mine")
        with Store(state) as store:
            store.reviews.add([store.find("bank call.wav")], "real", "theirs", author="bob")
        await operator.press("enter")
        await operator.sees("Review: Confirmed real (bob", "2 notes")
        await operator.press("a")
        await operator.sees("bob: theirs", ": mine")
        assert operator.text.index("bob: theirs") < operator.text.index(": mine")
        await operator.press("escape", "u", "u")
        assert marks(state) == {"bank call.wav": ("real", "theirs")}


async def test_the_filter_reads_metadata_and_a_long_list_follows_a_restored_store(state):
    backup = shutil.copy(state / FILE_NAME, state / "backup")
    for number in range(210):
        add(state, f"{number}.wav", "real", 0.1, {"caller": f"[Acme {number}"})
    async with dashboard(state) as operator:
        await operator.sees("All 216", "Caller: [Acme 209")
        await operator.until(lambda: len(operator.screen.files.ids) == 216)
        await operator.press("G", "2")
        await operator.lists("bank call.wav", "first.wav")
        await operator.press("1")
        await operator.until(lambda: len(operator.screen.files.ids) == 216)
        assert operator.at == "first.wav"
        await operator.press("/", *"acme 77", "enter")
        await operator.lists("77.wav")
        await operator.press("escape")
        os.replace(backup, state / FILE_NAME)
        await operator.until(lambda: len(operator.screen.files.ids) == len(FILES))
        await operator.press("g", "c")
        assert marks(state) == {"bank call.wav": ("real", "")}


async def test_a_failed_file_that_is_rerun_with_every_detector_gets_its_verdict(site):
    site.configure(limits={"max_hours": 0.001})
    site.tickets_on("synthetic")
    shutil.copy(SYNTHETIC_FILE, site.inbox)
    await asyncio.to_thread(site.start)
    async with dashboard(site.state) as operator:
        await operator.sees("✗ failed", "daemon up")
        site.configure()
        await asyncio.to_thread(site.reload)
        await operator.press("r", "enter")
        await operator.sees("Flagged 1", "Failed 0")
    assert site.tickets == ["synthetic synthetic.flac"]


async def test_a_locked_store_is_reported_and_loses_no_mark_silently(state):
    async with dashboard(state) as operator:
        await operator.sees("All 6")
        with closing(sqlite3.connect(state / FILE_NAME)) as other:
            other.execute("BEGIN IMMEDIATE")
            await operator.press("f")
            await operator.sees("That did not work")
        assert not marks(state)


async def test_the_picker_queues_nothing_until_enter(state):
    async with dashboard(state) as operator:
        await operator.sees("All 6", "daemon up")
        await operator.press("r", "escape", "space", "space", "r", "5", "j", "j", "space", "enter")
        await operator.sees("queue 2", "… next")
        with Store(state) as store:
            queued = store.jobs.due(9, [], long=True, among=None)
        assert [job.detectors for job in queued] == ["speech_gate,ssl_head"] * 2


async def test_the_palette_lists_every_command_and_runs_them(state):
    async with dashboard(state) as operator:
        await operator.sees("All 6")
        offered = {command.title for command in operator.pilot.app.get_system_commands(operator.screen)}
        assert offered >= {command.about for command in keys.COMMANDS}
        await operator.press("ctrl+p", *"unsure")
        await operator.sees("Mark unsure")
        await operator.pilot.pause(0.5)
        await operator.press("enter")
        await operator.until(lambda: marks(state) == {"bank call.wav": ("unsure", "")})
        await operator.press("t")
        assert not operator.pilot.app.current_theme.dark


async def test_a_shift_with_the_real_daemon(site, monkeypatch):
    player = site.root / "bin" / "pw-play"
    player.parent.mkdir()
    player.write_text('#!/bin/sh\n/bin/cp "$1" copying && /bin/mv copying played.wav\n')
    monkeypatch.chdir(site.root)
    monkeypatch.delenv("SSH_CONNECTION", raising=False)
    Store(site.state, create=True).close()
    async with dashboard(site.state, (100, 44)) as operator:
        await operator.sees("The daemon is down")
        await asyncio.to_thread(site.start)
        await operator.sees("daemon up", "No recordings yet")
        shutil.copy(SYNTHETIC_FILE, site.inbox)
        await operator.sees("▲ synthetic", "more like synthetic", "8 kHz")
        shutil.copy(REAL_FILE, site.inbox)
        await operator.sees("· real")

        await operator.press("r", "3", "enter")
        await operator.sees("Re-run with speech_gate, ssl_probe, ssl_head: ▲ synthetic", "Same verdict")
        assert len(site.report("synthetic.flac").detectors) == len(DETECTORS)

        monkeypatch.setenv("PATH", str(player.parent))
        await operator.press("p")
        await operator.sees("No audio player")
        player.chmod(0o755)
        await operator.press("]", "p")
        await operator.until((site.root / "played.wav").exists)
        stretch = operator.screen.detail.timeline.chosen
        with wave.open(str(site.root / "played.wav")) as played:
            assert played.getnframes() / 16_000 == pytest.approx(stretch.end_s - stretch.start_s, abs=0.01)

        await operator.press("e")
        await operator.until(lambda: list(site.root.glob("synthetic-*.html")))
        site.kill()
        await operator.sees("The daemon is down")
