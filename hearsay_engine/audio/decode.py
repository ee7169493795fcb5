"""The one decode path: every track of every part of a file, at 16 kHz in float32, streamed."""

import io
import os
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from typing import IO, TYPE_CHECKING, Any

import av
import numpy as np
from numpy.typing import ArrayLike

from hearsay_engine.archives import open_recording
from hearsay_engine.archives import open_regular as open_regular
from hearsay_engine.archives.kinds import HEAD_BYTES, packing
from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.demux import Demuxed
from hearsay_engine.audio.extent import Extent
from hearsay_engine.audio.formats import NO_HEADER, headerless, why_unreadable
from hearsay_engine.audio.parts import SLACK_BYTES, Part, family_of, hides_another, split
from hearsay_engine.audio.source import Source
from hearsay_engine.audio.track import Track, finite, side_by_side
from hearsay_engine.errors import AudioError

if TYPE_CHECKING:
    from hearsay_engine.audio.arriving import Arriving
    from hearsay_engine.audio.silk import Silk

_HEAD_BYTES = 512
# By default FFmpeg would wait for five seconds of sound, or for a megabyte, before giving any.
_SOON = {"analyzeduration": "500000", "max_probe_packets": "1", "formatprobesize": "65536"}


@dataclass
class Stream:
    """An open recording. `chunks` yields arrays shaped (channels, time), once."""

    source: Source
    chunks: Iterator[Samples]


@contextmanager
def open_stream(file: IO[bytes], name: str | None = None) -> Iterator[Stream]:
    """Open a seekable binary file. Its `name`, by default its own, matters only if it has no header."""
    name = name or str(getattr(file, "name", ""))
    whole = Extent(file, 0, file.seek(0, os.SEEK_END))
    if not whole.size:
        raise AudioError("The file is empty.")
    if packing(name, whole.read(0, HEAD_BYTES)):  # FFmpeg could find one recording in it, and miss the rest.
        raise AudioError("This is an archive or a mail. `hearsay score` scores each recording in it.")
    bare = headerless(name, whole)
    parts = [bare] if bare else split(whole)
    with ExitStack() as stack:
        source, first = _survey(parts, name, stack)
        source.size = whole.size
        tracks = {number: Track(channels) for number, channels in source.tracks.items()}
        filling = stack.enter_context(closing(_fill(first, tracks, source)))
        yield Stream(source, _counted(side_by_side(list(tracks.values()), filling), source))


@contextmanager
def open_arriving(file: Arriving, name: str) -> Iterator[Stream]:
    """The same for bytes that are still coming, as far as their first part goes."""
    head = Extent(io.BytesIO(data := file.peek(_HEAD_BYTES)), 0, len(data))
    part = headerless(name, head) or Part(head, family_of(head))
    file.has_header = bool(part.family or part.demuxer)
    wav = {"ignore_length": "1"} if part.family == "wav" else {}  # Its writer does not know that yet.
    if part.prefix:
        file.unread(part.prefix)
    try:
        reader = Demuxed(replace(part, options=part.options | _SOON | wav), file)
    except AudioError:
        raise AudioError(why_unreadable(name, part) or NO_HEADER) from None
    with closing(reader):
        source, file.has_header = reader.describe(), True
        source.tracks, source.channels = reader.channels, sum(reader.channels.values())
        tracks = {number: Track(channels) for number, channels in source.tracks.items()}
        with closing(reader.fill(tracks, 0)) as filling:
            yield Stream(source, _counted(side_by_side(list(tracks.values()), filling), source))


def array_stream(array: ArrayLike, rate_hz: int = RATE) -> Stream:
    """Treat samples, shaped (time,), (channels, time) or (time, channels), as a recording."""
    planes = planes_of(array, rate_hz)
    source = Source(rate_hz=rate_hz, channels=len(planes), length_s=planes.shape[1] / rate_hz)
    track = Track(len(planes))
    return Stream(source, _counted(side_by_side([track], _fill_from_array(planes, rate_hz, track)), source))


