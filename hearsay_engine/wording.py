"""Times, channels, lists and untrusted text, written the same way everywhere."""

import os
import unicodedata
from collections.abc import Iterable, Sequence

_MOST_DECIMALS = 3
_ESCAPED = {"Cc", "Cs", "Zl", "Zp"}
_BIDI_OVERRIDES = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}
# The names that a report uses, and the words that a sentence does.
HEARD_CONDITIONS = {
    "narrowband": "a telephone's band",
    "reverberant": "reverberation",
    "music": "music",
    "noisy": "noise",
    "suppressed": "noise suppression",
    "echo": "an echo",
    "retimed": "a changed tempo",
    "dropouts": "dropouts",
}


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


def percent(probability: float) -> str:
    """Never '0%' or '100%', which no detector can claim."""
    if not 0.01 <= probability <= 0.99:
        return "under 1%" if probability < 0.5 else "over 99%"
    return f"{probability:.0%}"


def short_of(value: float, bar: float, decimals: int = 1) -> tuple[str, str]:
    """A value and the bar that it did not pass, with as many decimals as show that it did not."""
    while decimals < _MOST_DECIMALS and round(value, decimals) >= round(bar, decimals):
        decimals += 1
    value = min(value, round(bar, decimals) - 10**-decimals)
    return f"{value:z.{decimals}f}", f"{bar:z.{decimals}f}"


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
