"""The attachments of internet mail: one message (.eml), or several in an mbox."""

import codecs
import io
import mimetypes
import re
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_bytes, policy
from email.message import Message
from email.utils import parsedate_to_datetime
from functools import partial
from typing import IO, cast

from hearsay_engine.archives.entries import Budget, Entry

_LONGEST_HEADER = 1000
_NEXT_MESSAGE = re.compile(rb"\n(?=From \S+ .*\d\d:\d\d.*\n[\w-]+:)")


def mail_entries(file: IO[bytes], budget: Budget) -> Iterator[Entry]:
    def counted_part() -> Message:
        budget.spend(1)
        return Message()

    budget.check_mail(file)
    text = file.read().removeprefix(codecs.BOM_UTF8).lstrip()
    for one in _NEXT_MESSAGE.split(text) if text.startswith(b"From ") else [text]:
        # The lenient parser: a malformed header must not cost the attachments.
        message = message_from_bytes(one, counted_part)
        yield from _attachments(message, _about(message), budget)


def forwarded(outer: dict[str, str], inner: dict[str, str]) -> dict[str, str]:
    """The metadata of a mail that is attached to another."""
    if inner and (by := outer.get("forwarded_by") or outer.get("sender")):
        return inner | {"forwarded_by": by}
    return inner or outer


def _attachments(part: Message, about: dict[str, str], budget: Budget) -> Iterator[Entry]:
    encoded = str(part.get("content-transfer-encoding", "")).strip().lower() == "base64"
    if part.get_content_maintype() == "message" and part.is_multipart():
        for inner in cast(list[Message], part.get_payload()):
            if encoded:  # Against the standard, and common. The parser took the base64 for a body.
                inner["content-transfer-encoding"] = "base64"
                yield Entry(_name(part) or "forwarded.eml", partial(_content, inner), about)
            else:
                yield from _attachments(inner, forwarded(about, _about(inner)), budget)
    elif part.is_multipart():
        for inner in cast(list[Message], part.get_payload()):
            yield from _attachments(inner, about, budget)
    elif (name := _name(part)) or part.get_content_maintype() not in ("text", "image"):
        budget.spend(size=len(part.get_payload()))
        name = name or f"attachment{mimetypes.guess_extension(part.get_content_type()) or ''}"
        yield Entry(name, partial(_content, part), about)


def _content(part: Message) -> IO[bytes]:
    return io.BytesIO(cast(bytes, part.get_payload(decode=True)))


def _name(part: Message) -> str:
    headers = Message(policy.default)
    for key, value in part.raw_items():
        if key.lower() in ("content-type", "content-disposition"):
            headers.set_raw(key, value[: 4 * _LONGEST_HEADER])
    with suppress(Exception):  # The strict header parser raises all sorts on malformed ones.
        return headers.get_filename("")
    return ""


def _about(message: Message) -> dict[str, str]:
    raw = {key.lower(): value[:_LONGEST_HEADER] for key, value in message.raw_items()}
    about = {
        label: str(policy.default.header_fetch_parse("subject", raw[key])).strip()
        for label, key in (("sender", "from"), ("subject", "subject"), ("date", "date"))
        if key in raw
    }
    with suppress(KeyError, ValueError, OverflowError):
        about["date"] = parsedate_to_datetime(about["date"]).isoformat()
    return about
