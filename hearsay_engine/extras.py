"""The optional parts of the install, and the command that adds one to this installation."""

import json
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module, util
from pathlib import Path
from typing import Literal

from hearsay_engine.errors import NotInstalledError

Extra = Literal["train", "backbones", "ecapa", "classifier", "cluster", "perth", "plot", "words"]


@contextmanager
def needing(extra: Extra, purpose: str) -> Iterator[None]:
    """Goes round the imports of an extra's packages: `with needing("train", "Training"): import torch`."""
    try:
        yield
    except (ImportError, OSError) as error:  # OSError: a compiled library does not match torch.
        raise NotInstalledError(
            f"{purpose} needs Hearsay's `{extra}` extra ({error}). Run: {install_command(extra)}"
        ) from error


def import_torchaudio() -> None:
    """Import it without its compiled part, if that does not suit this torch. No extra uses that part.

    PyPI's torchaudio needs the CUDA libraries of PyPI's torch, so it fails beside a CPU-only one.
    """
    try:
        import_module("torchaudio")
    except OSError, RuntimeError:
        loader = sys.modules.get("torchaudio._extension.utils")
        if loader is None:
            raise
        vars(loader)["_load_lib"] = lambda name: False  # Its answer when it was built with no such part.
        import_module("torchaudio")


def install_command(extra: Extra) -> str:
    python = sys.executable
    pip = (
        [python, "-m", "pip", "install"] if util.find_spec("pip") else ["uv", "pip", "install", "-p", python]
    )
    return shlex.join([*pip, *_requirement(extra)])


def _requirement(extra: Extra) -> list[str]:
    """By where Hearsay came from. It is not on PyPI, where its bare name could be a stranger's."""
    from importlib import metadata  # It is slow to import, and every command loads this file.

    checkout = Path(__file__).parents[1]
    if (checkout / "pyproject.toml").exists():
        return ["--editable", f"{checkout}[{extra}]"]
    origin = json.loads(metadata.distribution("hearsay").read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return [f"hearsay[{extra}] @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"]
    return [f"hearsay[{extra}] @ {origin['url']}" if origin else f"PATH_TO_HEARSAY[{extra}]"]
