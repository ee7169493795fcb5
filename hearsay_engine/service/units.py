"""Fills in the systemd units with this installation's paths."""

import os
import pwd
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from hearsay_engine.errors import ConfigError
from hearsay_engine.settings.config import Config
from hearsay_engine.settings.paths import SHIPPED
from hearsay_engine.settings.rules import Triage

UNIT = "hearsay.service"
SYSTEM_STATE = Path("/var/lib/hearsay")
SYSTEM_RUNTIME = Path("/run/hearsay")
_HOMES = ("/home", "/root", "/run/user")


def render_unit(config: Config, config_file: Path | None, triage: Triage, *, system: bool) -> str:
    """The shipped unit, with its sandbox opened only as far as the settings need."""
    python = Path(sys.executable)
    command = [python, "-P", "-m", "hearsay_tui", "daemon", *config.as_options(config_file)]
    settings = {"ExecStart": " ".join(map(_argument, command))}
    template = (SHIPPED / "systemd" / ("system" if system else "user") / UNIT).read_text()
    actions = triage.actions.values()
    api, calls_out = config.api, config.cluster or any(action.webhook for action in actions)
    if calls_out or (api.enabled and not api.socket):
        settings |= {"RestrictAddressFamilies": "AF_UNIX AF_INET AF_INET6", "PrivateNetwork": "no"}
        if calls_out or not api.host.is_loopback:
            settings["IPAddressDeny"] = ""
        else:
            settings["IPAddressAllow"] = "localhost"
    if system:
        state, copies = config.state_dir, _written(config, triage)
        if api.enabled and api.socket and api.socket.parent == SYSTEM_RUNTIME:
            settings["RuntimeDirectory"] = SYSTEM_RUNTIME.name
        used = [part for part in command if isinstance(part, Path)] + [*copies, SHIPPED, *_tls_files(config)]
        used += [Path(action.command[0]) for action in actions if action.command]
        used += [path.resolve() for path in used if path.is_absolute()]
        make_state = template.partition("ExecStartPre=")[2].partition(str(SYSTEM_STATE))[0]
        settings["ExecStartPre"] = make_state + _argument(state)
        settings["RequiresMountsFor"] = _quoted(state)
        # Without "-", one missing folder stops every command of the unit, even the one that makes it.
        settings["ReadWritePaths"] = " ".join(_quoted(f"-{path}") for path in [state, *copies])
        if any(path.is_relative_to(home) for path in used for home in _HOMES):
            settings["ProtectHome"] = "read-only"
        if any(path.is_relative_to(shared) for path in used for shared in ("/tmp", "/var/tmp")):
            settings["PrivateTmp"] = "no"
        if config.device == "cuda":
            settings["PrivateDevices"] = "no"
    return "".join(
        f"{key}={settings[key]}\n" if (key := line.partition("=")[0]) in settings else line
        for line in template.splitlines(keepends=True)
    )


def _written(config: Config, triage: Triage) -> list[Path]:
    """Besides the state folder, and the runtime folder, which systemd makes."""
    folders = [action.copy_to for action in triage.actions.values() if action.copy_to]
    if (
        config.api.enabled
        and (socket := config.api.socket)
        and socket.parent not in (SYSTEM_RUNTIME, config.state_dir)
    ):
        folders.append(socket.parent)
    return folders


def _tls_files(config: Config) -> list[Path]:
    return [file for file in (config.api.certificate, config.api.key) if file and config.api.enabled]


def _argument(value: object) -> str:
    return _quoted(value).replace("$", "$$")


def _quoted(value: object) -> str:
    text = str(value)
    if not text.isprintable():
        raise ConfigError(f"{text!r} cannot be written into a unit file. Choose a plainer path.")
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"' if set(text) & set(" '\"\\;") else escaped


def obstacles(config: Config, config_file: Path | None, triage: Triage) -> list[str]:
    """What the system service needs to do and, going by owners and modes, could not."""
    read = [
        Path(sys.executable),
        SHIPPED,
        config.weights_dir,
        *config.inboxes,
        config_file,
        *_tls_files(config),
    ]
    written = _written(config, triage)
    state = config.state_dir
    nearest = next(filter(os.path.exists, state.parents))
    made_by_unit = state == SYSTEM_STATE or (not os.path.exists(state) and _reachable(nearest, os.X_OK))
    if not made_by_unit:
        written.append(state)
    return [
        *(f"read {path}" for path in read if path and not _reachable(path, os.R_OK)),
        *(f"write to {path}" for path in written if not _reachable(path, os.W_OK)),
    ]


def _reachable(path: Path, access: int) -> bool:
    uid, groups = _service_ids()

    def allows(part: Path, wanted: int) -> bool:
        status = part.stat()
        shift = 6 if status.st_uid == uid else 3 if status.st_gid in groups else 0
        return bool(status.st_mode >> shift & wanted)

    if not os.path.exists(path):
        return False
    return allows(path, access) and all(allows(parent, os.X_OK) for parent in path.resolve().parents)


def _service_ids() -> tuple[int | None, list[int]]:
    try:
        user = pwd.getpwnam("hearsay")
    except KeyError:
        return None, []
    return user.pw_uid, os.getgrouplist(user.pw_name, user.pw_gid)


def linger() -> bool:
    """Have systemd keep this user's services running from boot, logged in or not. Whether it will."""
    with suppress(OSError):
        command = ["loginctl", "--no-ask-password", "enable-linger", str(os.getuid())]
        return subprocess.run(command, capture_output=True).returncode == 0
    return False
