"""Does memory stay flat on a long video with several tracks?

    python -m benchmarks.long_video [--minutes 5 60]

One stereo track runs throughout, one track ends after a minute and one starts a minute before the end,
which is what makes a reader that waits for every track fill its memory. The sound is silence, so this
measures decoding and windowing, not the encoder.
"""

import argparse
import subprocess
import sys
import tempfile
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

RATE_HZ, PACKET = 48_000, 1024
SCORE = """
import sys
from hearsay_engine import Engine
report = Engine().score(sys.argv[1], threads=1)
peak_kb = open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
print(f"{report.duration_s / 60:.0f} min, {len(report.channel_names)} channels: {int(peak_kb) // 1000} MB")
"""


def silent_packet(stream, layout):
    frame = av.AudioFrame.from_ndarray(
        np.zeros((2 if layout == "stereo" else 1, RATE_HZ), "f4"), "fltp", layout
    )
    frame.sample_rate = RATE_HZ
    return bytes(stream.encode(frame)[-1])


def write(path, length_s):
    """Each stream repeats one packet, so that an hour takes seconds to write."""
    spans = [("stereo", 0, length_s), ("mono", 0, 60), ("mono", length_s - 60, length_s)]
    with av.open(str(path), "w") as output:
        picture = output.add_stream("mpeg4", rate=1)
        picture.codec_context.width = picture.codec_context.height = 160
        streams = [output.add_stream("aac", rate=RATE_HZ, layout=layout) for layout, *_ in spans]
        noise = np.random.default_rng(0).integers(0, 255, (160, 160, 3), "u1")
        still = bytes(picture.encode(av.VideoFrame.from_ndarray(noise))[0])
        sounds = [silent_packet(stream, span[0]) for stream, span in zip(streams, spans, strict=True)]

        def put(stream, data, at, length):
            packet = av.Packet(data)
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, RATE_HZ), True
            packet.pts, packet.dts, packet.duration = at, at, length
            output.mux(packet)

        for at in range(0, length_s * RATE_HZ, PACKET):
            if at % RATE_HZ < PACKET:
                put(picture, still, at - at % RATE_HZ, RATE_HZ)
            for stream, sound, (_, start_s, end_s) in zip(streams, sounds, spans, strict=True):
                if start_s <= at / RATE_HZ < end_s:
                    put(stream, sound, at, PACKET)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--minutes", type=int, nargs="+", default=[5, 60])
    lengths = parser.parse_args().minutes
    with tempfile.TemporaryDirectory() as folder:
        for ending in ("mp4", "mkv"):
            for minutes in lengths:
                write(path := Path(folder, f"video.{ending}"), 60 * minutes)
                print(f"{ending} of {path.stat().st_size / 1e6:.0f} MB, ", end="", flush=True)
                subprocess.run([sys.executable, "-c", SCORE, path], check=True)


if __name__ == "__main__":
    main()
