"""Unsigned claims in a file's tags: China's AIGC label, IPTC's source type, and generators' names."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence

from hearsay_engine.report import Declaration

# The IPTC source types, which C2PA uses too, for media that a program made in whole or in part.
GENERATED = re.compile(
    r"(?i)digitalsourcetype/((compositeWith)?(trained)?AlgorithmicMedia|compositeSynthetic)"
)
_LONGEST_NAME = 80
_AIGC = re.compile(r"(?i)aigc\W{0,8}[{=:]|ContentProducer\W{0,4}:")
_AIGC_GENERATED = {"1", "2", "3"}  # Is, may be, and is suspected to be generated.
_REMOTE = re.compile(r"dcterms:provenance\W{1,3}https?://([^/\s\"'<]*)")
_TOOL_TAG = re.compile(r"encoder|encoded.?by|software|tool|generat|originator|application|tsse|isft")
# A title is left out: a recording about a generator is not by it.
_CREDIT_TAG = re.compile(r"comment|description|artist|publisher|copyright|composer|source|producer")
_MADE_WITH = r"(made|generated|created|synthesi[sz]ed|voiced) (with|by|using|in) "


def labels(tags: Iterable[tuple[str, str]], generators: Sequence[str]) -> Iterator[Declaration]:
    names = {generator.casefold(): generator for generator in generators}
    named = rf"(?<!\w)(?P<name>{'|'.join(map(re.escape, names)) or '(?!)'})(?![a-z])"
    for key, raw in sorted(tags):
        value = html.unescape(raw)  # XMP escapes its quotes.
        if key == "aigc" or _AIGC.search(value):
            label = _field("Label", value)
            if label or _field("ContentProducer", value):
                declares = not label or label in _AIGC_GENERATED
                yield Declaration("aigc", _field("ContentProducer", value), declares, "unsigned")
        if remote := _REMOTE.search(value):
            yield Declaration("c2pa", producer_name(remote[1]), False, "remote")
        if GENERATED.search(value):
            yield Declaration("tag", "", True, "unsigned")
        text = value.casefold().strip()
        if _TOOL_TAG.search(key):
            found = re.search(named, text)
        elif _CREDIT_TAG.search(key):
            found = re.fullmatch(named, text) or re.search(_MADE_WITH + named, text)
        else:
            continue
        if found:
            yield Declaration("tag", names[found["name"]], True, "unsigned")


def producer_name(text: str) -> str:
    return " ".join(text.split())[:_LONGEST_NAME]


def _field(name: str, text: str) -> str:
    """Not parsed as JSON: vendors nest it, quote it twice, prefix it and cut it off."""
    found = re.search(rf"""(?i)(?<![\w:]){name}[\\"']{{0,4}}\s?:\s?[\\"']{{0,4}}([^\\"',}}]*)""", text)
    return producer_name(found[1]) if found else ""
