"""The three kinds of action. Each raises `ServiceError` with a cause that holds no secret."""

import asyncio
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from hearsay_engine.archives import open_recording
from hearsay_engine.errors import AudioError, ServiceError
from hearsay_engine.files import replacing, sha256_of
from hearsay_engine.settings.rules import Action
from hearsay_engine.store.database import PRIVATE
from hearsay_engine.store.packing import Document
from hearsay_engine.wording import plain

_PLACEHOLDER = re.compile(r"\{(path|verdict|score|sha256)\}|\{metadata\.([^{}]+)\}")
_SAID_BYTES = 200


@dataclass(frozen=True)
class Errand:
    report: Document  # As the store gives it.
    audio: str  # Where the recording can be read.
    key: str  # The same at every try.


def perform(action: Action, errand: Errand, timeout_s: float) -> None:
    try:
        if action.copy_to:
            _copy(errand, action.copy_to)
        elif action.command:
            _run(action.command, errand.report, timeout_s)
        elif action.webhook:
            asyncio.run(_post(action.webhook, errand, timeout_s))
    except (OSError, ValueError, AudioError) as error:
        raise ServiceError(str(error)) from error


def _copy(errand: Errand, folder: Path) -> None:
    """The hash in the name keeps apart different recordings that share a name."""
    sha256 = errand.report["sha256"]
    name = os.fsdecode(os.fsencode(os.path.basename(errand.report["path"]))[-200:])
    with (
        open_recording(errand.audio) as source,
        replacing(folder / f"{(sha256 or 'unread')[:12]}-{name}") as draft,
    ):
        draft.touch(PRIVATE)
        with draft.open("wb") as target:
            source.seek(0)
            shutil.copyfileobj(source, target)
        if sha256 not in (None, sha256_of(draft)):
            raise ServiceError("The file has changed since it was scored.")


def _run(command: list[str], report: Document, timeout_s: float) -> None:
    def filled(found: re.Match[str]) -> str:
        return str(report[found[1]]) if found[1] else plain(report["metadata"].get(found[2], ""))

    arguments = [_PLACEHOLDER.sub(filled, part) for part in command]  # One pass: "{score}" may be a name.
    # Files and not pipes, which a child left running would hold open long after the command is done.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as said:
        given.write(json.dumps(report).encode())
        given.seek(0)
        process = subprocess.Popen(
            arguments, stdin=given, stdout=subprocess.DEVNULL, stderr=said, process_group=0
        )
        try:
            code = process.wait(timeout_s)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            raise ServiceError(
                f"{command[0]} was stopped after {timeout_s:g} s (action_timeout_s)."
            ) from None
        if code:
            said.seek(max(0, said.seek(0, os.SEEK_END) - _SAID_BYTES))
            words = said.read(_SAID_BYTES).decode(errors="replace").strip()
            raise ServiceError(f"{command[0]} exited with code {code}. {words}".strip())


async def _post(address: str, errand: Errand, timeout_s: float) -> None:
    """Asynchronous only for its deadline: a socket's timeout starts again with every byte."""
    import httpx2

    headers = {"Content-Type": "application/json", "Idempotency-Key": errand.key}
    try:
        async with (
            asyncio.timeout(timeout_s),
            httpx2.AsyncClient(timeout=None) as client,  # It sends a user and password as Basic.
            client.stream("POST", address, content=json.dumps(errand.report), headers=headers) as answer,
        ):
            if not answer.is_success:  # A redirected POST is resent with no body, so it is no delivery.
                raise ServiceError(f"The webhook answered {answer.status_code} {answer.reason_phrase}.")
    except TimeoutError:
        raise ServiceError(
            f"The webhook had not answered after {timeout_s:g} s (action_timeout_s)."
        ) from None
    except httpx2.InvalidURL:  # Its message quotes the part at fault, which may be the password.
        raise ServiceError("The webhook's address is not valid. In a password, write # as %23.") from None
    except httpx2.HTTPError as error:
        raise ServiceError(f"The webhook cannot be reached: {error or type(error).__name__}.") from None
