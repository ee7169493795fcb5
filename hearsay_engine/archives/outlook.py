"""The attachments of an Outlook message (.msg): a compound file with a stream for each property."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import IO

from olefile import OleFileIO

from hearsay_engine.archives.entries import Budget, Entry
from hearsay_engine.archives.mail import forwarded

# Property tags, from Microsoft's MS-OXPROPS.
_SUBJECT, _SENDER_NAME, _SENDER_ADDRESSES = "0037", "0C1A", ("5D01", "0C1F")
_FILE_NAMES, _FILE_BYTES, _INNER_MESSAGE = ("3707", "3704", "3001"), "37010102", "3701000D"
_SENT, _DELIVERED, _CODE_PAGE = 0x00390040, 0x0E060040, 0x3FFD0003
_PROPERTY, _ATTACHMENT, _FIXED = "__substg1.0_", "__attach_version1.0_", "__properties_version1.0"
_LONGEST_TEXT_BYTES = 2000


def outlook_entries(file: IO[bytes], budget: Budget) -> Iterator[Entry]:
    budget.check_mail(file)
    compound = OleFileIO(file)
    attachments: dict[tuple[str, ...], list[str]] = {}
    for *message, name in compound.listdir(streams=False, storages=True):
        if name.startswith(_ATTACHMENT):
            budget.spend(1)
            attachments.setdefault(tuple(message), []).append(name)

    def entries(message: tuple[str, ...], outer: dict[str, str]) -> Iterator[Entry]:
        properties = _Properties(compound, message)
        about = forwarded(outer, properties.about())
        for name in attachments.get(message, []):
            content = [*message, name, _PROPERTY + _FILE_BYTES]
            if compound.exists(content):
                budget.spend(size=compound.get_size(content))
                file_name = properties.text(*_FILE_NAMES, within=(name,)) or "attachment"
                yield Entry(file_name, partial(compound.openstream, content), about)
            else:
                yield from entries((*message, name, _PROPERTY + _INNER_MESSAGE), about)

    return entries((), {})


class _Properties:
    def __init__(self, compound: OleFileIO, message: tuple[str, ...]) -> None:
        self._compound, self._message = compound, message
        # After a header, 16 bytes each: the tag, flags, and a value of up to 8 bytes.
        table = self._read(_FIXED)[24 if message else 32 :]
        self._fixed = dict(struct.iter_unpack("<I4xQ", table[: len(table) // 16 * 16]))

    def about(self) -> dict[str, str]:
        name, address = self.text(_SENDER_NAME), self.text(*_SENDER_ADDRESSES)
        sender = f"{name} <{address}>" if name and address and name != address else name or address
        about = {"sender": sender, "subject": self.text(_SUBJECT)}
        if ticks := self._fixed.get(_SENT) or self._fixed.get(_DELIVERED):
            with suppress(OverflowError):
                about["date"] = (datetime(1601, 1, 1, tzinfo=UTC) + timedelta(0, ticks // 10**7)).isoformat()
        return {key: value for key, value in about.items() if value}

    def text(self, *tags: str, within: tuple[str, ...] = ()) -> str:
        """The first of `tags` that is there. Each is in UTF-16, or in the message's code page."""
        code_page = f"cp{self._fixed.get(_CODE_PAGE, 0) & 0xFFFF}"
        for tag in tags:
            for kind, encoding in (("001F", "utf-16-le"), ("001E", code_page), ("001E", "cp1252")):
                if data := self._read(*within, _PROPERTY + tag + kind)[:_LONGEST_TEXT_BYTES]:
                    with suppress(LookupError):
                        return data.decode(encoding, "replace").rstrip("\0")
        return ""

    def _read(self, *names: str) -> bytes:
        path = [*self._message, *names]
        return bytes(self._compound.openstream(path).read()) if self._compound.exists(path) else b""
