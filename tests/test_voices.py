"""Named voices, the search by voice and its consent, as an operator meets them."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from hearsay_engine import HearsayError, load_config
from hearsay_engine.report import Speaker
from hearsay_engine.speakers.voiceprints import Scale
from hearsay_engine.store.store import Store
from hearsay_tui.cli import app
from tests import rows
from tests.daemons import until
from tests.sounds import DATA, OTHER_REAL, REAL, REAL_FILE, SYNTHETIC, save, seconds, silence

GREETING = seconds(SYNTHETIC, 0, 4.4)


def run(site, *arguments, **options):
    """In this process, so that a refusal is raised."""
    words = [*map(str, arguments), "--config", str(site.config)]
    return CliRunner().invoke(app, words, catch_exceptions=False, **options)


def lines(site, *arguments):
    return [json.loads(line) for line in run(site, *arguments, "--format", "json").stdout.splitlines()]


def add_voiced(site, name, voice, verdict="synthetic", noise=0.3):
    """A stored call whose speaker is the `voice`th of some made-up voices."""
    vector = np.random.default_rng(voice).standard_normal(96)
    vector += noise * np.random.default_rng(list(name.encode())).standard_normal(96)
    packed = Scale.of(load_config()).pack(vector, 12)
    speakers = [Speaker(1, 0, 12, verdict, 0.9)]
    rows.add(site.state, name, verdict, 0.9, speakers=speakers, voiceprints={1: packed})
    return packed


def test_a_recurring_greeting_is_suggested_and_once_added_clears_the_calls(site):
    for number in range(3):
        caller = seconds(REAL, 2.5 * number, 2.5 * number + 3)
        save(site.inbox / f"{number}.wav", np.r_[silence(0.137 * number), GREETING, caller])
    assert all(report["verdict"] != "real" for report in lines(site, "add", site.inbox))
    (found,) = lines(site, "voices", "suggest")
    assert (found["calls"], found["end_s"] - found["start_s"]) == (3, pytest.approx(4.4, abs=0.6))
    part = "--from", found["start_s"], "--to", found["end_s"]
    (added,) = lines(site, "voices", "add", "[b]hello", found["path"], "--own", *part)
    assert added["queued"] == 3
    assert [(r["verdict"], r["speakers"][-1]["known_as"]) for r in lines(site, "list")] == [
        ("real", "[b]hello")
    ] * 3
    assert site.sql("SELECT * FROM voiceprints") == []
    assert [(voice["name"], voice["own"]) for voice in lines(site, "voices", "list")] == [("[b]hello", True)]
    assert run(site, "voices", "remove", "[b]hello", input="n\n").exit_code == 1
    run(site, "voices", "remove", "[b]hello", "--yes")
    assert list((site.state / "voices").iterdir()) == []


def test_a_recording_that_was_being_scored_when_the_voices_changed_is_scored_again(running):
    (worker,) = running.workers
    worker.suspend()
    save(running.inbox / "call.wav", GREETING)
    until(lambda: running.health.running)
    with running.store() as store:
        store.voices.names_changed()
    worker.resume()
    running.scored(1)
    assert len(running.runs("call.wav")) == 2


def test_a_watched_voice_marks_an_arrival_and_runs_its_action(site):
    known = save(site.inbox / "known.wav", seconds(REAL, 0, 5))
    run(site, "voices", "add", "Mallory", known)
    command = ["sh", "-c", 'echo "${1##*/}" >> "$0"', str(site.root / "tickets"), "{path}"]
    site.triage(
        actions={"any": {"voices": ["*"], "command": command}, "eve": {"voices": ["Eve"], "command": command}}
    )
    site.configure(keep_voiceprints=True)
    save(site.inbox / "again.wav", np.r_[seconds(REAL, 5, 8.2), OTHER_REAL])
    save(site.inbox / "other.wav", GREETING)
    site.start()
    entries = site.scored(3)
    assert (entries["again.wav"].resembles, entries["other.wav"].resembles) == ("Mallory", None)
    assert "a lead, not an identification" in site.report("again.wav").summary
    assert site.tickets == ["again.wav", "known.wav"]
    assert run(site, "list").stdout.count("Like a voice on the watchlist: Mallory.") == 2
    assert lines(site, "summary")[0]["watched"] == {"Mallory": 2}
    assert [like["path"] for like in lines(site, "similar", known)] == [str(site.inbox / "again.wav")]
    run(site, "forget", known, "--yes")
    assert lines(site, "voices", "list") == []


def test_compare_needs_no_store_and_says_when_a_side_is_synthetic(site):
    a, b = save(site.root / "a.wav", GREETING), save(site.root / "b.wav", seconds(SYNTHETIC, 4.6, 9.3))
    (same,) = lines(site, "compare", a, b)
    assert same["likeness"] > 1
    assert (same["a"]["verdict"], same["b"]["verdict"]) == ("synthetic", "synthetic")
    assert "would not show who was speaking" in same["summary"]
    assert "never an identification" in same["summary"]
    assert "favours two voices" in run(site, "compare", a, DATA / "voices" / "synthetic_cori.flac").stdout
    assert not site.state.exists()


def test_voiceprints_are_kept_only_by_consent_and_erased_with_their_recording(site):
    unkept = add_voiced(site, "before.wav", 1)
    with pytest.raises(HearsayError, match="biometric"):
        run(site, "similar", "before.wav")
    run(site, "voices", "keep", "on", "--no-wait")
    assert site.sql("SELECT count(*) FROM jobs") == [(1,)]
    forgotten, expired, kept = (
        add_voiced(site, f"{n}.wav", 1, v) for n, v in enumerate(["uncertain", "real", "synthetic"])
    )
    assert "1 job waiting or running, so some" in run(site, "similar", "0.wav").stderr
    assert "whose recordings were not searched" in run(site, "voices", "suggest").stderr
    run(site, "forget", "0.wav", "--yes")
    with Store(site.state) as store:
        assert store.erasure.expire({"real": 1}, 0)[0] == 1
    content = (site.state / "hearsay.db").read_bytes()
    assert [packed in content for packed in (unkept, forgotten, expired, kept)] == [False, False, False, True]
    run(site, "voices", "keep", "off", "--yes")
    assert kept not in (site.state / "hearsay.db").read_bytes()
    site.configure(keep_voiceprints=False)
    with pytest.raises(HearsayError, match="forbids"):
        run(site, "voices", "keep", "on")


def test_similar_ranks_like_voices_and_summary_groups_a_campaign(site, monkeypatch):
    monkeypatch.setattr("hearsay_engine.store.voices._PAGE", 2)
    run(site, "voices", "keep", "on")
    for name, voice, noise in [
        ("a", 1, 0),
        ("far", 1, 0.45),
        ("lone", 2, 0),
        ("near", 1, 0.2),
        ("x", 3, 0),
        ("y", 3, 0.2),
    ]:
        add_voiced(site, name, voice, noise=noise)
    add_voiced(site, "genuine", 1, "real", 0.35)
    found = lines(site, "similar", "a")
    assert [like["path"] for like in found] == ["/inbox/near", "/inbox/genuine", "/inbox/far"]
    assert found[0]["likeness"] > found[-1]["likeness"] > 0
    assert lines(site, "similar", "a", "--limit", 1) == found[:1]
    assert lines(site, "similar", "lone") == []
    groups = [sorted(voice["paths"]) for voice in lines(site, "summary")[0]["voices"]]
    assert groups == [["/inbox/a", "/inbox/far", "/inbox/near"], ["/inbox/x", "/inbox/y"]]
    site.mark("y", "real")
    assert "2 recordings" not in run(site, "summary").stdout
    assert "3 recordings" in run(site, "summary").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a\nb", REAL_FILE], "printable"),
        (["a", "nowhere.wav"], "no file at nowhere.wav"),
        (["a", REAL_FILE, __file__], "Nothing was added"),
        (["a", REAL_FILE, "--from", "1:00"], "before that part begins"),
        (["a", REAL_FILE, "--from", "nan"], "Cannot read the time"),
        (["a", REAL_FILE, "--from", "3", "--to", "2"], "later than"),
        (["a", REAL_FILE, "--to", "0.3"], "too little"),
        (["a", REAL_FILE, "--channel", "1"], "no channel 1"),
        (["a", REAL_FILE, REAL_FILE.with_name("synthetic.flac")], "pass the limit"),
    ],
)
def test_what_cannot_be_an_own_prompt_is_refused(site, monkeypatch, arguments, cause):
    monkeypatch.setattr("hearsay_engine.service.naming.MOST_PROMPTS_S", 12)
    with pytest.raises(HearsayError, match=cause):
        run(site, "voices", "add", "--own", *arguments)
    assert lines(site, "voices", "list") == []
