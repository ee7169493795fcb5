"""Fills in the systemd units with this installation's paths."""

import pwd
import stat
import sys
from pathlib import Path

from hearsay_engine.errors import ConfigError
from hearsay_engine.settings.config import Config
from hearsay_engine.settings.paths import SHIPPED
from hearsay_engine.settings.rules import Triage

UNIT = "hearsay.service"
SYSTEM_STATE = Path("/var/lib/hearsay")
_HOMES = ("/home", "/root", "/run/user")


def render_unit(config: Config, config_file: Path | None, triage: Triage, *, system: bool) -> str:
    """The shipped unit, with its sandbox opened only as far as the settings need."""
    python = Path(sys.executable)
    command = [python, "-P", "-m", "hearsay_tui", "daemon", *config.as_options(config_file)]
    settings = {"ExecStart": " ".join(_quoted(part).replace("$", "$$") for part in command)}
    actions = triage.actions.values()
    if config.cluster or any(action.webhook for action in actions):
        settings["RestrictAddressFamilies"] = "AF_UNIX AF_INET AF_INET6"
        settings |= {"PrivateNetwork": "no", "IPAddressDeny": ""}
    if system:
        written = [config.state_dir, *(action.copy_to for action in actions if action.copy_to)]
        used = [part for part in command if isinstance(part, Path)] + [*written, python.resolve(), SHIPPED]
        settings["ReadWritePaths"] = " ".join(map(_quoted, written))
        if any(path.is_relative_to(home) for path in used for home in _HOMES):
            settings["ProtectHome"] = "read-only"
        if any(path.is_relative_to(shared) for path in used for shared in ("/tmp", "/var/tmp")):
            settings["PrivateTmp"] = "no"
        if config.device == "cuda":
            settings["PrivateDevices"] = "no"
    template = SHIPPED / "systemd" / ("system" if system else "user") / UNIT
    return "".join(
        f"{key}={settings[key]}\n" if (key := line.partition("=")[0]) in settings else line
        for line in template.read_text().splitlines(keepends=True)
    )


def _quoted(value: object) -> str:
    text = str(value)
    if not text.isprintable():
        raise ConfigError(f"{text!r} cannot be written into a unit file. Choose a plainer path.")
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"' if set(text) & set(" '\"\\;") else escaped


def closed_to_service(config: Config, config_file: Path | None) -> list[Path]:
    """What the system service needs and, going by owners and modes, could not reach."""

    def closed(path: Path) -> bool:
        status = path.stat()
        wanted = stat.S_IXOTH if path.is_dir() else stat.S_IROTH
        ours = {status.st_uid, status.st_gid} & _service_ids()
        return not ours and not status.st_mode & wanted

    needed = [Path(sys.executable), SHIPPED, config.weights_dir, *config.inboxes, config_file]
    return [
        path
        for path in needed
        if path and (not path.exists() or any(map(closed, [path.resolve(), *path.resolve().parents])))
    ]


def _service_ids() -> set[int]:
    try:
        user = pwd.getpwnam("hearsay")
    except KeyError:
        return set()
    return {user.pw_uid, user.pw_gid}
