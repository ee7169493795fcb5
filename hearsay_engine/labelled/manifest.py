"""Reads labelled audio from a manifest, or from real/ and synthetic/ folders."""

import csv
import hashlib
import io
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from hearsay_engine.errors import TrainingError
from hearsay_engine.files import sha256_of, text_of
from hearsay_engine.grouping import grouped
from hearsay_engine.walk import Ignored, files_under
from hearsay_engine.wording import listed

REAL, SYNTHETIC, NONSPEECH = "real", "synthetic", "nonspeech"
FOLDS = 5
HELD_SHARE = 0.2  # Of each class, where no row is marked as the holdout.
TRAINED_ON = "trained_on"  # The calibration's array of its training files' `short_hash`, as uint64.
_LABELS = {
    **dict.fromkeys([REAL, "bonafide", "bona fide", "bona-fide", "genuine"], REAL),
    **dict.fromkeys([SYNTHETIC, "spoof", "fake"], SYNTHETIC),
    NONSPEECH: NONSPEECH,
}
_SPLITS = {"": "", "train": "train", "holdout": "holdout", "test": "holdout"}
_BLANKS = {"", "na", "n/a", "nan"}


@dataclass(frozen=True)
class Example:
    path: Path
    label: str
    group: str  # What a fold keeps together: a generator, a corpus or a speaker.
    source: str = ""
    speaker: str = ""
    page: str = ""  # Where it was published: `origin` up to its colon.
    split: str = ""
    fold: int | None = None
    kind: str = ""
    edit_s: tuple[float, float] | None = None  # The synthetic part, where the rest is real.
    columns: Mapping[str, str] = field(default_factory=dict, compare=False)  # Its row, as written.

    @property
    def generator(self) -> str:
        """What a report calls the maker of a synthetic example."""
        return self.columns.get("generator") or self.group.removeprefix(f"{SYNTHETIC}/")

    def column(self, name: str) -> str:
        """The row's value, with the defaults and the one spelling that the reader gave it."""
        read = {"label": self.label, "group": self.group, "source": self.source, "split": self.split}
        return {**self.columns, **read}.get(name, "")


def column_key(title: str) -> str:
    """`Start s` and `start_s` are one column."""
    return "_".join(title.lower().split())


def short_hash(path: Path) -> int:
    """The first 12 hex digits of a file's SHA-256: enough to know it again, and no more."""
    return int(sha256_of(path)[:12], 16)


def read_examples(data: Path, ignored: Ignored) -> list[Example]:
    examples = list(_from_folders(data, ignored) if data.is_dir() else _from_table(data))
    if not examples:
        raise TrainingError(
            f"{data} lists no audio. Give a manifest with `path` and `label` columns, "
            "or a folder that holds real/ and synthetic/."
        )
    return examples


def set_aside(examples: Sequence[Example]) -> list[Example]:
    """Where no row is marked as the holdout: whole groups with no split, about a fifth of each class.

    The choice follows from the groups' names and sizes, whatever the order of the rows.
    """
    if any(example.split == "holdout" for example in examples):
        return []
    speech = [example for example in examples if example.label != NONSPEECH]
    groups = grouped(speech, lambda example: example.group)
    room = {label: HELD_SHARE * count for label, count in Counter(e.label for e in speech).items()}
    # Training needs two folds of each class. A group with no fold will be given one of its own.
    left = Counter((e.label, e.group if e.fold is None else e.fold) for e in speech)
    folds_left = Counter(label for label, _ in left)
    held: list[Example] = []

    def take(own: list[Example]) -> bool:
        leaving = Counter((e.label, e.group if e.fold is None else e.fold) for e in own)
        emptied = Counter(key[0] for key, count in leaving.items() if count == left[key])
        if own[0].group not in groups or any(folds_left[label] - n < 2 for label, n in emptied.items()):
            return False
        left.subtract(leaving)
        folds_left.subtract(emptied)
        held.extend(groups.pop(own[0].group))
        return True

    free = [own for own in groups.values() if not any(example.split for example in own)]
    free.sort(key=lambda own: hashlib.sha256(ascii(own[0].group).encode()).digest())
    for own in free:
        sizes = Counter(example.label for example in own)
        if all(size <= room[label] for label, size in sizes.items()) and take(own):
            room = {label: space - sizes[label] for label, space in room.items()}
    for label in (REAL, SYNTHETIC):  # Where every group is too large, the smallest that can be spared.
        for own in sorted(free, key=len):
            if any(example.label == label for example in held):
                break
            if any(example.label == label for example in own):
                take(own)
    return held


