"""Patterns that read fields, such as the caller, from a file's name."""

import re
from collections.abc import Iterable
from functools import cache

_GAP = re.compile(r"(\{\w+\}|\*)")


def check_patterns(patterns: list[str]) -> list[str]:
    for pattern in patterns:
        try:
            fields = _compiled(pattern).groupindex
        except re.error as error:
            raise ValueError(f"{pattern!r} cannot be read: {error.msg}.") from None
        if not fields:
            raise ValueError(f"{pattern!r} names no field. Write one as {{caller}}, or (?P<caller>...).")
    return patterns


def fields_in(name: str, patterns: Iterable[str]) -> dict[str, str]:
    """From the first pattern that fits. `name` runs from the inbox down."""
    for pattern in patterns:
        if found := _compiled(pattern).search(name):
            return {field: value for field, value in found.groupdict().items() if value}
    return {}


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    if "(?P<" in pattern:
        return re.compile(pattern)
    start, *rest = _GAP.split(pattern)
    pieces = [
        ("[^/]*?" if gap == "*" else f"(?P<{gap[1:-1]}>[^/]+?)") + re.escape(text)
        for gap, text in zip(rest[::2], rest[1::2], strict=True)
    ]
    # Each gap ends at the first place that it can, for good, so that no name can make matching slow.
    middle = "".join(f"(?>{piece})" for piece in pieces[:-1])
    return re.compile(rf"(?:\A|/){re.escape(start)}{middle}{''.join(pieces[-1:])}\Z", re.IGNORECASE)
