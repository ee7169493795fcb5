"""What the file says about itself. Never a vote: in training data, the container is the label."""

from hearsay_engine.audio.clip import Clip
from hearsay_engine.audio.source import Source
from hearsay_engine.detectors.contract import Detector, Finding, Heard
from hearsay_engine.wording import counted


class Container(Detector[None]):
    hears = "all"

    def measure(self, clip: Clip) -> None:
        return None

    def conclude(self, heard: Heard[None], source: Source) -> Finding:
        within = "" if source.container == source.codec else f" in {source.container}"
        tracks = f" in {len(source.tracks)} tracks" if len(source.tracks) > 1 else ""
        parts = [
            f"{'Lossy' if source.lossy else 'Lossless'} {source.codec}{within}",
            f"{source.rate_hz / 1000:g} kHz",
            counted(source.channels, "channel") + tracks,
        ]
        if source.sample_bits:
            parts.append(f"{source.sample_bits} bit")
        if source.bit_rate:
            parts.append(f"{source.bit_rate / 1000:.0f} kbit/s")
        if source.encoder_tag:
            parts.append(f'tagged as written by "{source.encoder_tag}"')
        if len(source.parts) > 1:
            parts.append(
                f"joined from {len(source.parts):,} files, of which a player may play only the first"
            )
        if any(part.overruns for part in source.parts):
            parts.append("with sound after the end that its header gives, where a player may stop")
        features = {
            name: getattr(source, name)
            for name in ("rate_hz", "channels", "sample_bits", "bit_rate", "lossy")
        }
        return Finding(", ".join(parts) + ".", features)
