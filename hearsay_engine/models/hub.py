"""Hugging Face, which is the only place that Hearsay downloads from, and the revisions that it trusts."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hearsay_engine.errors import ModelError
from hearsay_engine.files import sha256_of
from hearsay_engine.settings.paths import SHIPPED

TRANSFORMERS_FILES = ["config.json", "preprocessor_config.json", "model*.safetensors*"]
OLDER_FORMAT = "pytorch_model.bin"  # transformers reads it as tensors only, running no code.
_TIMEOUT_S, _LONGEST_WAIT_S = 120, 86_400


def pinned(name: str) -> dict[str, Any]:
    """The `revision` of a model, and the hashes of its files (`sha256`) or its `layers`, if it is listed."""
    listing: dict[str, dict[str, Any]] = json.loads((SHIPPED / "weights" / "manifest.json").read_bytes())
    return listing.get(name, {})


def check(folder: Path, hashes: dict[str, str]) -> None:
    for name, expected in hashes.items():
        if not (folder / name).is_file():
            raise ModelError(f"{folder / name} is missing.")
        if sha256_of(folder / name) != expected:
            raise ModelError(f"{folder / name} does not have the expected SHA-256.")


def download(name: str, patterns: Sequence[str]) -> Path:
    """A folder in Hugging Face's cache that holds the files that match."""
    from huggingface_hub import constants, snapshot_download

    # A longer wait, which is how people ask for none, overflows a timer in its HTTP library.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT_S)
    with _reaching(name):
        revision = pinned(name).get("revision")
        return Path(snapshot_download(name, revision=revision, allow_patterns=list(patterns)))


def download_model(name: str) -> Path:
    """All that transformers needs to load it."""
    folder = download(name, TRANSFORMERS_FILES)
    return folder if any(folder.glob("*.safetensors")) else download(name, [OLDER_FORMAT])


def read_range(name: str, revision: str, file: str, start: int, end: int) -> bytes:
    from huggingface_hub import get_session, hf_hub_url
    from huggingface_hub.utils._headers import build_hf_headers

    url = hf_hub_url(name, file, revision=revision)
    headers = build_hf_headers() | {"Range": f"bytes={start}-{end - 1}"}
    with (
        _reaching(name),
        get_session().stream("GET", url, headers=headers, follow_redirects=True, timeout=_TIMEOUT_S) as reply,
    ):
        if reply.raise_for_status().status_code != 206:
            raise ValueError("the server does not send parts of files")
        return bytes(reply.read())


@contextmanager
def _reaching(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub's errors come from several libraries.
        cause = (str(error).splitlines() or [type(error).__name__])[0]
        raise ModelError(
            f"Cannot download {name} ({cause}). Try again, and it carries on. With no network, copy its "
            "files from another machine and give `hearsay weights` their folder with --from."
        ) from error
