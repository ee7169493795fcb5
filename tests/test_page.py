"""The HTML report, in Chromium."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import yaml
from playwright.sync_api import sync_playwright

from hearsay_engine.acoustics.folded_comb import TEETH, folded_comb
from hearsay_engine.audio import RATE
from hearsay_engine.report import DetectorResult, Generator, Speaker, Stretch
from hearsay_engine.settings.config import load_config
from hearsay_engine.store.store import Store
from hearsay_engine.words.transcript import Transcript, Word
from hearsay_tui.case import Case, Fresh
from hearsay_tui.decoder import Decoder
from hearsay_tui.page import media
from hearsay_tui.page.writing import Page
from tests.daemons import hearsay
from tests.rows import CONVERSATION, add
from tests.sounds import REAL, SYNTHETIC, SYNTHETIC_FILE, filmed, seconds, silence, tone

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
HOSTILE = "<img src=x onerror=alert(1)></script><b id=injected>"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Opens a page, which may fetch nothing and raise nothing."""
    tab, faults = browser.new_page(viewport={"width": 1280, "height": 720}), []
    tab.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
    tab.on("console", lambda message: faults.append(message.text))
    tab.on("pageerror", faults.append)

    def go(path):
        tab.goto(path.as_uri())
        return tab

    yield go
    tab.close()
    assert not faults


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """A newcomer's one command: a real voice, and from 0:10 a synthetic one."""
    folder = tmp_path_factory.mktemp("video")
    sound = np.r_[REAL, silence(10 - len(REAL) / RATE), SYNTHETIC]
    (folder / "clip.mp4").write_bytes(filmed([{0: sound}], "mp4", picture_s=20))
    words = {"model": "openai/whisper-tiny"}
    (folder / "c.yaml").write_text(yaml.safe_dump({"state_dir": "state", "workers": 1, "words": words}))
    hearsay("report", "clip.mp4", "--config", "c.yaml", cwd=folder)
    assert not (folder / "state").exists()
    return next(folder.glob("clip-*.html"))


def playing(tab, expression):
    return tab.locator("audio").last.evaluate(f"sound => {expression}")


def wait(tab, expression):
    for _ in range(600):
        if playing(tab, expression):
            return
        tab.wait_for_timeout(100)
    pytest.fail(expression)


def test_the_first_screen_says_which_words_whose_voice_what_tool_and_how_sure(visit, video):
    tab = visit(video)
    answers = dict(zip(*(tab.locator(part).all_inner_texts() for part in ("dt", "dd")), strict=True))
    assert "Probably synthetic" in tab.inner_text("h1")
    assert answers.keys() == {"How sure", "Which words", "Whose voice", "What made it"}
    assert "speaker 2" in answers["Whose voice"].partition(",")[0]
    assert "your bank calling about a payment" in answers["Which words"]
    assert "young man" not in answers["Which words"]
    assert "young man" in tab.inner_text("#words")
    player = tab.locator("audio").bounding_box()
    assert player["y"] + player["height"] < 720
    assert "ssl_probe" not in tab.inner_text("body")


def test_a_click_plays_the_stretch_or_the_moment(visit, video):
    tab = visit(video)
    wait(tab, "Math.abs(sound.duration - 20) < 1")
    tab.click(".stretches button")
    wait(tab, "sound.played.length")
    assert 8 < playing(tab, "sound.played.start(0)") < 11
    tab.locator("#words button").first.click()
    tab.locator("tr.now", has_text="young man").wait_for()
    playing(tab, "sound.currentTime = 8")
    wait(tab, "sound.paused")
    assert playing(tab, "sound.currentTime") < 19
    tab.locator(".track").first.click()
    wait(tab, "!sound.paused && sound.currentTime > 9")


def test_it_fits_a_phone_and_prints_unfolded(visit, video):
    tab = visit(video)
    tab.set_viewport_size({"width": 340, "height": 640})
    tab.click("#annex > summary")
    assert tab.evaluate("document.documentElement.scrollWidth") == 340
    tab.click("#annex > summary")
    tab.evaluate("addEventListener('beforeprint', () => window.printed = document.body.innerText)")
    assert 2 <= tab.pdf().count(b"/Type /Page\n") <= 4
    for part in ("Likelihood ratio", "Error rates", "SHA-256", "ssl_probe", "Audit trail"):
        assert part in tab.evaluate("printed")


