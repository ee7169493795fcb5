import http.server
import json
import shutil
import sys
import threading

import pytest

from tests.daemons import until
from tests.sounds import REAL_FILE, SYNTHETIC_FILE


@pytest.fixture
def hook():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.calls.append((server.status, self.headers["Idempotency-Key"], body))
            self.send_response(server.calls[-1][0])
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.status = [], 200
        server.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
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
