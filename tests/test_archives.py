"""Finding and opening what archives and mail hold."""

import base64
import gzip
import hashlib
import io
import os
import random
import struct
import subprocess
import sys
import tarfile
import tracemalloc
import zipfile
from dataclasses import replace
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hearsay_engine import load_config
from hearsay_engine.archives import Unpacking, file_on_disk, kind_of, list_members, open_recording
from hearsay_engine.archives.listing import members
from hearsay_engine.errors import AudioError, LimitError
from tests.parcels import ABOUT, mailed, message, outlook, outlook_message, tarred, zipped

ONE, TWO = (b"OggS" + random.Random(seed).randbytes(size) for seed, size in ((1, 40_000), (2, 900)))
JPEG = b"\xff\xd8\xff\xe0\0\x10JFIF" + bytes(50)
EXPORT = {"_chat.txt": b"[2.1.27] Zoe: <attached>\n", "a.opus": ONE, "photo.jpg": JPEG, "é 2.opus": TWO}
PACKERS = {
    "zip": zipped,
    "stored zip": partial(zipped, method=zipfile.ZIP_STORED),
    "bzip2 zip": partial(zipped, method=zipfile.ZIP_BZIP2),
    "lzma zip": partial(zipped, method=zipfile.ZIP_LZMA),
    "zstd zip": partial(zipped, method=zipfile.ZIP_ZSTANDARD),
    "tar": tarred,
    **{f"tar.{how}": partial(tarred, compression=how) for how in ("gz", "bz2", "xz", "zst")},
    "eml": mailed,
    "eml from Windows": lambda files: b"\xef\xbb\xbf" + mailed(files).replace(b"\n", b"\r\n"),
    "msg": outlook,
}


@pytest.fixture
def limits(tmp_path):
    return load_config(state_dir=tmp_path / "state").unpacking


@pytest.fixture
def found(tmp_path, limits):
    """The members of some bytes by name, each checked against what opening it gives."""

    def listed(data, name="parcel"):
        (path := tmp_path / name).write_bytes(data)
        with path.open("rb") as file:
            result = list(members(file, str(path), limits))
        for member in (member for member in result if not member.problem):
            with open_recording(member.path, limits) as file:
                assert hashlib.sha256(file.read()).hexdigest() == member.sha256
        return {member.path.removeprefix(str(path)).removeprefix("!/"): member for member in result}

    return listed


def digests(by_name):
    return {name: member.sha256 for name, member in by_name.items()}


def sha256(data):
    return hashlib.sha256(data).hexdigest()


@pytest.mark.parametrize("packer", PACKERS)
def test_the_recordings_are_found_whatever_the_archive_is_called(found, tmp_path, packer):
    by_name = found(PACKERS[packer](EXPORT))
    assert kind_of(tmp_path / "parcel") == "archive"
    assert digests(by_name) == {"a.opus": sha256(ONE), "é 2.opus": sha256(TWO)}
    assert by_name["a.opus"].metadata == (ABOUT if packer[:3] in ("eml", "msg") else {})


def test_nested_archives_keep_the_mails_metadata(found):
    by_name = found(mailed({"chat.zip": zipped({"old/call.wav.gz": gzip.compress(ONE)})}))
    assert digests(by_name) == {"chat.zip!/old/call.wav.gz!/call.wav": sha256(ONE)}
    assert [member.metadata for member in by_name.values()] == [ABOUT]


def test_forwarded_mail_names_both_senders(found):
    inner = message({"a.opus": ONE})
    encoded = b"From: desk@example.org\nContent-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
    for data, by in (
        (message({"": inner}, "desk@example.org").as_bytes(), "desk@example.org"),
        (encoded + base64.encodebytes(inner.as_bytes()), "desk@example.org"),
        (outlook({"Fw": outlook_message({"a.opus": ONE})}), ABOUT["sender"]),
    ):
        (member,) = found(data).values()
        assert (member.sha256, member.metadata) == (sha256(ONE), ABOUT | {"forwarded_by": by})


def test_every_message_of_an_mbox_is_read(found):
    box = b"".join(b"From zoe Sat Jan  2 09:30:00 2027\n" + mailed({"v.wav": data}) for data in (ONE, TWO))
    assert digests(found(box)) == {"v.wav": sha256(ONE), "v (2).wav": sha256(TWO)}


def test_malformed_headers_cost_no_attachment(found):
    head = b'From: "<\xe9@\nDate: soon\nSubject: =?nonsense?B?!?=\nContent-Type: audio/x-wav; name*\n'
    (member,) = found(head + b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(ONE)).values()
    assert (member.sha256, member.metadata["date"]) == (sha256(ONE), "soon")


def test_links_and_what_a_mac_adds_are_left_out(found):
    link = tarfile.TarInfo("link.wav")
    link.type, link.linkname = tarfile.SYMTYPE, "elsewhere.wav"
    assert list(found(link.tobuf() + tarred({"__MACOSX/._a.opus": TWO, "a.opus": ONE}))) == ["a.opus"]


@settings(max_examples=40)
@given(
    st.sampled_from([zipped, tarred]),
    st.lists(st.text("a./\\! (2)é\n", min_size=1, max_size=9).filter(lambda n: n[-1] != "/"), max_size=6),
)
def test_any_names_give_distinct_paths_that_stay_inside(found, tmp_path, limits, packer, names):
    files = [(name, TWO + bytes([number])) for number, name in enumerate([*names, "../../a", "/a", "a"])]
    (tmp_path / "parcel").write_bytes(data := packer(files))
    listed = list(members(io.BytesIO(data), str(tmp_path / "parcel"), replace(limits, ignore=())))
    for member, (_, content) in zip(listed, files, strict=True):
        assert os.path.abspath(member.path) == member.path
        with open_recording(member.path) as file:
            assert file.read() == content
    assert os.listdir(tmp_path) == ["parcel"]


