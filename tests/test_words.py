"""Transcripts: what Whisper is given, where its words are put, and how they are stored."""

import json
import os
import shutil
import sys
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hearsay_engine.audio import RATE
from hearsay_engine.errors import ModelError, NotInstalledError
from hearsay_engine.files import sha256_of
from hearsay_engine.models import hub
from hearsay_engine.report import Report, Segment, Stretch
from hearsay_engine.settings.config import load_config
from hearsay_engine.store.records import Query
from hearsay_engine.store.store import Store
from hearsay_engine.store.transcripts import Words
from hearsay_engine.words import installing
from hearsay_engine.words.transcribing import pieces_of, transcribe
from hearsay_engine.words.transcript import Transcript, Word, lines_of, text_of
from hearsay_tui.cli import app
from tests.daemons import hearsay, until
from tests.rows import add
from tests.sounds import REAL_FILE, SYNTHETIC, SYNTHETIC_FILE, music, save, seconds, silence

TINY = {"model": "openai/whisper-tiny", "language": "en"}


def report_of(segments, stretches=(), path=None):
    file = path and (str(path), sha256_of(path))
    return Report(
        *(file or (None, None)), 60, "real", 0.1, False, "", [], segments, stretches=list(stretches)
    )


def hear_levels(sound):
    """Stands in for Whisper: each run of one level is a word, named after it."""
    levels = np.round(sound * 10).astype(int)
    edges = np.flatnonzero(np.diff(levels, prepend=-1, append=-1))
    runs = pairwise(edges)
    return [(first / RATE, last / RATE, f" {levels[first]}") for first, last in runs if levels[first]]


@st.composite
def windows(draw):
    steps = st.tuples(st.sampled_from([0, 0, 1.5, 40]), st.floats(0.3, 5.2), st.integers(0, 1))
    segments, at = [], 0.0
    for pause_s, length_s, channel in draw(st.lists(steps, max_size=40)):
        segments.append(Segment(at + pause_s, at := at + pause_s + length_s, channel, 0.1))
    return segments


@given(windows())
def test_pieces_hold_all_the_speech_and_nothing_else_and_fit_whisper(segments):
    pieces = pieces_of(segments)
    assert all(piece.length_s <= 30.1 + 1e-6 for piece in pieces)
    spans = [(piece.channel, *span) for piece in pieces for span in piece.spans]
    for s in segments:
        assert sum(c == s.channel and start <= s.start_s and s.end_s <= end for c, start, end in spans) == 1
    speech_s = sum(s.end_s - s.start_s for s in segments)
    assert sum(end - start for _, start, end in spans) == pytest.approx(speech_s)


@given(windows())
def test_lines_keep_every_word_once_and_never_cross_a_stretch(segments):
    words = [Word(s.start_s, s.end_s, s.channel, f" {number}.") for number, s in enumerate(segments)]
    stretches = [Stretch(s.start_s, s.end_s, s.channel, None, 0.9) for s in segments[::3]]
    lines = lines_of(Transcript("", words), report_of(segments, stretches))
    assert sorted(word for line in lines for word in line.words) == sorted(words)
    assert [line.words for line in lines if line.stretch] == [[word] for word in words[::3]]


def test_a_replaced_word_is_a_line_with_its_stretchs_score():
    words = [Word(0.2, 1.0, 0, " Pay"), Word(1.0, 1.7, 0, " ninety"), Word(1.7, 2.5, 0, " pounds.")]
    report = report_of([Segment(0, 3, 0, 0.05)], [Stretch(1.4, 1.78, 0, None, 0.9)])
    lines = lines_of(Transcript("", words), report)
    assert [(line.text, line.score) for line in lines] == [("Pay", 0.05), ("ninety", 0.9), ("pounds.", 0.05)]


def test_words_return_to_their_own_time_and_channel_and_other_sound_is_never_heard(tmp_path):
    sound = np.zeros((2, 60 * RATE), np.float32)
    said = [(0, 2.0, 1), (1, 2.5, 2), (0, 31.0, 3), (0, 55.0, 4), (0, 20.0, 9)]
    for channel, start_s, level in said:
        sound[channel, int(start_s * RATE) : int((start_s + 0.25) * RATE)] = level / 10
    segments = [Segment(start_s - 1, start_s + 1, channel, 0.1) for channel, start_s, _ in said[:4]]
    report = report_of(segments, [Stretch(30, 32, 0, None, 0.9)], save(tmp_path / "a.wav", sound))
    expected = [Word(start_s, start_s + 0.25, channel, f" {level}") for channel, start_s, level in said[:4]]
    assert transcribe(report, "", hear_levels, print).words == expected
    assert transcribe(report, "", hear_levels, print, whole=False).words == [expected[2]]


