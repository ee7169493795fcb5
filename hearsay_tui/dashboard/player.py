"""Plays a stretch of a recording through whichever audio player the machine has."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from hearsay_engine.errors import AudioError
from hearsay_engine.report import Report, Stretch
from hearsay_tui.decoder import Decoder

_PLAYERS = (
    ["pw-play"],
    ["paplay"],
    ["afplay"],
    ["aplay", "-q"],
    ["ffplay", "-nodisp", "-autoexit", "-loglevel", "error"],
)


class Player:
    """One playing. The player is only ever given a plain WAV file that we wrote."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = False

    def play(self, report: Report, stretch: Stretch | None) -> None:
        """Blocks until the end. Raises `AudioError` to say why it cannot play."""
        if "SSH_CONNECTION" in os.environ and "PULSE_SERVER" not in os.environ:
            raise AudioError("Over SSH the sound would come out of the server. y copies the path.")
        players = [command for command in _PLAYERS if shutil.which(command[0])]
        if not players:
            raise AudioError(f"No audio player was found ({', '.join(name for name, *_ in _PLAYERS)}).")
        with tempfile.TemporaryDirectory() as folder:
            sound = Path(folder) / "excerpt.wav"
            try:
                self._decoder.write_excerpt(report, stretch, sound)
            except AudioError:
                if not self._stopped:
                    raise
            finally:
                self._decoder.kill()
            for command in players:  # An installed player may have no sound server to talk to.
                if self._stopped:
                    return
                self._process = subprocess.Popen(
                    [*command, sound],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.PIPE,
                )
                said = self._process.communicate()[1].decode(errors="replace").strip()
                if self._stopped or not self._process.returncode:
                    return
        raise AudioError(f"{command[0]} failed. {''.join(said.splitlines()[-1:])}")

    def stop(self) -> None:
        self._stopped = True
        self._decoder.kill()
        if self._process:
            self._process.terminate()
