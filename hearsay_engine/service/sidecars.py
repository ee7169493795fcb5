"""Reads the JSON, CSV or Asterisk text file that lies beside a recording and shares its name."""

import csv
import io
import json
import os
import re
import stat
from collections.abc import Iterator
from itertools import islice

from hearsay_engine.files import text_of
from hearsay_engine.walk import Ignored

SUFFIXES = (".txt", ".csv", ".json")  # Where they disagree, the later wins.
PROBLEM = "sidecar_problem"
MOST_BYTES, MOST_FIELDS, LONGEST_VALUE = 10**6, 100, 1000

Pairs = Iterator[tuple[str, str]]


def stem_of_sidecar(path: str) -> str | None:
    """`call` for `call.json`, and `call.wav` for `call.wav.json`. None if `path` is no sidecar."""
    stem, suffix = os.path.splitext(path)
    return stem if suffix.lower() in SUFFIXES else None


def fields_beside(path: str, ignored: Ignored) -> dict[str, str]:
    """Never raises: what is wrong with a sidecar becomes a field, where the operator will see it."""
    fields: dict[str, str] = {}
    for stem in dict.fromkeys([os.path.splitext(path)[0], path]):
        for sidecar in (stem + spelt for suffix in SUFFIXES for spelt in (suffix, suffix.upper())):
            name = os.path.basename(sidecar)
            if sidecar == path or not os.path.lexists(sidecar) or ignored(name):
                continue
            try:
                fields |= _read(sidecar, os.path.basename(path))
            except OSError as error:
                fields[PROBLEM] = f"{name}: {error.strerror}."
            except RecursionError:
                fields[PROBLEM] = f"{name}: it is nested too deeply."
            except (ValueError, csv.Error) as error:
                fields[PROBLEM] = f"{name}: {error}."
    return fields


def _read(sidecar: str, recording: str) -> dict[str, str]:
    if not stat.S_ISREG(os.lstat(sidecar).st_mode):
        return {}  # As in the inbox, links are not followed and pipes not opened.
    with open(os.open(sidecar, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        if len(data := file.read(MOST_BYTES + 1)) > MOST_BYTES:
            raise ValueError(f"it is over {MOST_BYTES / 1e6:g} MB")
    if not (text := text_of(data).strip()):
        return {}
    match sidecar.rpartition(".")[2].lower():
        case "json":
            pairs = _from_json(text)
        case "csv":
            pairs = _from_table(text, recording)
        case _:
            pairs = _from_asterisk(text)
    filled = ((key.strip(), value.strip()) for key, value in pairs if key.strip() and value.strip())
    return {_cut(key): _cut(value) for key, value in islice(filled, MOST_FIELDS)}


def _cut(text: str) -> str:
    return text if len(text) <= LONGEST_VALUE else text[: LONGEST_VALUE - 1] + "…"


def _from_json(text: str) -> Pairs:
    """Numbers stay as they were written: they are telephone and case numbers."""
    document = json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
    if isinstance(document, list) and len(document) == 1:
        (document,) = document
    if not isinstance(document, dict):
        raise ValueError("it must hold one JSON object")
    return _flattened("", document)


def _flattened(key: str, value: object) -> Pairs:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        yield key, ", ".join(value)
    elif isinstance(value, dict | list):
        for part, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(f"{key}.{part}" if key else str(part), inner)
    elif value is not None:
        yield key, value if isinstance(value, str) else json.dumps(value)


def _from_table(text: str, recording: str) -> Pairs:
    """A header and a row, or one field a line. Of several rows, the one that names the recording."""
    rows = _rows(text)

    def names_it(cell: str) -> bool:
        return re.split(r"[/\\]", cell)[-1] in (recording, os.path.splitext(recording)[0])

    own = [row for row in rows[1:] if any(map(names_it, row))]
    if len(rows) > 2 and all(len(row) <= 2 for row in rows) and not any(names_it(row[0]) for row in own):
        pairs = [(row[0], "".join(row[1:])) for row in rows]
        pairs = pairs[1:] if pairs[0][1].lower() == "value" else pairs
    elif len(rows) == 2 or len(own) == 1:
        pairs = list(zip(rows[0], (own or rows[1:])[0], strict=False))
    else:
        raise ValueError(f"it needs a header and one row, or one row that names {recording}")
    return ((key.lower(), value) for key, value in pairs)


def _rows(text: str) -> list[list[str]]:
    """By the delimiter that splits the most lines. Titles, comments and empty columns are left out."""

    def table(delimiter: str) -> list[list[str]]:
        lines = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
        rows = [[cell.strip() for cell in row] for row in lines]
        return [row for row in rows if any(row) and not row[0].startswith(("# ", "sep="))]

    def splits(rows: list[list[str]]) -> tuple[int, list[int]]:
        widths = sorted(len(row) for row in rows if len(row) > 1)
        return len(widths), widths[-2:]

    rows = max(map(table, ",;\t|"), key=splits)
    titles = next((index for index, row in enumerate(rows) if sum(map(bool, row)) > 1), 0)
    used = sorted({index for row in rows[titles:] for index, cell in enumerate(row) if cell})
    return [[row[index] for index in used if index < len(row)] for row in rows[titles:]]


def _from_asterisk(text: str) -> Pairs:
    """`key=value` lines. Any other text, such as a transcript, gives nothing."""
    for found in re.finditer(r"(?m)^[ \t]*([\w.-]+)[ \t]*=(.*)$", "\n".join(text.splitlines())):
        yield found[1].lower(), found[2]
        if found[1].lower() == "callerid":
            yield "caller", found[2]
