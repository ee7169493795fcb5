"""The sound of a network stream that the user names, as bytes in a container that needs no seeking."""

import io
from collections.abc import Iterator
from urllib.parse import urlsplit

import av

from hearsay_engine.errors import AudioError, ConfigError

SCHEMES = ("http", "https", "rtsp", "rtsps", "rtmp", "rtp", "udp", "tcp")
# With no `file` among them, a playlist that the server sends can open nothing on this machine.
_OPTIONS = {"protocol_whitelist": ",".join([*SCHEMES, "tls", "crypto"]), "analyzeduration": "1000000"}


def without_secrets(address: str) -> str:
    parts = urlsplit(address)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def stream_at(address: str, patience_s: float) -> Iterator[bytes]:
    """The packets are copied, not coded again. A stream that breaks off or falls silent has ended."""
    if urlsplit(address).scheme not in SCHEMES:
        raise ConfigError(f"An address must start with one of {', '.join(SCHEMES)}.")
    try:
        source = av.open(address, container_options=_OPTIONS, timeout=patience_s)
    except (av.FFmpegError, OSError) as error:  # Its message holds the address, and so any password.
        raise AudioError(f"The stream cannot be opened: {error.strerror}.") from None
    sink = _Sink()
    with source, av.open(sink, "w", format="nut", options={"flush_packets": "1"}) as copy:
        tracks = tuple(stream for stream in source.streams.audio if stream.codec_context is not None)
        if not tracks:
            raise AudioError("The stream has no sound that FFmpeg can decode.")
        copies = {track.index: copy.add_stream_from_template(track, opaque=True) for track in tracks}
        reached = dict.fromkeys(copies, -1)
        try:
            for packet in source.demux(tracks):
                if packet.size and packet.stream:
                    index = packet.stream.index
                    # A muxer refuses a clock that stands or goes back, as a network's can.
                    packet.pts = packet.dts = reached[index] = max(packet.pts or 0, reached[index] + 1)
                    packet.stream = copies[index]
                    copy.mux(packet)
                    yield sink.take()
        except av.FFmpegError:
            pass
    yield sink.take()


class _Sink(io.RawIOBase):
    def __init__(self) -> None:
        self._data = b""

    def writable(self) -> bool:
        return True

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._data += data
        return len(data)

    def take(self) -> bytes:
        data, self._data = self._data, b""
        return data
