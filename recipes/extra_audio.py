"""Builds the labelled audio that the shipped models add to the main corpus.

    python -m recipes.extra_audio OUT_FOLDER [--piper PATH_TO_PIPER]

It needs these Debian packages: asterisk-core-sounds-{en,es,fr,it,ru}-wav, asterisk-moh-opsound-wav,
fillets-ng-data-{cs,nl}, espeak-ng, flite, festival, festvox-kallpc16k and festvox-us-slt-hts.
"""

import argparse
import csv
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from huggingface_hub import hf_hub_download

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.codecs import Codec, encode
from hearsay_engine.audio.decode import decode_mono
from hearsay_engine.training.damage.lines import MU_LAW
from hearsay_engine.training.damage.sound import noise

SHARE = Path("/usr/share")
OPUS = Codec("libopus", "ogg", RATE, 32_000)  # As in the main corpus.
LOSSLESS = Codec("flac", "flac")
PIPER_VOICES = ("en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high")
random = np.random.default_rng(0)


class Made(NamedTuple):
    samples: Samples
    label: str
    source: str
    group: str
    speaker: str = ""


def some(files: list[Path], count: int) -> Iterator[Samples]:
    clips = (decode_mono(files[index]) for index in random.permutation(len(files)))
    long_enough = (clip for clip in clips if len(clip) > 1.8 * RATE)
    return (clip for _, clip in zip(range(count), long_enough, strict=False))


def real() -> Iterator[Made]:
    for voice in sorted((SHARE / "asterisk/sounds").glob("*_*_*_*")):
        name = voice.name.rsplit("_", 1)[1].lower()
        prompts = [f for f in sorted(voice.glob("*.wav")) if not re.search("beep|tone|^tt-", f.name)]
        for clip in some(prompts, 40):
            yield Made(clip, "real", "asterisk-prompts", f"asterisk-{name}", name)
    for language in ("cs", "nl"):
        for actor in "mv":  # The two leads; the other parts have effects on them.
            lines = sorted((SHARE / "games/fillets-ng/sound").glob(f"*/{language}/*-{actor}-*.ogg"))
            for clip in some(lines, 45):
                yield Made(clip, "real", "fillets-ng", f"fillets-{language}", language + actor)


def sentences(count: int) -> list[str]:
    text = " ".join((SHARE / "common-licenses/GPL-3").read_text().split())
    pool = re.findall(r"(?<=[.,] )[A-Za-z][A-Za-z ,']{40,75}(?=[ .,])", text)
    return [f"{line}." for line in random.choice(pool, count)]


def spoken(command: list[str], text: str) -> Samples:
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        subprocess.run([*command, file.name], input=text.encode(), check=True, capture_output=True)
        return decode_mono(file.name)


def synthetic(piper: str | None) -> Iterator[Made]:
    for text in sentences(90):
        language = random.choice(["en-us", "en-gb", "en-gb-scotland", "de", "fr", "es"])
        voice = f"{language}+{random.choice(['m1', 'm3', 'm7', 'f2', 'f4', 'klatt', ''])}".rstrip("+")
        command = ["espeak-ng", "-v", voice, "-s", str(random.integers(135, 190)), "-w"]
        yield Made(spoken(command, text), "synthetic", "espeak-ng", "espeak-ng")
    for text in sentences(75):
        command = ["flite", "-voice", random.choice(["kal", "kal16", "awb", "rms", "slt"]), "-o"]
        yield Made(spoken(command, text), "synthetic", "flite", "flite")
    for text in sentences(30):
        voice = random.choice(["(voice_kal_diphone)", "(voice_cmu_us_slt_arctic_hts)"])
        yield Made(spoken(["text2wave", "-eval", voice, "-o"], text), "synthetic", "festival", "flite")
    for voice in PIPER_VOICES if piper else ():
        locale, name, quality = voice.split("-")
        stem = f"en/{locale}/{name}/{quality}/{voice}.onnx"
        model, _ = (hf_hub_download("rhasspy/piper-voices", stem + end) for end in ("", ".json"))
        with tempfile.TemporaryDirectory() as folder:
            lines = "\n".join(sentences(12 if quality == "high" else 35)).encode()
            subprocess.run([piper, "-m", model, "-d", folder], input=lines, check=True, capture_output=True)
            for file in sorted(Path(folder).iterdir()):
                yield Made(decode_mono(file), "synthetic", "piper", "vits")  # Piper is a VITS.


def nonspeech() -> Iterator[Made]:
    for track in sorted((SHARE / "asterisk/moh").glob("*.wav")):
        music = decode_mono(track)
        for start in random.integers(len(music) - 4 * RATE, size=12):
            yield Made(music[start : start + 4 * RATE], "nonspeech", "hold-music", track.stem)
    time = np.arange(4 * RATE) / RATE
    for index in range(80):
        beat = (time * random.uniform(0.5, 6)) % 1
        notes = np.repeat(random.uniform(90, 1400, (2, 16)), RATE // 4, axis=1)
        notes = notes if index % 3 else notes[:, :1] + 0 * notes
        phases = 2 * np.pi * notes[: random.integers(1, 3)].cumsum(axis=1) / RATE
        tones = sum(np.sin(n * phases).sum(axis=0) / n for n in range(1, random.integers(2, 6)))
        sound = noise(len(time), random, random.uniform(0, 2)) if index % 4 == 0 else tones
        envelope = (beat < 0.5, np.exp(-6 * beat), 1.1 + np.sin(2 * np.pi * beat))[random.integers(3)]
        yield Made((sound * envelope).astype(np.float32), "nonspeech", "signals", f"signals-{index % 5}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--piper")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    with (options.out / "manifest.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["path", *Made._fields[1:]])
        for index, made in enumerate([*real(), *synthetic(options.piper), *nonspeech()]):
            # Both classes are saved in the same mix of ways, so that the way says nothing.
            codec = (OPUS, LOSSLESS, MU_LAW)[random.choice(3, p=[0.4, 0.4, 0.2])]
            clip = made.samples[: 4 * RATE]
            name = f"{made.source}-{index:04}.{codec.container}"
            encode(clip * (0.9 / np.abs(clip).max()), options.out / name, codec)
            table.writerow([name, *made[1:]])


if __name__ == "__main__":
    main()