def test_speech_that_whisper_skips_is_heard_again(tmp_path):
    sound = np.repeat(np.float32([0.1, 0, 0.2, 0, 0.3, 0]), [RATE // 4, 4 * RATE] * 3)

    def first_word_only(samples):
        return [(start_s, len(samples) / RATE, text) for start_s, _, text in hear_levels(samples)[:1]]

    report = report_of(
        [Segment(0, 4.2, 0, 0.1), Segment(4.2, 9, 0, 0.1)], [], save(tmp_path / "a.wav", sound)
    )
    words = transcribe(report, "", first_word_only, print).words
    assert [(word.start_s, word.text) for word in words] == [(0, " 1"), (4.25, " 2"), (8.5, " 3")]


def test_a_stored_transcript_is_searched_and_exported_as_text(tmp_path):
    add(tmp_path, "call.wav", "synthetic", 0.9)
    add(tmp_path, "other.wav", "real", 0.1)
    words = [Word(31, 32, 1, " =Move"), Word(32, 33, 1, " it,"), Word(33, 34, 1, " Émile\x1b[2J")]
    with Store(tmp_path) as store:
        entry = store.find("call.wav")
        store.transcripts.keep(entry.recording_id, Transcript("whisper", [Word(1, 2, 0, " Hello."), *words]))
        for text, found in (("MOVE IT ÉMILE", [entry.id]), ("it, é", [entry.id]), ("move them", [])):
            assert store.ids(Query(search=text)) == found
    table = hearsay("words", "call.wav", "--state", tmp_path).stdout
    assert table.index("Suspect words") < table.index("=Move it, Émile\\x1b[2J") < table.index("Hello.")
    rows = hearsay("words", "call.wav", "--state", tmp_path, "--format", "tsv").stdout.splitlines()
    assert rows[2] == "/inbox/call.wav\t31\t34\t1\t\t0.9\ttrue\t'=Move it, Émile\\x1b[2J"


def test_again_replaces_a_stored_transcript(site):
    site.configure(words=TINY)
    file = save(site.inbox / "call.wav", seconds(SYNTHETIC, 0, 4))
    add(site.state, file.name, "real", 0.1, file=file, segments=[Segment(0, 4, 0, 0.1)])
    with site.store() as store:
        recording_id = store.find(file.name).recording_id
        store.transcripts.keep(recording_id, Transcript("whisper", [Word(1, 2, 0, " Misheard.")]))
        printed = site.run("words", file.name, "--again").stdout
        stored = text_of(store.transcripts.of(recording_id).transcript.words)
    for text in (printed, stored):
        assert "your bank" in text
        assert "Misheard" not in text


def test_without_the_extra_words_says_how_to_get_it_and_the_page_is_still_written(
    tmp_path, monkeypatch, capsys
):
    add(tmp_path, "call.wav", "synthetic", 0.9)
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(NotInstalledError, match=r"Run: .*\[words\]"):
        app(["words", "call.wav", "--state", str(tmp_path)], standalone_mode=False)
    page = tmp_path / "page.html"
    app(["report", "call.wav", "--state", str(tmp_path), "-o", str(page)], standalone_mode=False)
    assert "[words]" in capsys.readouterr().err
    assert "There is no transcript" in page.read_text()


def test_a_whisper_that_was_cut_short_is_refused_with_the_cause_and_not_installed(tmp_path):
    own = shutil.copytree(hub.download(TINY["model"], installing.FILES), tmp_path / "own")
    os.truncate(own / "model.safetensors", 2**20)
    config = load_config(weights_dir=tmp_path / "weights", words=TINY | {"model": str(own)})
    with pytest.raises(ModelError, match=r"own cannot be converted \(words.model\): .*incomplete"):
        installing.make_ready(config)
    with pytest.raises(NotInstalledError):
        installing.folder(config)


def test_without_the_model_a_rule_waits_and_says_so_and_a_person_is_told(site):
    site.configure(words={"model": "nobody/whisper"})
    site.triage(transcribe=["synthetic"])
    shutil.copy(SYNTHETIC_FILE, site.inbox)
    site.start()
    (entry,) = site.scored(1).values()
    (problem,) = until(lambda: site.health.problems)
    assert "run `hearsay weights words`" in problem
    with site.store() as store:
        assert store.transcripts.of(entry.recording_id).wanted
        store.transcripts.request([entry.recording_id])
        until(lambda: not store.transcripts.of(entry.recording_id).wanted)
        assert "is not installed" in store.transcripts.of(entry.recording_id).cause


def test_the_daemon_transcribes_by_rule_and_forget_leaves_no_word(site):
    site.configure(words=TINY)
    site.triage(transcribe=["synthetic", "gated"])
    installing.make_ready(load_config(site.config))
    for file in (REAL_FILE, SYNTHETIC_FILE):
        shutil.copy(file, site.inbox)
    save(site.inbox / "hold.wav", np.r_[silence(2), music(2)])
    site.start()
    entries = site.scored(3)

    def words(name):
        with site.store() as store:
            return store.transcripts.of(entries[name].recording_id)

    until(lambda: words("synthetic.flac").transcript and words("hold.wav").transcript, patience_s=600)
    assert words("hold.wav").transcript.words == []
    assert words("real.flac") == Words()
    (found,) = site.listed("--search", "your bank calling")
    assert found["path"].endswith("synthetic.flac")
    lines = json.loads(site.run("words", "synthetic.flac", "--format", "json").stdout)["lines"]
    (payment,) = (word for line in lines for word in line["words"] if word["text"] == "payment")
    assert payment["start_s"] == pytest.approx(3.3, abs=0.5)
    site.run("forget", "synthetic.flac", "--yes")
    assert not any(b"payment" in file.read_bytes() for file in site.state.rglob("*") if file.is_file())
