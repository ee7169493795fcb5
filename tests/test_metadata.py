"""Sidecars and name patterns."""

import csv
import io
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hearsay_engine import load_config
from hearsay_engine.errors import ConfigError
from hearsay_engine.service.sidecars import PROBLEM, SUFFIXES, fields_beside
from hearsay_engine.settings.name_patterns import fields_in
from hearsay_engine.walk import Ignored
from tests.daemons import until
from tests.sounds import distinct

FIELDS = {"caller": "+44 020 7946", "agent": "Zoë, Q.", "case": "007"}
ASTERISK = """;
; Message Information file
;
[message]
origmailbox=1234
callerid="Ann; Bank" <0207946>
category=
duration=8
"""


def read(folder, name, data, recording="call.wav"):
    (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    try:
        return fields_beside(str(folder / recording), Ignored([]))
    finally:
        (folder / name).unlink()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("call.json", '{"caller": "+44 020 7946", "agent": "Zoë, Q.", "case": "007", "note": null}'),
        ("call.wav.JSON", '[{"caller": "+44 020 7946", "agent": ["Zoë", "Q."], "case": "007"}]'),
        ("call.csv", 'caller,agent,case\n+44 020 7946,"Zoë, Q.",007\n'),
        ("call.csv", "sep=;\r\nCalls, January;;\r\n\r\nCaller;Agent;Case;\r\n+44 020 7946;Zoë, Q.;007;\r\n"),
        ("call.CSV", "field\tvalue\ncaller\t+44 020 7946\nagent\tZoë, Q.\ncase\t007"),
        ("call.txt", "caller = +44 020 7946\r\nAgent=Zoë, Q.\r\ncase=007\r\n"),
    ],
)
def test_a_sidecar_gives_the_same_fields_however_it_was_saved(tmp_path, name, text, encoding):
    assert read(tmp_path, name, text.encode(encoding)) == FIELDS


def test_what_each_kind_of_sidecar_adds(tmp_path):
    caller = '"Ann; Bank" <0207946>'
    assert read(tmp_path, "call.txt", ASTERISK) == {
        "origmailbox": "1234",
        "callerid": caller,
        "caller": caller,
        "duration": "8",
    }
    assert read(tmp_path, "call.txt", "Hello, this is your bank.\n") == {}
    nested = '{"case": 12345678901234567890, "from": {"line": 1.50, "known": false}}'
    assert read(tmp_path, "call.json", nested) == {
        "case": "12345678901234567890",
        "from.line": "1.50",
        "from.known": "false",
    }
    rows = "file,caller\nother.wav,1\nC:\\calls\\call.wav,2\n"
    assert read(tmp_path, "call.csv", rows) == {"file": "C:\\calls\\call.wav", "caller": "2"}


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("call.json", '{"caller": ', "line 1"),
        ("call.json", "[" * 100_000, "nested too deeply"),
        ("call.json", "7", "one JSON object"),
        ("call.csv", "a,b,c\n1,2,3\n4,5,6", "one row that names call.wav"),
        ("call.txt", "a=b\n" * 300_000, "over 1 MB"),
    ],
    ids=range(5),
)
def test_a_bad_sidecar_says_what_is_wrong(tmp_path, name, data, cause):
    assert cause in read(tmp_path, name, data)[PROBLEM]


def test_links_and_pipes_are_not_sidecars(tmp_path):
    (tmp_path / "secret").write_text("password=1")
    (tmp_path / "call.txt").symlink_to("secret")
    os.mkfifo(tmp_path / "call.json")
    assert fields_beside(str(tmp_path / "call.wav"), Ignored([])) == {}


@given(st.sampled_from(SUFFIXES), st.binary() | st.text('{}[]",;:=\n\r\0 a1').map(str.encode))
def test_no_sidecar_raises(tmp_path, suffix, data):
    assert all(isinstance(value, str) and value for value in read(tmp_path, f"call{suffix}", data).values())


def test_patterns_read_the_name_and_its_folders(site):
    patterns = ["{agent}/in-{caller}-*.wav", r"case(?P<case>\d+)", "{a}_{b}_{c}_{d}_{e}_{f}_{g}.mp3"]
    assert fields_in("2027/ann/IN-0207-x-1.WAV", patterns) == {"agent": "ann", "caller": "0207"}
    assert fields_in("ann/old case42.ogg", patterns) == {"case": "42"}
    assert fields_in("_" * 255, patterns) == {}
    for pattern, cause in (("*.wav", "names no field"), ("{a}-{a}", "redefinition"), ("(?P<a>", "missing")):
        site.configure(metadata={"names": [pattern]})
        with pytest.raises(ConfigError, match=cause):
            load_config(site.config)


def test_metadata_is_shown_searched_exported_and_passed_to_actions(site):
    site.configure(metadata={"names": ["{agent}-*"], "sidecar_wait_s": 600})
    site.tickets_on()
    (site.inbox / "ann-early.json").write_text('{"caller": "=Early", "agent": "Ann Lee"}')
    site.start()
    for number, name in enumerate(["ann-early.wav", "bob-late.wav", "cat-offline.wav"]):
        distinct(site.inbox / name, number)
    until(lambda: sum(bool(entry.verdict) for entry in site.rows()) == 3)
    (site.inbox / "bob-late.wav.csv").write_text("caller,case\nLate,\x1b7\n")
    until(lambda: "caller" in site.entries()["bob-late.wav"].metadata)
    site.stop()
    (site.inbox / "cat-offline.txt").write_text("callerid=Offline")
    site.start()
    assert [ticket.split()[-1] for ticket in sorted(site.tickets, key=lambda t: t.split()[1])] == [
        *("=Early", "Late", "Offline")
    ]
    assert len(site.rows()) == 3
    (report,) = site.listed("--search", "ann lee")
    assert report["metadata"] == {"agent": "Ann Lee", "caller": "=Early"}
    table = csv.DictReader(io.StringIO(site.run("list", "--format", "csv", "--sort", "name").stdout))
    assert [(row["metadata.caller"], row["metadata.agent"], row["metadata.case"]) for row in table] == [
        ("'=Early", "Ann Lee", ""),
        ("Late", "bob", "\\x1b7"),
        ("Offline", "cat", ""),
    ]
    assert "Caller: Late" in site.run("show", "bob-late.wav").stdout
