"""Archives and mail, made in memory from names and bytes."""

import io
import struct
import tarfile
import warnings
import zipfile
from email.message import EmailMessage

SENT = "2027-01-02T09:30:00+00:00"
ABOUT = {"sender": "Zoë Bank <zoe@example.org>", "subject": "Your voicemail ✆", "date": SENT}
_END, _FREE = 0xFFFFFFFE, 0xFFFFFFFF


def _pairs(files):
    return files.items() if isinstance(files, dict) else files


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Duplicate name")
        for name, data in _pairs(files):
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return buffer.getvalue()


def tarred(files, compression=""):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=f"w:{compression}") as archive:
        for name, data in _pairs(files):
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def message(files, sender=ABOUT["sender"]):
    mail = EmailMessage()
    mail["From"], mail["Subject"], mail["Date"] = sender, ABOUT["subject"], "Sat, 2 Jan 2027 09:30:00 +0000"
    mail.set_content("You have a new message.")
    for name, data in _pairs(files):
        if isinstance(data, EmailMessage):
            mail.add_attachment(data)
        else:
            mail.add_attachment(data, "application", "octet-stream", filename=name)
    return mail


def mailed(files):
    return message(files).as_bytes()


def outlook(files):
    return _compound(outlook_message(files, header_bytes=32))


def outlook_message(files, header_bytes=24):
    """Storages as dicts and streams as bytes. A file that is itself such a dict is an attached message."""
    texts = {"0037": ABOUT["subject"], "0C1A": "Zoë Bank", "5D01": "zoe@example.org"}
    tree = {f"__substg1.0_{tag}001F": text.encode("utf-16-le") for tag, text in texts.items()}
    sent = (1_798_882_200 + 11_644_473_600) * 10**7
    tree["__properties_version1.0"] = bytes(header_bytes) + struct.pack("<IIQ", 0x00390040, 6, sent)
    for number, (name, data) in enumerate(_pairs(files)):
        tree[f"__attach_version1.0_#{number:08X}"] = {
            "__substg1.0_3707001F": name.encode("utf-16-le"),
            "__substg1.0_3701000D" if isinstance(data, dict) else "__substg1.0_37010102": data,
        }
    return tree


def _compound(tree):
    """Microsoft's compound file, version 3. Streams under 4,096 bytes go in the mini stream."""
    sectors, table, mini, mini_table, directory = bytearray(), [], bytearray(), [], []

    def chain(data, space=sectors, links=table, unit=512):
        first, count = len(links), -(-len(data) // unit)
        space += bytes(data).ljust(count * unit, b"\0")
        links += [*range(first + 1, first + count), _END] if count else []
        return first if count else _END

    def add(name, node):
        directory.append(
            entry := {"name": name, "kind": 1, "next": _FREE, "child": _FREE, "at": 0, "size": 0}
        )
        index = len(directory) - 1
        if isinstance(node, dict):
            for child in [add(*item) for item in node.items()]:
                directory[child]["next"], entry["child"] = entry["child"], child
        else:
            at = chain(node) if len(node) >= 4096 else chain(node, mini, mini_table, 64)
            entry.update(kind=2, at=at, size=len(node))
        return index

    def packed(links):
        return struct.pack(f"<{len(links)}I", *links) + b"\xff" * (-4 * len(links) % 512)

    def record(name, kind, next, child, at, size):
        text = name.encode("utf-16-le")
        return struct.pack("<64sHBB3I36xIQ", text, len(text) + 2, kind, 1, _FREE, next, child, at, size)

    add("Root Entry", tree)
    directory[0].update(kind=5, at=chain(mini), size=len(mini))
    mini_at, directory_at = chain(packed(mini_table)), chain(b"".join(record(**e) for e in directory))
    own = range(len(table), len(table) + len(table) // 127 + 1)
    header = struct.pack(
        "<8s16x5H10x8I",
        *(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", 0x3E, 3, 0xFFFE, 9, 6),
        *(len(own), directory_at, 0, 4096, mini_at, len(packed(mini_table)) // 512, _END, 0),
    )
    return header + packed(own)[:436] + sectors + packed(table + [0xFFFFFFFD] * len(own))
