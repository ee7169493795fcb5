"""The HTTP API of the real daemon, on loopback and on a Unix socket."""

import io
import json
import os
import shutil
import socket
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import httpx2
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from hearsay_engine import load_config
from hearsay_engine.audio.codecs import Codec
from hearsay_engine.errors import ConfigError
from hearsay_engine.service.tokens import digest_of_token
from tests.daemons import Site, hearsay, until
from tests.sounds import REAL, SYNTHETIC, SYNTHETIC_FILE, distinct, encoded, seconds, silence

TOKEN = "a-token-for-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
MOST_BYTES = 2_000_000


def serve(site, **api):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        site.port = probe.getsockname()[1]
    site.api = {"enabled": True, "port": site.port, "tokens": {"cases": digest_of_token(TOKEN)}} | api
    site.configure(api=site.api, limits={"max_gigabytes": MOST_BYTES / 1e9})
    site.start()


def client_of(site):
    return httpx2.Client(
        base_url=f"http://127.0.0.1:{site.port}/v1", headers=BEARER, timeout=120, trust_env=False
    )


def half_sent(site, length=100_000):
    """A connection on which an upload has begun."""
    link = socket.create_connection(("127.0.0.1", site.port))
    head = f"POST /v1/recordings?name=half.wav HTTP/1.1\r\nHost: x\r\nContent-Length: {length}\r\n"
    link.sendall(f"{head}Authorization: Bearer {TOKEN}\r\n\r\n".encode() + bytes(20_000))
    return closing(link)


@pytest.fixture(scope="module")
def served(apart_from_the_user, tmp_path_factory):
    with Site(tmp_path_factory.mktemp("api")) as site:
        site.triage(actions={"keep": {"verdicts": ["synthetic"], "copy_to": str(site.root / "flagged")}})
        serve(site)
        yield site


@pytest.fixture
def api(served):
    with client_of(served) as client:
        yield client


def events_of(text):
    blocks = (dict(line.split(": ", 1) for line in block.splitlines()) for block in text.split("\n\n"))
    return [(block["event"], json.loads(block["data"])) for block in blocks if "event" in block]


def test_a_recording_is_sent_reviewed_followed_and_forgotten(served, api):
    data = encoded(seconds(SYNTHETIC, 0, 5), Codec("pcm_s16le", "s16le"))
    asked = {"name": "--call.sln16", "metadata": ["case=Zq=7", "sent_by=forged"], "wait": 120}
    sent = api.post("/recordings", content=data, params=asked)
    (recording,) = sent.json()["recordings"]
    place = f"/recordings/{recording['id']}"
    assert (sent.status_code, sent.headers["location"]) == (200, f"/v1{place}")
    assert recording["metadata"] == {"case": "Zq=7", "sent_by": "cases"}
    assert (recording["report"]["verdict"], recording["report"]["path"]) == (
        "synthetic",
        "upload:--call.sln16",
    )
    assert until(lambda: list((served.root / "flagged").glob("[!.]*")))[0].read_bytes() == data

    reviewed = api.post(f"{place}/reviews", json={"mark": "real", "note": "I know him"}).json()
    assert [event["author"] for event in reviewed["report"]["reviews"]] == ["cases", "cases"]
    found = api.get("/recordings", params={"search": "zq=", "review": "real", "verdict": "synthetic"}).json()
    assert [one["id"] for one in found["recordings"]] == [recording["id"]]
    until(lambda: not list((served.state / "audio").iterdir()))
    assert api.post(f"{place}/runs").status_code == 409

    assert api.delete(place).status_code == 204
    assert api.get(place).status_code == 404
    assert b"Zq=7" not in (served.state / "hearsay.db").read_bytes()
    events = events_of(api.get("/events", params={"after": 0, "follow": False}).text)
    own = [kind for kind, data in events if data["id"] == recording["id"]]
    assert own == ["verdict", "review", "review", "forgotten"]


def test_events_come_as_they_happen_and_an_inboxs_file_can_be_rerun(served, api):
    with api.stream("GET", "/events") as stream:
        distinct(served.inbox / "dropped.wav", 1)
        data = next(json.loads(line[6:]) for line in stream.iter_lines() if line.startswith("data: "))
    assert data["recording"]["name"] == "dropped.wav"
    assert api.post(f"/recordings/{data['id']}/runs", params={"wait": 120}).status_code == 200
    assert len(served.runs("dropped.wav")) == 2


def test_an_archive_gives_each_recording_and_lists_come_in_pages(api):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for number in range(3):
            archive.writestr(f"{number}.wav", encoded(silence(0.1 + number / 10)))
    sent = api.post("/recordings", content=file.getvalue(), params={"name": "paged.zip"})
    ids = [recording["id"] for recording in sent.json()["recordings"]]
    assert api.get(f"/recordings/{ids[-1]}", params={"wait": 120}).json()["verdict"] == "gated"
    first = api.get("/recordings", params={"search": "paged.zip", "limit": 2}).json()
    rest = api.get("/recordings", params={"search": "paged.zip", "before": first["next"]}).json()
    assert [one["id"] for one in first["recordings"] + rest["recordings"]] == ids[::-1]
    assert (len(ids), rest["next"]) == (3, None)


@pytest.mark.parametrize("path", ["/recordings", "/health", "/metrics", "/events", "/openapi.json", "/x"])
@pytest.mark.parametrize("given", ["", "Bearer wrong", f"Basic {TOKEN}", f"Bearer {digest_of_token(TOKEN)}"])
def test_nothing_is_answered_without_a_token(api, path, given):
    assert api.get(path, headers={"Authorization": given}).status_code == 401


