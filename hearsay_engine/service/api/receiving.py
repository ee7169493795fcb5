"""Takes a request's body, within limits of size, time and room."""

import asyncio
import shutil
from typing import IO

from fastapi import HTTPException, Request
from starlette.types import Message, Receive

from hearsay_engine.service.doctor import LEAST_FREE
from hearsay_engine.settings.config import Config

RETRY = {"Retry-After": "2"}
_SILENT_S = 60


def patiently(receive: Receive, most_bytes: int | None) -> Receive:
    """A client that stops in mid-body must not hold its place for ever."""
    size, more = 0, True

    async def receiving() -> Message:
        nonlocal size, more
        try:
            message = await asyncio.wait_for(receive(), _SILENT_S if more else None)
        except TimeoutError:
            raise HTTPException(408, f"No more of the body came for {_SILENT_S} s.") from None
        size, more = size + len(message.get("body", b"")), message.get("more_body", False)
        if most_bytes and size > most_bytes:
            raise HTTPException(413, f"The body is over {most_bytes:,} bytes.")
        return message

    return receiving


async def spool(request: Request, file: IO[bytes], config: Config) -> None:
    def check(size: int) -> None:
        if problem := config.limits.size_problem(size):
            raise HTTPException(413, problem)
        # It is copied once more before the spool goes.
        if shutil.disk_usage(config.state_dir).free < LEAST_FREE + 2 * size - file.tell():
            raise HTTPException(507, "The disk that holds the store has no room for this.")

    def write(chunk: bytes) -> None:
        check(file.tell() + len(chunk))
        file.write(chunk)

    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise HTTPException(
            415, "Send the file itself as the body, as `curl --data-binary` does, not a form."
        )
    check(int(request.headers.get("content-length", 0)))
    async for chunk in request.stream():
        await asyncio.to_thread(write, chunk)
    if not file.tell():
        raise HTTPException(422, "The body is empty. Send the recording's bytes in it.")
