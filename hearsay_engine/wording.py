"""Times, channels, lists and untrusted text, written the same way everywhere."""

import os
import unicodedata
from collections.abc import Iterable, Sequence

_ESCAPED = {"Cc", "Cs", "Zl", "Zp"}
_BIDI_OVERRIDES = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def clock(seconds: float, decimals: int = 0) -> str:
    """0:07, 12:03.5 or 1:02:03."""
    minutes, rest = divmod(round(seconds, decimals), 60)
    hours, minutes = divmod(int(minutes), 60)
    tail = f"{rest:0{3 + decimals if decimals else 2}.{decimals}f}"
    return f"{hours}:{minutes:02}:{tail}" if hours else f"{minutes}:{tail}"


def channel_name(channel: int, channels: int) -> str:
    return f"the {('left', 'right')[channel]} channel" if channels == 2 else f"channel {channel}"


def on_channel(names: Sequence[str], channel: int) -> str:
    """' on the left channel', or '' where the channel needs no name."""
    return f" on {names[channel]}" if channel < len(names) and names[channel] else ""


def listed(items: Iterable[str], most: int | None = None) -> str:
    """'a, b and c', or 'a, b and 4 more'."""
    words = list(items)
    if most and len(words) > most:
        words = [*words[:most], f"{len(words) - most} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def plain(text: str | os.PathLike[str]) -> str:
    """One printable line: control codes, direction overrides and stray bytes become escapes."""
    text = os.fspath(text)
    return text if text.isprintable() else "".join(map(_visible, from_system(text)))


def from_system(text: str) -> str:
    """A path or an argument, read as UTF-8 where the locale is C and has left its bytes undecoded."""
    try:
        return text.encode(errors="surrogateescape").decode(errors="surrogateescape")
    except UnicodeEncodeError:  # Half of a pair, which JSON can spell and no system gives.
        return text


def _visible(character: str) -> str:
    if "\udc80" <= character <= "\udcff":  # A byte of a file name that is not UTF-8.
        return f"\\x{ord(character) - 0xDC00:02x}"
    if unicodedata.category(character) in _ESCAPED or unicodedata.bidirectional(character) in _BIDI_OVERRIDES:
        return character.encode("unicode_escape").decode()
    return character