def planes_of(array: ArrayLike, rate_hz: int, channels: int | None = None) -> np.ndarray[Any, Any]:
    """Shaped (channels, time). Unless their number is known, the channels are the shorter axis."""
    samples = np.atleast_2d(np.asarray(array))
    if samples.ndim != 2 or samples.dtype.kind not in "fiu":
        raise AudioError("Samples must be real numbers shaped (time,) or (channels, time).")
    if not samples.size:
        raise AudioError("The array is empty.")
    if not 1000 <= rate_hz <= 768_000:
        raise AudioError(f"A sample rate of {rate_hz} Hz is outside 1,000 to 768,000.")
    planes = samples if len(samples) in (channels, min(samples.shape)) else samples.T
    planes = samples.T if len(planes) != channels and samples.shape[1] == channels else planes
    if len(planes) > 64:
        raise AudioError(f"The array has {len(planes)} channels; FFmpeg takes 64 at most.")
    return planes


def unit_floats(planes: np.ndarray[Any, Any]) -> Samples:
    floats: Samples = finite(planes).astype(np.float32)
    if planes.dtype.kind in "iu":
        floats /= np.iinfo(planes.dtype).max
    return floats


def decode_mono(file: IO[bytes] | str | os.PathLike[str]) -> Samples:
    """The loudest channel of a recording, whole and in memory."""
    with ExitStack() as stack:
        name = None
        if isinstance(file, str | os.PathLike):
            name, file = os.fspath(file), stack.enter_context(open_recording(file))
        planes = np.concatenate(list(stack.enter_context(open_stream(file, name)).chunks), axis=1)
    loudest: Samples = planes[planes.var(axis=1).argmax()]
    return loudest


def _reader(part: Part) -> Demuxed | Silk:
    if part.family == "silk":
        from hearsay_engine.audio.silk import Silk

        return Silk(part)
    return Demuxed(part)


def _survey(parts: list[Part], name: str, stack: ExitStack) -> tuple[Source, Demuxed | Silk]:
    """Reads every part's header, for the length and the widest of each track. The first stays open."""
    readable: list[Part] = []
    unheard, causes = {}, []
    for number, part in enumerate(parts, 1):
        try:
            reader = _reader(part)
        except AudioError as error:
            causes.append(why_unreadable(name, part) or str(error))
            if part.extent.size > SLACK_BYTES:
                unheard[f"Part {number} of {len(parts)}"] = "it cannot be read"
            continue
        with ExitStack() as opened:
            (opened if readable else stack).enter_context(closing(reader))
            if not readable:
                source, first = reader.describe(), reader
            readable.append(part)
            source.length_s = (source.length_s or 0) + reader.length_s() or None
            source.tags |= reader.tags()
            for track, channels in reader.channels.items():
                source.tracks[track] = max(channels, source.tracks.get(track, 0))
            unheard |= {f"Track {track}": "FFmpeg has no decoder for it" for track in reader.undecodable}
    if not readable:
        raise AudioError(causes[0])
    source.tracks = dict(sorted(source.tracks.items()))
    source.channels, source.parts, source.unheard = sum(source.tracks.values()), readable, unheard
    return source, first


def _fill(first: Demuxed | Silk, tracks: dict[int, Track], source: Source) -> Generator[Track]:
    for part in source.parts:
        start_s = max(track.end_s for track in tracks.values())
        for track in tracks.values():
            track.drain()
            track.wait_until(start_s)
        with closing(first if part is source.parts[0] else _reader(part)) as reader:
            yield from reader.fill(tracks, start_s)
        if hides_another(part, reader.read_to):
            source.unheard["A recording added at the end"] = "it is in another format"
    for number, track in tracks.items():
        if track.loss.first_s is not None and track.has_sound:
            source.losses.append(track.loss)
        elif track.loss.packets:
            source.unheard[f"Track {number}"] = "none of it could be decoded"


def _fill_from_array(planes: np.ndarray[Any, Any], rate_hz: int, track: Track) -> Iterator[Track]:
    for start in range(0, planes.shape[1], rate_hz):
        part = unit_floats(planes[:, start : start + rate_hz])
        frame = av.AudioFrame.from_ndarray(
            part.T.reshape(1, -1).copy(), format="flt", layout=f"{len(planes)} channels"
        )
        frame.sample_rate = rate_hz
        track.add(frame)
        yield track


def _counted(chunks: Iterator[Samples], source: Source) -> Iterator[Samples]:
    count = 0
    for chunk in chunks:
        count += chunk.shape[1]
        source.decoded_s = count / RATE
        yield chunk
    if not source.decoded_s:
        raise AudioError("The file holds no sound that can be decoded.")
