"""Tells recordings, archives and everything else apart, from a file's name and first bytes."""

import codecs
import os
import re
from typing import Literal

Kind = Literal["recording", "archive", "other"]
Packing = Literal["zip", "tar", "gzip", "bzip2", "xz", "zstd", "mail", "outlook"]

HEAD_BYTES = 16_384

_RECORDINGS = re.compile(
    r"\.(wave?|wav49|w64|rf64|bwf|flac|aif[fc]?|caf|au|snd|mp[234a]|m4[abprv]|aac|ac3|og[agvx]|opus|spx|amr|awb"
    r"|3g[ap2]p?|wm[av]|asf|mov|mk[av]|web[am]|avi|m?ts|mpe?g|flv|dss|ds2|silk|slk|aud|raw|pcm|vox|gsm|ilbc"
    r"|(mu|[ua])law|[ua]l|ulw|alw|pcm[ua]|slin\d*|sln\d*|g7\d\d[\w-]*)"
)
_TEXTS = re.compile(r"\.(txt|csv|tsv|json|xml|ya?ml|ini|log|md|html?|srt|vtt|vcf|ics|m3u8?|cue|md5|sha\d+)")
_DOCUMENTS = re.compile(r"\.(doc[xm]?|xls[xm]?|od[ts]|pages|numbers|epub)")
_ZIP, _COMPOUND = b"PK\x03\x04", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_SIGNATURES: dict[Packing, re.Pattern[bytes]] = {
    "zip": re.compile(rb"PK(\x03\x04|\x05\x06\0\0)"),
    "gzip": re.compile(rb"\x1f\x8b\x08[\0-\x1f]"),
    "bzip2": re.compile(rb"BZh[1-9]1AY&SY"),
    "xz": re.compile(rb"\xfd7zXZ\0"),
    "zstd": re.compile(rb"\x28\xb5\x2f\xfd"),
    "tar": re.compile(rb".{257}ustar[\0 ]", re.DOTALL),
    "outlook": re.compile(re.escape(_COMPOUND)),
}
_SILENT = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|BM....\0\0\0\0|....ftyp(hei[cx]|mif1|avif)"
    rb"|%PDF-|SQLite format 3|bplist0|\0\x05\x16\x07"
    rb"|\x30[\x80\x82].{0,2}\x06\x09\x2a\x86\x48\x86\xf7\r\x01\x07\x02",  # A mail's S/MIME signature.
    re.DOTALL,
)
_FIRST_HEADER = re.compile(rb"(\xef\xbb\xbf)?\s*(From .*\n)?[A-Za-z][\w-]*:")
_MAIL_HEADER = re.compile(rb"(?im)^(mime-version: *1|content-type: *(multipart|audio|message)/|received: )")
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x19\x1c-\x1f]")


def kind_of(path: str | os.PathLike[str]) -> Kind:
    """Whatever is in doubt is a `recording`: the decoder then says what is wrong with it."""
    if not os.path.isfile(path):  # Opening a pipe could block for ever.
        os.stat(path)
        return "recording"
    with open(path, "rb") as file:
        return kind(os.fspath(path), file.read(HEAD_BYTES))


def kind(name: str, head: bytes) -> Kind:
    if packing(name, head):
        return "archive"
    if named_as_recording(name):
        return "recording"
    silent = _SILENT.match(head) or head.startswith((_ZIP, _COMPOUND)) or _is_text(suffix(name), head)
    return "other" if silent else "recording"


def packing(name: str, head: bytes) -> Packing | None:
    ending = suffix(name)
    if _DOCUMENTS.fullmatch(ending):
        return None
    for found, signature in _SIGNATURES.items():
        if signature.match(head):
            return found
    if _FIRST_HEADER.match(head) and (ending in (".eml", ".mbox") or _MAIL_HEADER.search(head)):
        return "mail"
    return None


def named_as_recording(name: str) -> bool:
    return bool(_RECORDINGS.fullmatch(suffix(name)))


def suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def _is_text(ending: str, head: bytes) -> bool:
    if _TEXTS.fullmatch(ending):
        # UTF-16 starts like an MPEG frame of layer 1, but no recorder writes those.
        return head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or not _CONTROL.search(head)
    # Under any other name it takes more, since quiet G.711 has no control bytes either.
    return b"\n" in head and not _CONTROL.search(head) and "\ufffd" not in head.decode(errors="replace")[:-1]
