"""Everything that a file declares, and how to say it."""

from collections.abc import Sequence
from dataclasses import replace

from hearsay_engine.audio.source import Source
from hearsay_engine.provenance.credentials import Credentials
from hearsay_engine.provenance.labels import labels
from hearsay_engine.report import Declaration

_MOST = 10  # Declarations kept, and parts of a joined file whose credentials are checked.
_LONGEST_CHUNK = 2**16
_LABEL_CHUNKS = {"AIGC", "aigc", "_PMX", "XMP "}  # Of a WAV. FFmpeg skips these.
_TRUST = {
    "valid": "intact, from a signer on the trust list",
    "untrusted": "intact, but the signer's certificate is not trusted",
    "altered": "the file was altered after it was signed",
    "unchecked": "it cannot be checked",
    "remote": "never fetched",
}


def declarations(source: Source, credentials: Credentials, generators: Sequence[str]) -> list[Declaration]:
    """Those that declare synthesis come first."""
    tags = source.tags | {
        (name.lower(), chunk.read(0, _LONGEST_CHUNK).decode(errors="replace"))
        for part in source.parts
        for name, chunk in part.chunks
        if name in _LABEL_CHUNKS
    }
    # Each part is checked with what follows it, so that sound added after the signing counts as a change.
    end = source.size
    signed = [replace(part.extent, size=end - part.extent.start) for part in source.parts[:_MOST]]
    found = [*filter(None, map(credentials.read, signed)), *labels(tags, generators)]
    return sorted(dict.fromkeys(found), key=lambda declared: not declared.declares_synthetic)[:_MOST]


def described(declared: Declaration) -> str:
    """'an AIGC label from "Acme"', for the middle of a sentence."""
    if declared.kind == "c2pa":
        link = "kept at" if declared.trust == "remote" else "signed by"
        by = declared.producer and f' {link} "{declared.producer}"'
        return f"a C2PA manifest{by} ({_TRUST[declared.trust]})"
    if declared.kind == "watermark":
        return f"a watermark of {declared.producer}'s"
    if declared.kind == "aigc":
        return "an unsigned AIGC label" + (declared.producer and f' from "{declared.producer}"')
    return "an unsigned tag" + (declared.producer and f" that names {declared.producer}")
