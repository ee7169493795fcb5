import http.server
import json
import os
import shutil
import signal
import sys
import threading
import time
from base64 import b64encode
from contextlib import nullcontext, suppress

import pytest

from hearsay_engine.errors import ServiceError
from hearsay_engine.report import VERDICTS
from hearsay_engine.service.performing import Errand, perform
from hearsay_engine.settings.rules import Action
from tests.daemons import alive, until
from tests.sounds import REAL_FILE, SYNTHETIC_FILE, distinct


@pytest.fixture
def hook():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.calls.append((server.status, self.headers["Idempotency-Key"], body))
            server.credentials.append(self.headers["Authorization"])
            with suppress(ConnectionError):
                if server.dripping:
                    self.wfile.write(b"HTTP/1.1 200 OK\r\nSlow: ")
                    while server.dripping:
                        self.wfile.write(b"x")
                        time.sleep(0.1)
                else:
                    self.answer()

        def answer(self):
            self.send_response(server.calls[-1][0])
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.credentials, server.status, server.dripping = [], [], 200, False
        server.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.dripping = False
        server.shutdown()


def test_copy_and_command_run_once_for_their_verdict(site):
    script = "import json, sys; seen = [*sys.argv[2:], json.load(sys.stdin)['flagged']]; "
    script += "print(json.dumps(seen), file=open(sys.argv[1], 'a'))"
    command = [sys.executable, "-c", script, str(site.root / "calls"), "{verdict}", "file={path}"]
    site.triage(
        actions={
            "keep": {"verdicts": ["synthetic"], "copy_to": str(site.inbox / "flagged")},
            "tell": {"verdicts": ["synthetic"], "command": command},
        }
    )
    site.start()
    name = "$(touch x); {score} `y`.flac"
    shutil.copy(SYNTHETIC_FILE, site.inbox / name)
    shutil.copy(REAL_FILE, site.inbox)
    site.scored(2)
    site.run("rescore", name)
    until(lambda: site.sql("SELECT status FROM actions") == [("done",)] * 2)
    (copy,) = (site.inbox / "flagged").iterdir()
    assert copy.read_bytes() == SYNTHETIC_FILE.read_bytes()
    assert json.loads((site.root / "calls").read_text()) == ["synthetic", f"file={site.inbox / name}", True]
    assert len(site.scored(2)) == 2
    assert "Action keep: done" in site.run("show", name).stdout


def test_a_webhook_is_retried_across_a_restart(site, hook):
    hook.status = 302
    site.triage(actions={"post": {"verdicts": ["synthetic"], "webhook": hook.url}}, action_retry_s=0.3)
    site.start()
    shutil.copy(SYNTHETIC_FILE, site.inbox)
    until(lambda: "302" in "".join(cause for (cause,) in site.sql("SELECT cause FROM actions")))
    site.kill()
    hook.status = 200
    site.start()
    until(lambda: site.sql("SELECT status FROM actions") == [("done",)])
    assert [status for status, *_ in hook.calls].count(200) == 1
    assert len({key for _, key, _ in hook.calls}) == 1
    assert hook.calls[-1][2] == site.listed()[0]


def test_an_action_that_keeps_failing_is_recorded_as_failed(site):
    actions = {"broken": {"verdicts": ["real"], "command": ["false"]}}
    site.triage(actions=actions, action_retry_s=0.01, action_attempts=2)
    site.start()
    shutil.copy(REAL_FILE, site.inbox)
    expected = [("failed", 2, "false exited with code 1.")]
    until(lambda: site.sql("SELECT status, attempts, cause FROM actions") == expected)
    assert "given up" in site.findings()["actions"]


def test_a_dripping_webhook_holds_up_nothing_and_its_password_is_written_nowhere(site, hook):
    hook.dripping = True
    post = {"verdicts": list(VERDICTS), "webhook": hook.url.replace("//", "//desk:s3cret%21@")}
    keep = {"verdicts": list(VERDICTS), "copy_to": str(site.root / "kept")}
    site.triage(actions={"post": post, "keep": keep}, action_timeout_s=600)
    site.start()
    for number in range(6):
        distinct(site.inbox / f"{number}.wav", number)
    until(lambda: len(hook.calls) == 4 and len(list(site.root.glob("kept/*.wav"))) == 6)
    site.kill()
    site.triage(actions={"post": post}, action_timeout_s=1, action_retry_s=0.2)
    site.start()
    assert "had not answered after 1 s" in until(lambda: site.findings().get("actions"))
    hook.dripping = False
    until(lambda: not site.findings())
    assert set(hook.credentials) == {f"Basic {b64encode(b'desk:s3cret!').decode()}"}
    site.triage(actions={"post": post | {"webhook": "ftp://desk:s3cret@127.0.0.1"}})
    site.reload()
    assert "s3cret" not in site.log + (site.state / "hearsay.db").read_text("latin-1")


@pytest.mark.parametrize("address", ["http://desk:s3#cret@127.0.0.1/", "http://desk:s3/cret@127.0.0.1/"])
def test_a_password_that_breaks_the_address_is_not_quoted(address):
    with pytest.raises(ServiceError, match="address is not valid") as raised:
        perform(Action(verdicts=[], webhook=address), Errand({}, "", "key"), 5)
    assert "s3" not in str(raised.value)


@pytest.mark.parametrize(("ending", "timed_out"), [("exit 0", False), ("wait", True)])
def test_a_commands_child_is_left_if_it_succeeds_and_stopped_if_it_hangs(tmp_path, ending, timed_out):
    command = ["sh", "-c", f"sleep 600 & echo $! > {tmp_path}/pid; {ending}"]
    with pytest.raises(ServiceError, match="stopped after 2 s") if timed_out else nullcontext():
        perform(Action(verdicts=[], command=command), Errand({}, "", "key"), 2)
    pid = int((tmp_path / "pid").read_text())
    if not timed_out:
        assert alive(pid)
        os.kill(pid, signal.SIGKILL)
    until(lambda: not alive(pid))


def test_only_the_service_or_a_reload_drops_an_action_that_is_not_in_the_rules(site):
    site.triage(actions={"ticket": {"verdicts": list(VERDICTS), "command": ["false"]}}, action_retry_s=600)
    site.start()
    distinct(site.inbox / "a.wav", 0)
    until(lambda: site.sql("SELECT 1 FROM actions WHERE attempts"))
    site.stop()
    site.triage()
    for env, status in (({}, "pending"), ({"NOTIFY_SOCKET": str(site.root / "no-manager")}, "dropped")):
        site.start(env=env)
        time.sleep(1)
        site.stop()
        assert site.sql("SELECT status FROM actions") == [(status,)]
