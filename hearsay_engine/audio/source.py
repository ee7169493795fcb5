"""What a file says about its sound, and how much of that sound could be heard."""

from dataclasses import dataclass, field

from hearsay_engine.audio import RATE
from hearsay_engine.audio.parts import Part
from hearsay_engine.report import Declaration
from hearsay_engine.wording import channel_name, on_channel


@dataclass
class Loss:
    """What could not be read of one track."""

    first_s: float | None = None
    length_s: float = 0.0
    packets: int = 0

    def add(self, at_s: float, length_s: float, packets: int = 0) -> None:
        self.first_s = at_s if self.first_s is None else self.first_s
        self.length_s += length_s
        self.packets += packets


@dataclass
class Source:
    """Final once the stream has been read. The format is that of the first track that decodes."""

    container: str = "array"
    codec: str = "samples"
    rate_hz: int = RATE
    channels: int = 1  # Of all tracks together.
    sample_bits: int = 0  # 0 where the codec does not say.
    bit_rate: int = 0
    encoder_tag: str = ""
    lossy: bool = False
    length_s: float | None = None  # As known before decoding.
    decoded_s: float = 0.0  # On a player's clock, so with the pauses in which nothing was stored.

    tracks: dict[int, int] = field(default_factory=dict)  # Each one's channels, by its number from 1.
    size: int = 0
    parts: list[Part] = field(default_factory=list)
    tags: set[tuple[str, str]] = field(default_factory=set)
    declarations: list[Declaration] = field(default_factory=list)
    distinct: set[int] = field(default_factory=set)  # The channels that were scored. The rest are copies.

    losses: list[Loss] = field(default_factory=list)  # Of each track that was heard, and is damaged.
    unheard: dict[str, str] = field(default_factory=dict)  # Tracks and parts, each with the reason.

    @property
    def channel_names(self) -> list[str]:
        """As a listener would find each channel. A name is empty where there is nothing to choose."""
        tracks, names = self.tracks or {1: self.channels}, list[str]()
        scored = self.distinct or set(range(self.channels))
        name_tracks = 1 not in tracks or max(scored) >= tracks[1]
        for number, width in tracks.items():
            name_sides = any(len(names) < channel < len(names) + width for channel in scored)
            for side in range(width):
                words = [channel_name(side, width)] if name_sides else []
                names.append(" of ".join([*words, f"track {number}"] if name_tracks else words))
        return names

    def on(self, channel: int) -> str:
        return on_channel(self.channel_names, channel)