@settings(max_examples=150)
@given(
    st.sampled_from([PACKERS[name]({"b.opus": TWO, "c.zip": zipped({"d.opus": TWO})}) for name in PACKERS]),
    st.lists(st.tuples(st.floats(0, 1), st.binary(max_size=8)), max_size=4),
    st.just(1) | st.floats(0.1, 1),
)
def test_any_damage_gives_members_or_a_cause(found, data, edits, kept):
    data = bytearray(data)
    for where, junk in edits:
        data[int(where * len(data)) : int(where * len(data)) + len(junk)] = junk
    try:
        by_name = found(data[: int(kept * len(data))])
    except LimitError:
        return
    assert all(bool(member.sha256) != member.problem.endswith(".") for member in by_name.values())


@pytest.mark.parametrize("compression", ["", "gz"])
def test_an_archive_cut_short_keeps_its_whole_members_and_says_so(found, compression):
    data = tarred({"b.opus": ONE, "a.opus": ONE[::-1], "c.opus": TWO}, compression)
    by_name = found(data[:60_000])
    assert by_name["b.opus"].sha256 == sha256(ONE)
    assert "cut short" in by_name["a.opus"].problem
    assert "cut short" in by_name[""].problem


def test_a_locked_zip_says_what_to_do(found):
    data = bytearray(zipped({"a.opus": ONE}))
    data[data.rindex(b"PK\x01\x02") + 8] |= 1
    assert "password. Unpack it" in found(data)["a.opus"].problem


def test_archives_past_a_limit_are_refused_in_little_memory(tmp_path, limits):
    header = tarfile.TarInfo("zeros.wav")
    header.size = 3 * 10**9
    long_name = tarfile.TarInfo("name")
    long_name.type, long_name.size = tarfile.GNUTYPE_LONGNAME, 10**9
    promising = bytearray(zipped({"a.wav": TWO}))
    struct.pack_into("<I", promising, promising.rindex(b"PK\x01\x02") + 24, 4_200_000_000)
    zeros = gzip.compress(bytes(10**7)) * 50
    cases = [
        (zipped({f"{number}.wav": b"" for number in range(51)}), "limits.max_members"),
        (mailed({f"{number}.wav": b"" for number in range(51)}), "limits.max_members"),
        (gzip.compress(long_name.tobuf()) + zeros, "limits.max_members"),
        (zipped({"1": zipped({"2": tarred({"3": mailed({"4": zipped(EXPORT)})})})}), "limits.max_nesting"),
        (promising, "limits.max_gigabytes"),
        (gzip.compress(header.tobuf()) + zeros, "times its size"),
        (mailed({"a.wav": ONE * 30}), "limits.max_mail_megabytes"),
    ]
    tight = replace(limits, max_members=50, max_mail_megabytes=1, worker_gigabytes=0.1, stall_s=30)
    for data, cause in cases:
        (tmp_path / "bomb").write_bytes(data)
        (member,) = list_members(tmp_path / "bomb", tight)
        assert (member.path, cause in member.problem) == (str(tmp_path / "bomb"), True), member


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_ZSTANDARD])
def test_a_zip_that_understates_a_member_is_not_expanded(limits, method):
    data = bytearray(zipped({"a.wav": bytes(10**8)}, method=method))
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, 1000)
    tracemalloc.start()
    (member,) = members(io.BytesIO(data), "a.zip", limits)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert "larger than the index says" in member.problem and peak < 2 * 10**7


def test_a_large_member_is_unpacked_in_the_state_folder_under_no_name(tmp_path, limits):
    (tmp_path / "big.zip").write_bytes(zipped({"a.wav": bytes(40 * 2**20)}))
    with open_recording(f"{tmp_path}/big.zip!/a.wav", limits) as file:
        assert os.readlink(f"/proc/self/fd/{file.fileno()}").startswith(limits.folder)
        assert not os.listdir(limits.folder)


def test_a_folder_whose_name_ends_like_an_archives(tmp_path):
    (folder := tmp_path / "Urgent!").mkdir()
    (folder / "a.zip").write_bytes(zipped({"b!/c.opus": TWO}))
    (member,) = list_members(folder / "a.zip", Unpacking())
    assert file_on_disk(member.path) == file_on_disk(folder / "a.zip") == str(folder / "a.zip")
    with open_recording(member.path) as file:
        assert file.read() == TWO
    with pytest.raises(AudioError, match=r"holds no other\.opus"):
        open_recording(f"{folder}/a.zip!/other.opus")


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("msg0000.txt", b";\n; Message Information file\n[message]\n", "other"),
        ("calls.CSV", "número;año\n".encode("cp1252"), "other"),
        ("notes.txt", "Call back".encode("utf-16"), "other"),
        ("empty.json", b"", "other"),
        ("README", b"Drop calls here.\n", "other"),
        ("photo", JPEG, "other"),
        ("minutes.docx", zipped({"word/document.xml": b"<w/>"}), "other"),
        ("note.txt", ONE, "recording"),
        ("photo.jpg", ONE, "recording"),
        ("text.wav", b"Not found\n", "recording"),
        ("photo.mp3", JPEG, "recording"),
        ("quiet", b"\xff\xfe\x7e" * 500, "recording"),
        ("empty", b"", "recording"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_only_name_and_content_together_rule_a_file_out(tmp_path, name, content, kind):
    (tmp_path / name).write_bytes(content)
    assert kind_of(tmp_path / name) == kind


def test_the_daemon_can_look_into_archives_and_stay_light():
    code = "import sys, hearsay_engine.archives; sys.exit('numpy' in sys.modules or 'av' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