def test_bad_uploads_are_refused_with_the_cause_and_leave_nothing(served, api):
    before = len(served.rows())
    for status, cause, options in (
        (422, "empty", {}),
        (422, "no recording", {"content": b"some notes\n", "params": {"name": "notes.txt"}}),
        (422, "name", {"content": b"x", "params": {"name": str(SYNTHETIC_FILE)}}),
        (422, "metadata", {"content": b"x", "params": {"metadata": "no value"}}),
        (415, "--data-binary", {"files": {"file": b"x"}}),
        (413, "max_gigabytes", {"content": iter([bytes(MOST_BYTES), b"x"])}),
    ):
        refused = api.post("/recordings", **options)
        assert (refused.status_code, cause in refused.json()["detail"]) == (status, True)
    with half_sent(served, 10**12) as link:
        assert b" 413 " in link.recv(100)
    assert api.post("/recordings/1/reviews", json={"note": "x" * 70_000}).status_code == 413
    assert len(served.rows()) == before
    until(lambda: not list((served.state / "audio").iterdir()))


def test_a_senders_name_is_never_opened(served, api):
    """The daemon's working folder has a file of this name."""
    assert Path("README.md").exists()
    sent = api.post("/recordings", content=encoded(silence(0.7)), params={"name": "README.md", "wait": 120})
    with served.store() as store:
        (entry,) = store.entries([sent.json()["recordings"][0]["id"]])
        assert Path(store.audio(entry)).parent == served.state / "audio"


def test_health_and_metrics_follow_the_daemon(served, api):
    until(lambda: api.get("/health").json()["well"])
    served.inbox.rename(away := served.root / "away")
    until(lambda: api.get("/health").status_code == 503)
    values = {m.name: m.samples[0].value for m in text_string_to_metric_families(api.get("/metrics").text)}
    assert (values["hearsay_well"], values["hearsay_live_calls"]) == (0, 0)
    away.rename(served.inbox)
    until(lambda: api.get("/health").status_code == 200)


def test_the_answers_are_as_the_document_says(served, tmp_path):
    address = f"http://127.0.0.1:{served.port}/v1/openapi.json"
    command = [
        sys.executable,
        "-m",
        "schemathesis.cli",
        "run",
        address,
        "-H",
        f"Authorization: Bearer {TOKEN}",
    ]
    options = ["--seed", "1", "--max-examples", os.environ.get("API_EXAMPLES", "5"), "--no-color"]
    options += ["--phases", os.environ.get("API_PHASES", "fuzzing")]
    (tmp_path / "schemathesis.toml").write_text(
        # Events would never end, and bytes that fit the schema may still be no recording.
        '[parameters]\n"query.follow" = false\n[checks]\npositive_data_acceptance.enabled = false\n'
    )
    done = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in served.log


def test_a_kill_loses_nothing_acknowledged_and_overload_is_refused_at_once(site):
    serve(site, max_requests=2)
    with client_of(site) as api, half_sent(site):
        until(lambda: list((site.state / "audio").iterdir()))
        with half_sent(site):
            busy = until(lambda: (answer := api.get("/health")).status_code == 429 and answer)
            assert busy.headers["retry-after"]
        until(lambda: len(list((site.state / "audio").iterdir())) == 1)
        for worker in site.workers:
            worker.suspend()
        site.configure(api=site.api | {"max_queued": 1, "max_requests": 9})
        site.reload()
        for worker in site.workers:
            worker.suspend()
        sent = api.post("/recordings", content=encoded(seconds(REAL, 0, 3)), params={"name": "safe.wav"})
        assert (sent.status_code, api.post("/recordings", content=b"x").status_code) == (202, 429)
        site.kill()
    site.start()
    assert {name: entry.duration_s for name, entry in site.scored(1).items()} == {"safe.wav": 3}
    until(lambda: not list((site.state / "audio").iterdir()))


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_curl_on_a_unix_socket_with_a_new_token_until_it_is_withdrawn(site):
    made = hearsay("service", "token", "case system")
    api = yaml.safe_load(made.stderr.partition("config:\n")[2])["api"] | {"socket": "api.sock"}
    site.configure(api=api)
    site.start()
    site.kill()  # It leaves its socket behind.
    site.start()

    def curl(*arguments):
        command = [
            "curl",
            "-sS",
            "--noproxy",
            "*",
            "--unix-socket",
            "api.sock",
            "--oauth2-bearer",
            made.stdout.strip(),
        ]
        return json.loads(subprocess.check_output([*command, *arguments], cwd=site.root))

    sent = curl("--data-binary", f"@{SYNTHETIC_FILE}", "http://localhost/v1/recordings?name=a.flac&wait=120")
    assert sent["recordings"][0]["metadata"] == {"sent_by": "case system"}
    assert (site.root / "api.sock").stat().st_mode & 0o777 == 0o660
    site.configure(api=api | {"tokens": {"other": digest_of_token(TOKEN)}})
    site.reload()
    assert "Give a token" in curl("http://localhost/v1/health")["detail"]
    site.stop()


def test_it_is_off_by_default_and_cannot_be_on_without_a_token(site):
    assert not load_config(site.config).api.enabled
    assert load_config(site.config).api.host.is_loopback
    for api, cause in (({"enabled": True}, "needs a token"), ({"tokens": {"a": TOKEN}}, "not the token")):
        site.configure(api=api)
        with pytest.raises(ConfigError, match=cause) as raised:
            load_config(site.config)
        assert TOKEN not in str(raised.value)
