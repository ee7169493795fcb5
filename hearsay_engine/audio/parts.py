"""Where one recording ends and the next begins, in files that were joined end to end.

FFmpeg stops at the end of the first for many formats, and says nothing. This reads only as much of
each container as it takes to find the next header, and to know whether bytes are really missing.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from hearsay_engine.audio.extent import Extent, signature
from hearsay_engine.errors import AudioError

MOST_PARTS = 50_000  # Twelve hours, saved in chunks of a second.
SLACK_BYTES = 1000  # Padding, or a header with no sound: too little to be worth a word.
_UNWRITTEN_SIZE = 0x7FFF0000  # Recorders that stream a WAV leave a size from here up in its header.
_MOST_BOXES = 1_000_000
_EVERY_TAG = {"export_all": "1", "export_xmp": "1"}  # Of an MP4.


# Each has about 50 bits or more, so that sound does not hold one by chance.
_SIGNATURES = {
    "wav": signature(b"WAVE", rb"(RIFF|RF64|BW64)....WAVE(fmt |JUNK|ds64|bext|LIST)", 8),
    "aiff": signature(b"FORM", rb"FORM....AIF[FC]"),
    "mp4": signature(b"ftyp", rb"\0\0\0[\x10-\xff]ftyp[ -~]{4}", 4),
    "flac": signature(b"fLaC", rb"fLaC[\0\x80]\0\0\x22"),
    "ogg": signature(b"OggS\0\x02" + bytes(8)),
    "amr": signature(b"#!AMR", rb"#!AMR(-WB)?\n"),
    "silk": signature(b"#!SILK_V3"),
    "id3": signature(b"ID3", rb"ID3[\x02-\x04]\0.[\0-\x7f]{4}"),
    "matroska": signature(b"\x1a\x45\xdf\xa3", rb"\x1a\x45\xdf\xa3.{1,40}(webm|matroska)"),
    "caf": signature(b"caff\0\x01\0\0desc"),
    "asf": signature(bytes.fromhex("3026b2758e66cf11a6d900aa0062ce6c")),
    "w64": signature(bytes.fromhex("726966662e91cf11a5d628db04c10000")),
    "flv": signature(b"FLV\x01", rb"FLV\x01.\0\0\0\x09"),
    "avi": signature(b"AVI LIST", rb"RIFF....AVI LIST", 8),
    "voc": signature(b"Creative Voice File\x1a"),
    "tta": signature(b"TTA1\x01\0", rb"TTA1\x01\0.\0.\0"),
    "au": signature(b".snd\0\0\0", rb"\.snd\0\0\0[\x18-\xff]"),
}
# These can carry another format's header, or a whole file, so only their own kind is known to end them.
_HOLD_OTHERS = {"matroska", "caf", "asf", "flv", "avi"}
_MPEG_FRAME = re.compile(rb"\xff([\xf1\xf9]|[\xe2\xe3\xf2-\xf5\xfa-\xfd][\x10-\xef])")


@dataclass(frozen=True)
class Part:
    extent: Extent
    family: str = ""  # A key of the signatures, "mpeg" for bare MP3 or AAC, or empty.
    cut_short: bool = False  # Its header promises more bytes than there are.
    missing_bytes: int = 0  # Of a WAV's sound.
    overruns: bool = False  # A WAV's sound goes on after the end that its header gives.
    demuxer: str | None = None
    options: dict[str, str] = field(default_factory=dict)
    prefix: bytes = b""
    chunks: tuple[tuple[str, Extent], ...] = ()  # A WAV's, beside its sound.
    unfinished: bool = False  # An MP4 whose index is missing, or may be.


def split(whole: Extent) -> list[Part]:
    parts: list[Part] = []
    while whole.size:
        if len(parts) == MOST_PARTS:
            raise AudioError(f"The file is joined from more than {MOST_PARTS:,} recordings.")
        part = _first(whole)
        parts.append(_without_ape_tag(part))
        whole = whole.after(part.extent.size)
    return parts


def family_of(extent: Extent) -> str:
    """By a header that cannot be mistaken. Only an ID3 tag vouches for bare MPEG frames."""
    start = _after_tags(extent)
    head = extent.read(start, 64).replace(b"\x02#!SILK", b"#!SILK")  # WeChat puts a byte in front.
    named = (name for name, (*_, pattern) in _SIGNATURES.items() if pattern.match(head))
    return next(named, "mpeg" if start else "")


def hides_another(part: Part, read_to: int) -> bool:
    """Whether a recording starts after the last packet of a part whose end `split` could not place."""
    if part.demuxer or not read_to or (part.family and part.family not in _HOLD_OTHERS):
        return False
    return _next_header(part.extent, read_to, "") < part.extent.size - SLACK_BYTES


def _first(rest: Extent) -> Part:
    start, family = _after_tags(rest), family_of(rest) or ("mpeg" if _is_mpeg(rest, 0) else "")
    if not family:
        return Part(rest)
    if family == "wav":
        return _wav(rest, start)
    if family == "mp4":
        return _mp4(rest, start)
    end = _next_header(rest, _after_first_pages(rest, start) if family == "ogg" else start + 4, family)
    part = Part(rest.before(end), family)
    if family == "aiff":
        return replace(part, cut_short=rest.number(start + 4, big=True) > end)
    return (
        replace(part, cut_short=_promised_by_mp3(rest.read(start, 200)) > end) if family == "mpeg" else part
    )


def _next_header(rest: Extent, at: int, family: str) -> int:
    def starts_sound(found: int) -> bool:  # Tags also come at the end of a file, and inside one.
        return tail.read(found, 3) != b"ID3" or _is_mpeg(tail, found + _after_tags(tail.after(found)))

    tail = rest.after(at)
    signatures = [_SIGNATURES[family]] if family in _HOLD_OTHERS else list(_SIGNATURES.values())
    return min(rest.size, at + tail.find(signatures, starts_sound))


def _is_mpeg(extent: Extent, at: int) -> bool:
    return bool(_MPEG_FRAME.match(extent.read(at, 3)))


def _after_tags(extent: Extent) -> int:
    at = 0
    while _SIGNATURES["id3"][2].match(header := extent.read(at, 10)):
        size = sum(byte << 7 * place for place, byte in enumerate(reversed(header[6:])))
        at += size + (20 if header[5] & 0x10 else 10)
    return at


def _after_first_pages(extent: Extent, at: int) -> int:
    """Every stream of an Ogg file opens with a page that looks like the start of a file."""
    while extent.read(at, 6) == b"OggS\0\x02":
        segments = extent.number(at + 26, 1)
        at += 27 + segments + sum(extent.read(at + 27, segments))
    return at


def _promised_by_mp3(frame: bytes) -> int:
    if found := re.search(rb"(?:(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f]....|VBRI.{6})(....)", frame, re.DOTALL):
        return int.from_bytes(found[1], "big")
    return 0


def _without_ape_tag(part: Part) -> Part:
    """FFmpeg would try to decode the tag and its pictures, and call them damage."""
    extent = part.extent
    for footer in (extent.size - 32, extent.size - 160):  # An ID3v1 tag can follow.
        if part.family == "mpeg" and extent.read(footer, 8) == b"APETAGEX":
            return replace(part, extent=extent.before(max(1, footer + 32 - extent.number(footer + 12))))
    return part


def _chunks(extent: Extent, at: int) -> Iterator[tuple[str, int, int]]:
    """The name, start and size of each RIFF chunk's content."""
    while re.fullmatch(rb"[ -~]{4}", name := extent.read(at, 4)):
        size = extent.number(at + 4)
        yield name.decode(), at + 8, size
        at += 8 + size
        at += size % 2 and extent.read(at, 1) == b"\0"  # Some writers leave the padding out.