def test_everyones_text_stays_text_and_the_public_page_holds_none_of_it(visit, tmp_path):
    secret = f"s3cret {HOSTILE}"
    speakers = [
        replace(speaker, known_as=f"{secret}{speaker.speaker}") for speaker in CONVERSATION["speakers"]
    ]
    skipped = DetectorResult("second_opinion", "suppress", "skipped", 0.5, "Not in /home/s3cret.")
    tags = DetectorResult("container", "routing", "ok", 0.5, f"Tagged by {secret}.")
    log = ["The rule for s3cret.", f"Track 2 was not heard. It is {speakers[2].known_as}'s. See /s3cret."]
    fields = {"speakers": speakers, "detectors": [skipped, tags], "routing_log": log}
    add(tmp_path, "s3cret<b id=injected>.wav", "synthetic", 0.9, {secret: secret}, **CONVERSATION | fields)
    with Store(tmp_path) as store:
        (entry,) = store.entries([1])
        store.reviews.add([entry], "synthetic", secret, author=secret)
        case = Case.load(store, store.entries([1])[0])
        head = store.audit.head()
    words = Transcript("whisper", [Word(31, 32, 1, HOSTILE)])
    lost = Decoder(load_config().limits).media(case.playable, sound=True)
    tab = visit(Page(case, words, lost).write(tmp_path / "own.html"))
    assert tab.locator("#injected").count() == 0
    assert "speaker 3 (caller), first heard at 0:30" in tab.inner_text(".answers")
    assert tab.text_content("body").count(secret) >= 8
    assert tab.locator("button:enabled").count() == 0  # Its file is gone.
    public = Page(case, words, lost, public=True).write(tmp_path / "public.html")
    assert "s3cret" not in public.read_text()
    assert "/inbox" not in public.read_text()
    assert "watchlist" not in public.read_text()
    for part in (HOSTILE, "Confirmed synthetic", "Track 2 was not heard.", case.report.sha256, head):
        assert part in visit(public).text_content("body")


def test_a_long_recording_carries_only_its_stretches_and_a_comb_is_drawn(
    visit, engine, tmp_path, monkeypatch
):
    monkeypatch.setattr(media, "MOST_SOUND_S", 6)
    monkeypatch.setattr(media, "_CONTEXT_S", 0.5)
    comb = DetectorResult("fine_structure", "vote", "ok", 0.99, "Tones.", {"decoder_rate_hz": 75})
    report = replace(
        engine.score(SYNTHETIC_FILE, detectors=["handcrafted"]),
        stretches=[Stretch(1, 2, 0, 1, 0.9), Stretch(6, 7, 0, 1, 0.9)],
        speakers=[Speaker(1, 0, 9, "synthetic", 0.9)],
        detectors=[comb],
        generator=Generator("Acme", 0.8),
    )
    tab = visit(
        Page(Fresh(report, ""), None, media.Media.of(report, sound=True)).write(tmp_path / "page.html")
    )
    assert (tab.locator("audio").count(), tab.locator("figure svg").count()) == (2, 2)
    for part in ("steady tones every 75 Hz", "The only voice", "Most like Acme, with 80% confidence"):
        assert part in tab.inner_text("body")
    tab.locator(".stretches button").last.click()
    wait(tab, "sound.paused && sound.currentTime >= 1.5")
    assert playing(tab, "[sound.played.start(0), sound.duration]") == pytest.approx([0.5, 2], abs=0.2)


def test_the_folded_spectrum_shows_a_comb_only_where_there_is_one():
    speech = seconds(REAL, 0, 4)
    combed = speech + sum(tone(4, 75 * multiple, 2e-4) for multiple in range(2, 90))
    with_comb, without = (folded_comb([sound], 75).reshape(TEETH, -1) for sound in (combed, speech))
    assert (with_comb.argmax(axis=1) == with_comb.shape[1] // 2).all()
    assert with_comb.max(axis=1).min() > 2 * without.max()
