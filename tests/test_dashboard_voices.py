"""The dashboard with the real daemon: own prompts, like voices and a live call."""

import asyncio

import numpy as np

from tests.callers import Caller
from tests.screens import dashboard
from tests.sounds import OTHER_REAL, REAL, SYNTHETIC, save, seconds, silence


async def test_an_operator_teaches_a_greeting_searches_by_voice_and_follows_a_call(site):
    save(site.inbox / "earlier.wav", OTHER_REAL)
    await asyncio.to_thread(site.start)
    await asyncio.to_thread(site.scored, 1)
    save(site.inbox / "greeted.wav", np.r_[seconds(SYNTHETIC, 0, 4.9), silence(2), seconds(REAL, 0, 6)])
    async with dashboard(site.state, (160, 50), config=site.config) as operator:
        await operator.sees("To review 1")
        await operator.press("g", "v")
        await operator.sees("biometric", "y turns them on")
        await operator.press("escape", "o")
        await operator.sees("First choose the stretch")
        with site.store() as store:
            assert not store.voices.keeping

        await operator.press("]", "o", *"[b]hello", "enter")
        await operator.sees("own: [b]hello", "To review 0")
        assert site.report("greeted.wav").verdict == "real"

        await operator.press("v")
        await operator.sees("y turns them on")
        await operator.press("y")
        await operator.sees("Voiceprints are now kept")
        await asyncio.to_thread(site.scored, 2)
        await operator.press("escape", "v")
        await operator.sees("earlier.wav, speaker 1", "never an identification")
        await operator.press("enter")
        await operator.until(lambda: operator.at == "earlier.wav")

        with Caller(site.inbox / "call.wav", REAL, pace=2):
            await operator.sees("● live", "1 live call")
            await operator.press("g")
            await operator.sees("Live: the recording is still arriving", "8 kHz")
            listed = await asyncio.to_thread(site.run, "list", "--name", "call")
            assert "call.wav  (Provisional" in listed.stdout
            shown_s = operator.screen.detail.case.report.duration_s
            await operator.until(lambda: operator.screen.detail.case.report.duration_s > shown_s)
        await operator.until(lambda: operator.screen.files.current.settled and "live" not in operator.text)