def _wav(rest: Extent, start: int) -> Part:
    others = []
    for name, sound, size in _chunks(rest, start + 12):
        if name == "data":
            break
        others.append((name, rest.after(sound).before(size)))
    else:
        return Part(rest, "wav")
    if size == 0xFFFFFFFF and "ds64" in dict(others):
        size = dict(others)["ds64"].number(8, 8)
    elif size >= _UNWRITTEN_SIZE:
        size = 0
    one_whole = start + 8 + rest.number(start + 4) == rest.size
    ordinary = one_whole and size and not family_of(rest.after(sound))  # Some wrap WAVs in a WAV.
    end = rest.size if ordinary else _next_header(rest, sound, "wav")
    if not size or sound + size > end:
        # A stream's chunks can each repeat the whole's size, and a right RIFF size outvotes a wrong one.
        whole = not size or end < rest.size or one_whole
        missing = 0 if whole else sound + size - end
        return Part(rest.before(end), "wav", not whole, missing, chunks=tuple(others))
    at = sound + size + (size % 2 and rest.read(sound + size, 1) == b"\0")
    for name, content, length in _chunks(rest, at):
        if content + length > rest.size or content - 8 == end or name in ("RIFF", "RF64"):
            break
        others.append((name, rest.after(content).before(length)))
        at = content + length
    end = at if _is_mpeg(rest, at) else _next_header(rest, at, "wav")
    # A recorder that dies leaves the size that it last wrote, with more sound after it.
    more = rest.before(end).after(at + _after_tags(rest.after(at)))
    stale = more.size > SLACK_BYTES and any(block.strip(b"\0") for _, block in more.blocks())
    options = {"ignore_length": "1"} if stale else {}
    return Part(rest.before(end), "wav", overruns=stale, options=options, chunks=tuple(others))


def _mp4(rest: Extent, at: int) -> Part:
    seen: set[bytes] = set()
    for _ in range(_MOST_BOXES):
        size, name = rest.number(at, big=True), rest.read(at + 4, 4)
        size = rest.number(at + 8, 8, big=True) if size == 1 else size or rest.size - at
        if size < 8 or not re.fullmatch(rb"[ -~]{4}", name) or (seen and family_of(rest.after(at))):
            break
        seen.add(name)
        at += size
    unfinished = at > rest.size or not seen & {b"moov", b"meta"}
    end = at if _is_mpeg(rest, at) else _next_header(rest, max(at, 8), "mp4")
    return Part(rest.before(end), "mp4", at > rest.size, options=_EVERY_TAG, unfinished=unfinished)
