"""The committed clips, and ways to make other recordings from them."""

import io
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from hearsay_engine.audio import RATE
from hearsay_engine.audio.codecs import Codec, encode
from hearsay_engine.audio.decode import decode_mono, open_stream

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
REAL_FILE, SYNTHETIC_FILE = ROOT / "samples" / "real.flac", ROOT / "samples" / "synthetic.flac"
REAL, SYNTHETIC, OTHER_REAL = map(decode_mono, (REAL_FILE, SYNTHETIC_FILE, DATA / "real_other.flac"))
WAV = Codec("pcm_s16le", "wav")


def seconds(samples, start, end):
    return samples[int(start * RATE) : int(end * RATE)]


def silence(length_s):
    return np.zeros(int(length_s * RATE), np.float32)


def hiss(length_s, level=0.1, seed=0):
    return level * np.random.default_rng(seed).standard_normal(int(length_s * RATE), np.float32)


def tone(length_s, hz, level=0.3):
    return (level * np.sin(2 * np.pi * hz * np.arange(int(length_s * RATE)) / RATE)).astype("f4")


def music(length_s):
    """Plucked chords, four to the second."""
    pluck = np.exp(-np.arange(RATE // 4) / 1200, dtype=np.float32)
    roots = np.resize([220, 262, 330, 294, 196, 247], int(4 * length_s))
    return np.concatenate([pluck * sum(tone(0.25, hz * n, 0.2 / n) for n in (1, 1.5, 2, 3)) for hz in roots])


def real_speech(length_s):
    return np.resize(np.r_[REAL, OTHER_REAL], int(length_s * RATE))


def save(path, samples, codec=WAV):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        encode(samples, file, codec)
    return path


class Pipe(io.RawIOBase):
    """A writer cannot go back in this to fill in the length."""

    def __init__(self):
        self.data = bytearray()

    def writable(self):
        return True

    def write(self, data):
        self.data += data
        return len(data)

    def getvalue(self):
        return bytes(self.data)


def encoded(samples, codec=WAV, *, streamed=False):
    encode(samples, file := Pipe() if streamed else io.BytesIO(), codec)
    return file.getvalue()


def decoded(data, name=None):
    """All channels of some bytes, and what the decoder learned of them."""
    with open_stream(io.BytesIO(data), name) as stream:
        return np.concatenate(list(stream.chunks), axis=1), stream.source


def filmed(tracks, container="mov", codec="aac", *, picture_s=0, options=None, tags=None):
    """Each track is {start_s: samples}, with no packets between its pieces. The picture starts at 0."""
    with av.open(file := io.BytesIO(), "w", format=container, options=options) as output:
        output.metadata.update(tags or {})
        layouts = [f"{len(np.atleast_2d(next(iter(track.values()))))}c" for track in tracks]
        streams = [output.add_stream(codec, rate=RATE, layout=layout) for layout in layouts]
        packets = []
        if picture_s:
            picture = output.add_stream("libvpx" if container == "webm" else "mpeg4", rate=1)
            picture.codec_context.width = picture.codec_context.height = 32
            for _ in range(picture_s):
                packets += picture.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), "u1")))
            packets += picture.encode(None)
        for stream, layout, track in zip(streams, layouts, tracks, strict=True):
            for start_s, samples in track.items():
                frame = av.AudioFrame.from_ndarray(np.atleast_2d(samples).copy(), "fltp", layout)
                frame.sample_rate, frame.pts, frame.time_base = RATE, int(start_s * RATE), Fraction(1, RATE)
                packets += stream.encode(frame)
            packets += stream.encode(None)
        output.mux(sorted(packets, key=lambda packet: (packet.dts or 0) * packet.time_base))
    return file.getvalue()


def mux(path, container, picture_codec, sound_codec=None, samples=None, options=None):
    with av.open(str(path), "w", format=container, options=options) as output:
        picture = picture_codec and output.add_stream(picture_codec, rate=5)
        sound = sound_codec and output.add_stream(sound_codec, rate=48_000, layout="mono")
        if picture:
            picture.codec_context.width = picture.codec_context.height = 32
            picture.codec_context.pix_fmt = "rgb24" if picture_codec == "png" else "yuv420p"
            for _ in range(1 if picture_codec == "png" else 22):
                output.mux(picture.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), "u1"))))
            output.mux(picture.encode(None))
        if sound:
            frame = av.AudioFrame.from_ndarray(samples[None].copy(), format="fltp", layout="mono")
            frame.sample_rate, frame.pts = RATE, 0
            output.mux(sound.encode(frame) + sound.encode(None))
    return path


def distinct(path, number, source=REAL, length_s=1.5):
    """A short clip whose bytes no other `number` gives."""
    return save(path, source[RATE + number : RATE + number + int(length_s * RATE)])


def result(report, name):
    return next(found for found in report.detectors if found.name == name)


DOUBTFUL = seconds(SYNTHETIC, 0, 4) + hiss(4, 0.02)  # The quick voters cannot settle it.
