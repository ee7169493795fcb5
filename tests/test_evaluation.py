"""`hearsay eval`, end to end."""

import json

from tests.daemons import hearsay
from tests.sounds import REAL, SYNTHETIC, distinct, hiss, save


def test_eval_reports_what_score_gives(tmp_path, engine):
    for number in range(3):
        distinct(tmp_path / f"data/real/ann/{number}.wav", 21000 * number, REAL)
        distinct(tmp_path / f"data/synthetic/tts/{number}.wav", 7000 + 21000 * number, SYNTHETIC)
    save(tmp_path / "data/synthetic/mute/0.wav", hiss(2))
    command = ["eval", tmp_path / "data", "--channels", "--cache", tmp_path / "cache"]
    figures = json.loads(hearsay(*command, "--json", "--plot", tmp_path / "det.png").stdout)
    flags = [engine.score(file).flagged for file in (tmp_path / "data/synthetic").glob("*/*")]
    assert figures["overall"]["recall"] == sum(flags) / 4
    assert figures["generators"]["mute"] == {"files": 1, "gated": 1, "recall": 0}
    assert len(figures["channels"]) == 6
    assert figures["shortcuts"]["level: 30 dB lower"]["verdicts_changed"] == 0
    assert (tmp_path / "det.png").read_bytes().startswith(b"\x89PNG")
    again = hearsay(*command)
    assert "Scoring" not in again.stderr
    for title in ("EER", "minDCF", "95% interval", "By generator", "By real corpus", "By length"):
        assert title in again.stdout
