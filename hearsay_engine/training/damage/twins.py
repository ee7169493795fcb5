"""A damaged twin of a clip: one of the journeys that recordings make, with chance extras on the way."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from numpy.random import Generator

from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.decode import decode_mono
from hearsay_engine.training.damage import lines, rooms, sound, suppressors, timing

SHORTEST_CROP_S = 1.5


@dataclass(frozen=True)
class Beds:
    """Files to lay under the speech."""

    music: Sequence[Path]
    noise: Sequence[Path]
    talk: Sequence[Path]


class Twin:
    """`samples` is the damaged clip, and `conditions` names what was done that a listener would notice."""

    def __init__(self, samples: Samples, random: Generator, beds: Beds) -> None:
        self.samples, self._random, self._beds = samples, random, beds
        self.conditions: set[str] = set()
        if self._chance(0.6) and len(samples) > SHORTEST_CROP_S * RATE:
            length = int(random.uniform(SHORTEST_CROP_S * RATE, len(samples)))
            start = random.integers(len(samples) - length + 1)
            self.samples = samples[start : start + length]
        if self._chance(0.3):
            self.samples = sound.equalised(self.samples, random)
        if self._chance(0.1):
            self.samples = sound.interfered(self.samples, random)
        journeys = {
            self._called: 0.2,
            self._played: 0.19,
            self._edited: 0.14,
            self._suppressed: 0.15,
            self._resampled: 0.07,
            self._echoed: 0.08,
            self._dropped: 0.05,
            self._noisy: 0.12,
        }
        list(journeys)[random.choice(len(journeys), p=list(journeys.values()))]()

    def _called(self) -> None:
        if self._chance(0.12):
            self._room()
        if self._chance(0.25):
            self._noise(12, 35)
        self._phone()
        if self._chance(0.12):
            self._lose()

    def _played(self) -> None:
        if self._chance(0.7):
            self.samples = rooms.through_loudspeaker(self.samples, self._random)
            if self._chance(0.4):  # The player's clock and the recorder's never quite agree.
                self.samples = timing.at_speed(self.samples, 1 + self._random.normal(0, 8e-5))
        self._room()
        if self._chance(0.8):
            self._noise(16, 45)
        self._saved(0.3)

    def _edited(self) -> None:
        if self._chance(0.75):
            tempo = self._random.uniform(1.03, 1.35) if self._chance(0.8) else self._random.uniform(0.8, 0.97)
            self.samples = timing.at_tempo(self.samples, tempo, self._random)
            self.conditions.add("retimed")
            if self._chance(0.15):  # The length comes back, at another pitch.
                self.samples = timing.at_speed(self.samples, tempo ** self._random.uniform(-0.5, 0.5))
        if self._chance(0.8) and self._beds.music:
            self._lay(self._bed(self._beds.music), self._random.uniform(6, 24), "music")
        if self._chance(0.15):
            self.samples = sound.overdriven(self.samples, self._random)
        if self._chance(0.75):
            self.samples = lines.coded(self.samples, lines.VIDEO, self._random)

    def _suppressed(self) -> None:
        if self._chance(0.12):
            self._room()
        clean, draw = self.samples, self._random.random()
        if draw > 0.65 or self._chance(0.85):
            self._noise(3, 28)
        if draw < 0.3 and find_spec("pyrnnoise"):
            self.samples = suppressors.by_rnnoise(self.samples)
        elif draw <= 0.65:
            self.samples = suppressors.by_statistics(self.samples, self._random)
        else:
            self.samples = suppressors.by_mask(self.samples, clean, self._random)
        if self._chance(0.15):
            self.samples = suppressors.gated(self.samples, self._random)
        self.conditions = self.conditions - {"noisy"} | {"suppressed"}
        self._saved(0.3)

    def _resampled(self) -> None:
        self.samples = timing.at_speed(self.samples, self._random.uniform(0.93, 1.07))
        self._saved(0.25)

    def _echoed(self) -> None:
        self.samples = rooms.echoed(self.samples, self._random)
        self.conditions.add("echo")
        self._saved(0.3)

    def _dropped(self) -> None:
        self._saved(0.5)
        self._lose()

    def _noisy(self) -> None:
        if (draw := self._random.random()) < 0.6:
            self._noise(8, 32)
        elif draw < 0.7 and self._beds.talk:
            self._lay(self._bed(self._beds.talk), self._random.uniform(14, 28), "noisy")
        elif draw < 0.8:
            self.samples = suppressors.gated(self.samples, self._random)
        elif draw < 0.9:
            self.samples = sound.overdriven(self.samples, self._random)
        self._saved(0.55)

    def _saved(self, share: float) -> None:
        if self._chance(share):
            if self._chance(0.2):
                self._phone()
            else:
                self.samples = lines.as_voice_note(self.samples, self._random)

    def _phone(self) -> None:
        line = lines.by_mobile if self._chance(0.72) else lines.by_landline
        self.samples = line(self.samples, self._random)
        self.conditions.add("narrowband")

    def _room(self) -> None:
        self.samples = rooms.in_room(self.samples, self._random)
        self.conditions.add("reverberant")

    def _lose(self) -> None:
        self.samples = lines.with_losses(self.samples, self._random)
        self.conditions.add("dropouts")

    def _noise(self, least_db: float, most_db: float) -> None:
        if self._chance(0.3) and self._beds.noise:
            bed = self._bed(self._beds.noise)
        else:
            slope = 0 if self._chance(0.35) else self._random.uniform(0, 2)
            bed = sound.noise(len(self.samples), self._random, slope)
        self._lay(bed, self._random.uniform(least_db, most_db), "noisy")

    def _lay(self, bed: Samples, snr_db: float, condition: str) -> None:
        self.samples = sound.mixed(self.samples, bed, snr_db)
        if snr_db < 25:
            self.conditions.add(condition)

    def _bed(self, files: Sequence[Path]) -> Samples:
        bed = decode_mono(files[int(self._random.integers(len(files)))])
        return bed[self._random.integers(max(1, len(bed) - len(self.samples))) :]

    def _chance(self, share: float) -> bool:
        return bool(self._random.random() < share)
