"""Formats that only their name identifies, and what to tell someone whose file cannot be read."""

import re
import struct

from hearsay_engine.archives.kinds import suffix
from hearsay_engine.audio.extent import Extent
from hearsay_engine.audio.parts import Part, family_of

_SLN_HZ = {"": 8000, "44": 44_100} | {str(khz): khz * 1000 for khz in (8, 12, 16, 24, 32, 48, 96, 192)}
# The demuxer and the sample rate of each of the exchanges' endings.
_HEADERLESS: dict[str, tuple[str, int | None]] = {
    **dict.fromkeys((".ulaw", ".mulaw", ".ul", ".ulw", ".pcmu"), ("mulaw", 8000)),
    **dict.fromkeys((".alaw", ".al", ".alw", ".pcma"), ("alaw", 8000)),
    **{f".{stem}{khz}": ("s16le", hz) for stem in ("sln", "slin") for khz, hz in _SLN_HZ.items()},
    **{f".{name}": (name, None) for name in ("g722", "g729", "gsm")},
}
# FFmpeg decodes Dialogic's ADPCM, but only from inside a WAV.
_VOX_HEADER = struct.pack(
    "<4si8sIHHIIHH4si", b"RIFF", -1, b"WAVEfmt ", 16, 0x10, 1, 8000, 4000, 1, 4, b"data", -1
)
# FFmpeg knows these game formats by so few bytes that plain samples pass for them.
MISTAKEN = {"ea_cdata", "adp"}
NO_HEADER = (
    "The file has no header to say how its sound is stored. Rename it to end in its format: "
    ".ulaw, .alaw, .sln (16 bit at 8 kHz), .sln16 (at 16 kHz), .g722, .g729, .gsm or .vox."
)
_UNPACK = "Unpack it, and add the recordings."
_EXPORT = "Export it as WAV from the program that plays it."
_UNREADABLE = {
    rb"7z\xbc\xaf": f"a 7-Zip archive. {_UNPACK}",
    rb"Rar!\x1a": f"a RAR archive. {_UNPACK}",
    rb"\x78\x9f\x3e\x22": "Outlook's winmail.dat. Save the attachments from Outlook, and add those.",
    rb"!BDN": "an Outlook mailbox. Save the messages as .msg or .eml, and add those.",
    rb"\x03(ds2|enc)": f"a DSS Pro dictation. {_EXPORT}",
    rb"MS_VOICE": f"a Sony voice recorder's own format. {_EXPORT}",
    rb"MThd": "MIDI, which holds notes and no recorded sound.",
    rb"#EXTM3U|ffconcat |\[playlist\]": "a playlist, and what it names is never opened. Add the recordings.",
    rb"\xd4\xc3\xb2\xa1|\xa1\xb2\xc3\xd4|\n\r\r\n": "a packet capture. Export its calls with Wireshark.",
    rb"(?i)\s*<(!doctype html|html)": "a web page, perhaps from a download that failed. Fetch it again.",
    rb"-----BEGIN PGP MESSAGE|age-encryption|Salted__": "encrypted. Decrypt it first.",
}
_UNREADABLE_ENDINGS = {".nmf": "NICE's", ".arf": "Webex's", ".wrf": "Webex's", ".zoom": "Zoom's"}


def deciding_suffix(name: str) -> str:
    """The extension, where it can decide how the same bytes are read; else nothing."""
    return ending if (ending := suffix(name)) == ".vox" or ending in _HEADERLESS else ""


def headerless(name: str, whole: Extent) -> Part | None:
    """The name decides only where the content has no header."""
    if not (ending := deciding_suffix(name)) or family_of(whole):
        return None
    if ending == ".vox":
        return Part(whole, demuxer="wav", prefix=_VOX_HEADER)
    demuxer, rate_hz = _HEADERLESS[ending]
    return Part(whole, demuxer=demuxer, options={"sample_rate": str(rate_hz)} if rate_hz else {})


def why_unreadable(name: str, part: Part) -> str | None:
    head, ending = part.extent.read(0, 64), suffix(name)
    if part.unfinished:
        return (
            "This is an unfinished recording: the recorder or the copy stopped before the MP4 index was "
            "written. Copy it again, or rebuild it with a tool such as untrunc."
        )
    if what := next((text for pattern, text in _UNREADABLE.items() if re.match(pattern, head)), None):
        return f"The file is {what}"
    if ending in _UNREADABLE_ENDINGS:
        return f"The file is in {_UNREADABLE_ENDINGS[ending]} own format. {_EXPORT}"
    if ending.startswith((".g7", ".ilbc", ".siren")) and ending not in _HEADERLESS:
        return f"Headerless {ending} cannot be read. Convert it to WAV on the exchange."
    return NO_HEADER if ending in (".raw", ".pcm") else None
