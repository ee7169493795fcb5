import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.daemons import Site, until
from tests.sounds import REAL_FILE, distinct

needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")


def installed(site, kind):
    site.run("service", "install", kind, "--to", site.root / "units")
    return site.root / "units" / "hearsay.service"


def exposure(unit):
    command = ["systemd-analyze", "security", "--offline=true", unit]
    return float(
        re.search(r"exposure level for \S+ ([\d.]+)", subprocess.check_output(command, text=True))[1]
    )


@needs_systemd
@pytest.mark.parametrize("kind", ["--system", "--user"])
def test_installed_units_verify(site, kind):
    site.configure(inboxes=["in box 100%$x"])
    done = subprocess.run(
        ["systemd-analyze", "verify", installed(site, kind)], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert f'--inbox "{site.root}/in box 100%%$$x"' in installed(site, kind).read_text()


@needs_systemd
def test_the_sandbox_opens_only_for_what_the_rules_need(site):
    assert "PrivateNetwork=yes" in installed(site, "--system").read_text()
    assert exposure(installed(site, "--system")) <= 3
    post, keep = {"webhook": "http://127.0.0.1/"}, {"copy_to": "/srv/flagged"}
    site.triage(actions={"post": {"verdicts": ["real"], **post}, "keep": {"verdicts": ["real"], **keep}})
    text = installed(site, "--system").read_text()
    assert "PrivateNetwork=no" in text
    assert f"ReadWritePaths=-{site.state} -/srv/flagged" in text
    assert exposure(installed(site, "--system")) <= 3


def setting(unit, key):
    return re.search(f"^{key}=(.*)", unit.read_text(), re.MULTILINE)[1]


def stand_in(site, program, script):
    """An environment in which `program` runs `script`."""
    (site.root / program).write_text(f"#!/bin/sh\n{script}\n")
    (site.root / program).chmod(0o755)
    return os.environ | {"PATH": f"{site.root}:{os.environ['PATH']}", "XDG_CONFIG_HOME": str(site.root)}


def test_the_unit_makes_a_missing_state_folder_and_leaves_one_that_exists(site):
    state = site.root / "far away" / "$tate"
    site.configure(state_dir=str(state))
    unit = installed(site, "--system")
    assert setting(unit, "TimeoutStartSec") == "infinity"
    assert setting(unit, "ReadWritePaths") == f'"-{state}"'
    outside_the_sandbox, command = setting(unit, "ExecStartPre").split("+", 1)
    assert outside_the_sandbox == ""
    command = shlex.split(command.replace("$$", "$").replace("-o hearsay -g hearsay", ""))
    subprocess.run(command, check=True)
    assert state.stat().st_mode & 0o7777 == 0o2770
    state.chmod(0o700)
    subprocess.run(command, check=True)
    assert state.stat().st_mode & 0o777 == 0o700


def test_install_names_the_folders_that_the_service_could_not_write(site):
    site.state.mkdir(0o755)
    site.triage(actions={"keep": {"verdicts": ["real"], "copy_to": "/no/such"}})
    said = site.run("service", "install", "--system", "--to", site.root).stdout
    assert f"write to {site.state}," in said
    assert "write to /no/such," in said


@pytest.mark.parametrize(("code", "said"), [(0, "Turned on lingering"), (1, "sudo loginctl enable-linger")])
def test_a_user_unit_outlives_the_login(site, code, said):
    env = stand_in(site, "loginctl", f'echo "$@" > {site.root}/asked; exit {code}')
    assert said in site.run("service", "install", "--user", env=env).stdout
    assert f"enable-linger {os.getuid()}" in (site.root / "asked").read_text()
    assert setting(site.root / "systemd/user/hearsay.service", "TimeoutStartSec") == "infinity"


def test_ready_watchdog_reload_and_stop_are_announced(site):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0hearsay-test-{os.getpid()}")
        manager.settimeout(60)

        def expect(message):
            until(lambda: manager.recv(4096).decode().startswith(message))

        site.start(
            wait=False, env={"NOTIFY_SOCKET": f"@hearsay-test-{os.getpid()}", "WATCHDOG_USEC": "3000000"}
        )
        for message in ("READY=1", "WATCHDOG=1", "WATCHDOG=1"):
            expect(message)
        site.process.send_signal(signal.SIGHUP)
        expect("RELOADING=1\nMONOTONIC_USEC=")
        expect("READY=1")
        workers = site.workers
        site.stop()
        expect("STOPPING=1")
    assert not any(worker.is_running() for worker in workers)


def test_a_reload_takes_good_rules_and_keeps_the_old_for_bad_ones(running):
    running.triage(flag_above=0.001, review_above=0)
    (running.root / "added").mkdir()
    running.configure(inboxes=["inbox", "added"])
    running.process.send_signal(signal.SIGHUP)
    until(lambda: "reloaded" in running.log)
    running.triage(flag_abov=0.9)
    running.process.send_signal(signal.SIGHUP)
    until(lambda: "reload refused" in running.log and "flag_abov" in running.log)
    shutil.copy(REAL_FILE, running.root / "added")
    assert running.scored(1)["real.flac"].verdict == "synthetic"


AS_USER = """
import asyncio, inspect, os, pathlib, sys
from hearsay_tui.dashboard.app import Dashboard
state, group = pathlib.Path(sys.argv[1]), int(sys.argv[2])

async def press(key):
    async with Dashboard(state).run_test() as pilot:
        screen = pilot.app.screen
        while not (screen.files.ids and screen.pulse.health):
            await pilot.pause(0.05)
        await pilot.press(key)
        await pilot.pause(0.5)

# The code may live in root's home, so all of it is loaded, by a first run, before becoming the user.
Dashboard.CSS = pathlib.Path(inspect.getfile(Dashboard)).with_name(Dashboard.CSS_PATH).read_text()
Dashboard.CSS_PATH = None
asyncio.run(press("u"))
os.setgroups([group]); os.setgid(54322); os.setuid(54322)
for attempt in (lambda: next((state / "reports").iterdir()).read_bytes(), lambda: asyncio.run(press("m"))):
    try:
        attempt()
        print("allowed")
    except Exception as error:
        print("denied" if "Permission denied" in str(error) else repr(error))
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to become other users")
@pytest.mark.parametrize(("group", "answer", "mark"), [(54321, "allowed", "unsure"), (54323, "denied", "")])
def test_only_the_services_group_can_attach(group, answer, mark):
    with tempfile.TemporaryDirectory() as root, Site(Path(root)) as site:
        os.chmod(root, 0o755)
        site.state.mkdir()
        os.chown(site.state, 0, 54321)
        site.state.chmod(0o2775)  # Looser than systemd makes it: the files must protect themselves.
        distinct(site.inbox / "a.wav", 0)
        site.start()
        site.scored(1)
        done = subprocess.run(
            [sys.executable, "-c", AS_USER, site.state, str(group)], capture_output=True, text=True
        )
        assert done.stdout.split() == [answer, answer], done.stdout + done.stderr
        assert site.entries()["a.wav"].mark == mark


@pytest.mark.parametrize(
    ("address", "opened"),
    [
        ({"socket": "/run/hearsay/api.sock"}, {"RuntimeDirectory": "hearsay"}),
        ({}, {"PrivateNetwork": "no", "IPAddressAllow": "localhost"}),
        ({"host": "0.0.0.0"}, {"PrivateNetwork": "no", "IPAddressDeny": ""}),
    ],
)
def test_the_sandbox_opens_as_far_as_the_apis_address_needs(site, address, opened):
    site.configure(api={"enabled": True, "tokens": {"cases": "sha256:" + "0" * 64}, **address})
    unit = installed(site, "--system")
    closed = {"PrivateNetwork": "yes", "IPAddressDeny": "any", "IPAddressAllow": "", "RuntimeDirectory": ""}
    assert {key: setting(unit, key) for key in closed} == closed | opened
