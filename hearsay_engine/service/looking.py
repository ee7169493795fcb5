"""Reads a file far enough to know which recordings it holds, and what is known about each."""

import os
import stat
from dataclasses import replace

from hearsay_engine.archives import kind_of, list_members, open_regular
from hearsay_engine.audio.formats import deciding_suffix
from hearsay_engine.errors import AudioError
from hearsay_engine.files import digest_of
from hearsay_engine.service.sidecars import fields_beside
from hearsay_engine.settings.config import Config
from hearsay_engine.settings.name_patterns import fields_in
from hearsay_engine.store.records import File, Found, is_missing, signature, size_of, stamp
from hearsay_engine.walk import Ignored


def look(file: File, config: Config) -> list[Found]:
    """Empty for what is plainly no recording. A file that cannot be read just now has no hash."""
    try:
        kind = kind_of(file.path)
        if kind == "other":
            return []
        if problem := config.limits.size_problem(size_of(file.signature)):
            return [replace(whole(file, None), problem=problem)]
        if kind == "recording":
            with open_regular(file.path) as opened:
                return [whole(file, digest_of(opened))]
        members = list_members(file.path, config.unpacking)
    except OSError, AudioError:
        return [whole(file, None)]
    return [
        Found(
            *(member.path, file.name + member.path.removeprefix(file.path), member.sha256),
            *(deciding_suffix(member.path), {"member": member.metadata}, member.problem),
        )
        for member in members
    ]


def whole(file: File, sha256: str | None) -> Found:
    return Found(file.path, file.name, sha256, deciding_suffix(file.path))


def described(file: File, recordings: list[Found], config: Config) -> list[Found]:
    """With the fields from each one's name, and from the file's sidecars."""
    beside = fields_beside(file.path, Ignored(config.watch.ignore)) if recordings and file.signature else {}
    return [
        replace(found, metadata={**found.metadata, "name": named, "sidecar": beside})
        for found in recordings
        for named in [fields_in(found.name, config.metadata.names)]
    ]


def signature_at(path: str) -> str | None:
    """None for anything but a regular file: links are not followed, and pipes not opened."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return signature(status) if stat.S_ISREG(status.st_mode) else None


def has_left(path: str, seen: str | None, arrival: File) -> bool:
    """Whether the file once `seen` at `path` is no longer there, or is `arrival` by another spelling."""
    if (now := signature_at(path)) is None:
        return is_missing(path)
    if stamp(now) != stamp(seen):
        return True
    folders, names = zip(os.path.split(path), os.path.split(arrival.path), strict=True)
    try:
        if names[0].casefold() != names[1].casefold() or not os.path.samefile(*folders):
            return False
        return names[0] == names[1] or names[0] not in os.listdir(folders[0])  # A share may ignore case.
    except OSError:
        return False
