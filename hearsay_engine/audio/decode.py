"""The one decode path: FFmpeg, first audio stream, 16 kHz float32, streamed."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import IO, Any

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import ArrayLike

from hearsay_engine.archives import open_recording
from hearsay_engine.archives import open_regular as open_regular
from hearsay_engine.audio import RATE, Samples
from hearsay_engine.audio.source import Source, counted_length_s, describe, missing_from_wav_s
from hearsay_engine.errors import AudioError

# Playlists and concat scripts name other files and URLs. With no protocol allowed, and the
# recording handed over as an open file, FFmpeg can open none of them.
_NO_PROTOCOLS = {"protocol_whitelist": "none"}
# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
_CHUNK_S = 1.0
_MAX_AMPLITUDE = 1e10  # Garbage floats beyond this would overflow float32 once squared.


@dataclass
class Stream:
    """An open recording. `chunks` yields arrays shaped (channels, time), once."""

    source: Source
    chunks: Iterator[Samples]


class _Nameless:
    """Hides a file's name from FFmpeg, so that the bytes alone choose the demuxer."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def read(self, size: int = -1) -> bytes:
        return self._file.read(size)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        try:
            return self._file.seek(offset, whence)
        except (OSError, ValueError):  # A damaged header can point before the start.
            return -1

    def tell(self) -> int:
        return self._file.tell()


@contextmanager
def open_stream(file: IO[bytes]) -> Iterator[Stream]:
    """Open the first audio stream of a seekable binary file."""
    size = file.seek(0, os.SEEK_END)
    if not size:
        raise AudioError("The file is empty.")
    with ExitStack() as stack:
        container, audio = stack.enter_context(_opened(file))
        source = describe(container, audio, size)
        if source.length_s is None:
            source.length_s = counted_length_s(container, audio)
            stack.close()
            container, audio = stack.enter_context(_opened(file))
        if source.container == "wav":
            source.missing_s = missing_from_wav_s(file, size, source.bit_rate)
        yield Stream(source, _resampled(_frames(container, audio, source), source))


@contextmanager
def _opened(file: IO[bytes]) -> Iterator[tuple[InputContainer, av.AudioStream]]:
    file.seek(0)
    try:
        container = av.open(_Nameless(file), "r", container_options=_NO_PROTOCOLS, **_ANY_TAGS)
    except (av.FFmpegError, OSError) as error:
        raise AudioError(
            f"The file is not audio or video that FFmpeg can read ({error.strerror})."
        ) from error
    with container:
        if not container.streams.audio:
            raise AudioError(f"The file has no sound (it is {container.format.long_name}).")
        if container.streams.audio[0].codec_context is None:
            raise AudioError("The sound is in a codec that FFmpeg cannot decode.")
        yield container, container.streams.audio[0]


def array_stream(array: ArrayLike, rate_hz: int = RATE) -> Stream:
    """Treat samples, shaped (time,), (channels, time) or (time, channels), as a recording."""
    samples = np.atleast_2d(np.asarray(array))
    if samples.ndim != 2 or samples.dtype.kind not in "fiu":
        raise AudioError("Samples must be real numbers shaped (time,) or (channels, time).")
    if not samples.size:
        raise AudioError("The array is empty.")
    if not 1000 <= rate_hz <= 768_000:
        raise AudioError(f"A sample rate of {rate_hz} Hz is outside 1,000 to 768,000.")
    planes = samples.T if samples.shape[0] > samples.shape[1] else samples
    source = Source(rate_hz=rate_hz, channels=len(planes), length_s=planes.shape[1] / rate_hz)
    return Stream(source, _resampled(_array_frames(planes, rate_hz), source))


def decode_mono(file: IO[bytes] | str | os.PathLike[str]) -> Samples:
    """The loudest channel of a recording, whole and in memory."""
    with ExitStack() as stack:
        if isinstance(file, str | os.PathLike):
            file = stack.enter_context(open_recording(file))
        planes = np.concatenate(list(stack.enter_context(open_stream(file)).chunks), axis=1)
    loudest: Samples = planes[planes.var(axis=1).argmax()]
    return loudest


def _frames(container: InputContainer, audio: av.AudioStream, source: Source) -> Iterator[av.AudioFrame]:
    """Every frame that decodes. What does not is counted, so that the report can say so."""
    try:
        for packet in container.demux(audio):
            try:
                yield from packet.decode()
            except av.FFmpegError:
                source.damaged_packets += 1
    except av.FFmpegError:
        source.damaged_packets += 1


def _array_frames(planes: np.ndarray[Any, Any], rate_hz: int) -> Iterator[av.AudioFrame]:
    if len(planes) > 64:
        raise AudioError(f"The array has {len(planes)} channels; FFmpeg takes 64 at most.")
    for start in range(0, planes.shape[1], rate_hz):
        part = _finite(planes[:, start : start + rate_hz]).astype(np.float32)
        if planes.dtype.kind in "iu":
            part /= np.iinfo(planes.dtype).max
        frame = av.AudioFrame.from_ndarray(
            part.T.reshape(1, -1).copy(), format="flt", layout=f"{len(planes)} channels"
        )
        frame.sample_rate = rate_hz
        yield frame


def _finite(samples: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    return np.where(np.abs(samples, dtype=np.float64) <= _MAX_AMPLITUDE, samples, 0)


def _resampled(frames: Iterator[av.AudioFrame], source: Source) -> Iterator[Samples]:
    for frame in _converted(frames):
        channels = frame.layout.nb_channels
        source.channels = channels
        source.decoded_s += frame.samples / RATE
        yield _finite(frame.to_ndarray().reshape(-1, channels).T)
    if not source.decoded_s:
        raise AudioError("The file holds no sound that can be decoded.")


def _converted(frames: Iterator[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    """Frames at 16 kHz. Joined recordings can change rate or layout midway; the first layout stays."""
    layout = None
    try:
        for (_, own_layout, _), alike in groupby(frames, lambda f: (f.format.name, f.layout, f.sample_rate)):
            layout = layout or own_layout
            resampler = av.AudioResampler("flt", layout, RATE, int(_CHUNK_S * RATE))
            for frame in _joined(alike):
                yield from resampler.resample(_without_holes(frame))
            yield from resampler.resample(None)
    except av.FFmpegError as error:
        raise AudioError(f"The sound cannot be resampled ({error.strerror}).") from error


def _joined(frames: Iterator[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    """In chunks, because handling each of a codec's 20 ms frames costs more than decoding it."""
    waiting = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        waiting.write(frame)
        if waiting.samples >= _CHUNK_S * frame.sample_rate and (chunk := waiting.read()):
            yield chunk
    if rest := waiting.read():
        yield rest


def _without_holes(frame: av.AudioFrame) -> av.AudioFrame:
    """Zero non-finite floats before the resampler's filter spreads them over their neighbours."""
    if frame.sample_rate == RATE or frame.format.name not in ("flt", "dbl"):
        return frame
    clean = av.AudioFrame.from_ndarray(
        _finite(frame.to_ndarray()), format=frame.format.name, layout=frame.layout.name
    )
    clean.sample_rate = frame.sample_rate
    return clean
