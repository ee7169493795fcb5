"""`hearsay weights`, `doctor` and `service install`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hearsay_engine.errors import ConfigError
from hearsay_engine.wording import plain
from hearsay_tui.commands import options
from hearsay_tui.commands.options import Exit


class Fetchable(StrEnum):
    ENCODER = "encoder"
    ECAPA = "ecapa"
    SECOND_OPINION = "second_opinion"
    WORDS = "words"


def weights(
    context: typer.Context,
    what: Annotated[Fetchable, typer.Argument(help="Only the encoder is needed.")] = Fetchable.ENCODER,
    origin: Annotated[Path | None, options.folder("--from", "Take it from here, offline.")] = None,
    models: options.ModelsDir = None,
    weights: options.WeightsDir = None,
    config: options.ConfigFile = None,
) -> None:
    """Fetch third-party weights, and verify those already here."""
    from hearsay_engine.models.cards import Models
    from hearsay_engine.models.weights import ECAPA, Weights
    from hearsay_engine.words.installing import install

    settings = options.settings(context)
    store = Weights(settings.weights_dir)
    if what is Fetchable.ENCODER:
        for spec in Models(settings.models_dir).encoders:
            store.encoder(spec, settings.device, origin)
    elif what is Fetchable.WORDS:
        install(settings, origin)
    else:
        store.install(ECAPA if what is Fetchable.ECAPA else settings.second_opinion.model, origin)
    for folder in store.installed():
        print(f"verified {store.verified(folder)}")


def doctor(
    context: typer.Context,
    inbox: options.Inboxes = None,
    state: options.State = None,
    models: options.ModelsDir = None,
    weights: options.WeightsDir = None,
    config: options.ConfigFile = None,
) -> None:
    """Check paths, models and the daemon. Exits 1 when unwell."""
    from hearsay_engine.service.doctor import examine
    from hearsay_engine.settings.config import find_config

    unwell = False
    file = find_config(options.given(context, "config"))
    for check in examine(options.settings(context), file):
        mark = typer.style("ok  ", "green") if check.well else typer.style("FAIL", "red", bold=True)
        typer.echo(f"{mark} {check.subject:<10} {plain(check.finding)}")
        unwell |= not check.well
    raise typer.Exit(Exit.SOME_FAILED if unwell else 0)


def install(
    context: typer.Context,
    system: Annotated[
        bool | None, typer.Option("--system/--user", help="Default: system for root, else user.")
    ] = None,
    to: Annotated[Path | None, options.folder("--to", "Write the unit here instead.")] = None,
    inbox: options.Inboxes = None,
    state: options.State = None,
    models: options.ModelsDir = None,
    weights: options.WeightsDir = None,
    config: options.ConfigFile = None,
) -> None:
    """Write a systemd unit with this installation's paths."""
    import getpass
    import os

    import platformdirs

    from hearsay_engine.service.units import SYSTEM_STATE, UNIT, linger, obstacles, render_unit
    from hearsay_engine.settings import paths
    from hearsay_engine.settings.config import find_config
    from hearsay_engine.workers.jobs import Setup

    system = os.geteuid() == 0 if system is None else system
    settings, file = options.settings(context), find_config(options.given(context, "config"))
    if system and settings.state_dir == paths.default_state_dir():
        settings = settings.model_copy(update={"state_dir": SYSTEM_STATE})
    setup = Setup.load(settings)  # The service has no network, so weights are fetched now.
    folder = to or (Path("/etc/systemd/system") if system else platformdirs.user_config_path("systemd/user"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / UNIT).write_text(render_unit(settings, file, setup.rules.triage, system=system))
    except OSError as error:
        raise ConfigError(f"Cannot write to {folder}: {error.strerror}. Use sudo, or --user.") from error
    systemctl = "systemctl" if system else "systemctl --user"
    print(f"Wrote {folder / UNIT}.")
    lingers = not system and not to and linger()
    if lingers:
        print("Turned on lingering, so that it starts at boot and goes on when you log out.")
    print("Next:")
    if not system and not lingers:
        print(f"  sudo loginctl enable-linger {getpass.getuser()}    # Or it stops when you log out.")
    if system:
        print(f"  systemd-sysusers {paths.SHIPPED / 'systemd' / 'sysusers.conf'}")
    print(f"  {systemctl} daemon-reload\n  {systemctl} enable --now hearsay")
    for need in obstacles(settings, file, setup.rules.triage) if system else []:
        print(f"First let the user hearsay {need}, or the service will not work.")


def token(
    name: Annotated[str, typer.Argument(help="The client's name, and the author of its reviews.")],
) -> None:
    """Make a token for the HTTP API, and print the lines that the config needs for it."""
    import json

    from hearsay_engine.service.tokens import digest_of_token, new_token

    made = new_token()
    typer.echo("Give the client the token below. It is stored nowhere, and cannot be shown again.", err=True)
    typer.echo(made)
    entry = f"{json.dumps(name, ensure_ascii=False)}: {digest_of_token(made)}"
    typer.echo(f"Add this to the config:\napi:\n  enabled: true\n  tokens:\n    {entry}", err=True)