def for_training(examples: Sequence[Example]) -> list[Example]:
    """Everything but the holdout, or what is set aside as one, each with a fold.

    A group never spans two folds, whichever manifests it is in.
    """
    held = {e.path for e in examples if e.split == "holdout"} | {e.path for e in set_aside(examples)}
    examples = [example for example in examples if example.path not in held]
    folds: dict[tuple[str, str], int] = {}
    for example in examples:
        key = example.label, example.group
        if example.fold is not None and folds.setdefault(key, example.fold) != example.fold:
            raise TrainingError(f"Group {example.group!r} is in two folds; it must stay in one.")
    choices = sorted(set(folds.values())) if len(set(folds.values())) > 1 else range(FOLDS)
    sizes = Counter((example.label, example.group) for example in examples)
    filled: Counter[tuple[str, int]] = Counter()
    by_name: dict[str, int] = {}  # A speaker's real and cloned speech stay together too.
    for label, group in sorted(sizes, key=lambda key: (key not in folds, -sizes[key])):
        emptiest = min((filled[label, fold], fold) for fold in choices)[1]
        fold = folds.setdefault((label, group), by_name.get(group, emptiest))
        by_name.setdefault(group, fold)
        filled[label, fold] += sizes[label, group]
    for label in (REAL, SYNTHETIC):
        if sum(kind == label for kind, _ in filled) < 2:
            raise TrainingError(
                f"Training needs {label} speech from at least two groups, in different folds, "
                "to be able to test on one that it has not seen."
            )
    return [replace(example, fold=folds[example.label, example.group]) for example in examples]


def for_evaluation(examples: Sequence[Example]) -> list[Example]:
    """The holdout if there is one, or else every row that is not marked as training data."""
    held = [example for example in examples if example.split == "holdout"]
    if chosen := held or [example for example in examples if not example.split]:
        return chosen
    raise TrainingError("Every row has split `train`. Mark the rows to evaluate as `holdout`.")


def unseen(examples: Sequence[Example], trained_on: Collection[int]) -> list[Example]:
    """Without the files that a model was trained on, nor the rest of their groups if those have no split.

    Of the data that trained it, this leaves what was set aside. Of any other data, it leaves all.
    """
    seen = {example for example in examples if trained_on and short_hash(example.path) in trained_on}
    groups = {example.group for example in seen}
    return [e for e in examples if e not in seen and (e.split or e.group not in groups)]


def _from_folders(root: Path, ignored: Ignored) -> Iterator[Example]:
    for folder in sorted(root.iterdir()):
        if folder.is_dir() and (label := _LABELS.get(folder.name.lower())):
            for file in sorted(Path(entry.path) for entry in files_under(folder, ignored, links=True)):
                first, *rest = file.relative_to(folder).parts
                yield Example(file.absolute(), label, f"{label}/{first}", first if rest else label)


def _from_table(path: Path) -> Iterator[Example]:
    for line, row in _rows(path):
        where = f"{path}, line {line}"
        label, split = row.get("label", "").lower(), row.get("split", "").lower()
        if label not in _LABELS:
            raise TrainingError(f"{where}: label is {label!r}. Allowed: {listed(_LABELS)}.")
        if split not in _SPLITS:
            raise TrainingError(f"{where}: split is {split!r}. Allowed: train, holdout or test.")
        fold = row.get("fold", "").replace(",", ".").partition(".")
        if _SPLITS[split] != "holdout" and any(fold) and not (fold[0].isdecimal() and not fold[2].strip("0")):
            raise TrainingError(f"{where}: fold is {row['fold']!r}, not a whole number.")
        name = row.get("path", "").replace("\\", "/")
        # macOS writes accents as separate characters, and may do so in only the name or the manifest.
        spellings = (name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name))
        file = next(filter(Path.is_file, ((path.parent / each).absolute() for each in spellings)), None)
        if file is None:
            raise TrainingError(f"{where}: there is no file {path.parent / name}.")
        source, speaker = row.get("source", ""), row.get("speaker", "")
        yield Example(
            path=file,
            label=_LABELS[label],
            group=row.get("group") or source or speaker or unicodedata.normalize("NFC", name),
            source=source or _LABELS[label],
            speaker=speaker,
            page=row.get("origin", "").partition(":")[0],
            split=_SPLITS[split],
            fold=int(fold[0]) if fold[0].isdecimal() else None,
            kind=row.get("kind", "").lower(),
            edit_s=_edit(row, where) if _LABELS[label] == SYNTHETIC else None,
            columns=row,
        )


def _edit(row: Mapping[str, str], where: str) -> tuple[float, float] | None:
    written = row.get("start_s", ""), row.get("end_s", "")
    if all(text.lower() in _BLANKS for text in written):
        return None
    with suppress(ValueError):
        start_s, end_s = (float(text.replace(",", ".")) for text in written)
        if 0 <= start_s < end_s:
            return start_s, end_s
    raise TrainingError(f"{where}: start_s and end_s are {written}. Give seconds, the start first.")


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Rows under the first line that names `path` and `label`, whichever delimiter makes it do so."""
    try:
        text = text_of(path.read_bytes())
    except OSError as error:
        raise TrainingError(f"{path}: {error.strerror}.") from error
    for delimiter in ",;\t|":
        table = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
        header: list[str] = []
        try:
            for row in table:
                cells = [cell.strip() for cell in row]
                if {"path", "label"} <= {cell.lower() for cell in cells}:
                    header = list(map(column_key, cells))
                elif header and any(cells) and not cells[0].startswith("# "):
                    yield table.line_num, dict(zip(header, cells, strict=False))
        except csv.Error as error:
            raise TrainingError(f"{path}, line {table.line_num}: {error}.") from error
        if header:
            return
    raise TrainingError(f"{path} has no header with `path` and `label`. Save it as CSV.")
