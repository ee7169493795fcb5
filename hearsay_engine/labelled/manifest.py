"""Reads labelled audio from a manifest, or from real/ and synthetic/ folders."""

import csv
import io
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import charset_normalizer

from hearsay_engine.errors import TrainingError
from hearsay_engine.walk import Ignored, files_under
from hearsay_engine.wording import listed

REAL, SYNTHETIC, NONSPEECH = "real", "synthetic", "nonspeech"
FOLDS = 5
_LABELS = {
    **dict.fromkeys([REAL, "bonafide", "bona fide", "bona-fide", "genuine"], REAL),
    **dict.fromkeys([SYNTHETIC, "spoof", "fake"], SYNTHETIC),
    NONSPEECH: NONSPEECH,
}
_SPLITS = {"": "", "train": "train", "holdout": "holdout", "test": "holdout"}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # What spreadsheets write.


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


def read_examples(data: Path, ignored: Ignored) -> list[Example]:
    examples = list(_from_folders(data, ignored) if data.is_dir() else _from_table(data))
    if not examples:
        raise TrainingError(
            f"{data} lists no audio. Give a manifest with `path` and `label` columns, "
            "or a folder that holds real/ and synthetic/."
        )
    return examples


def for_training(examples: Sequence[Example]) -> list[Example]:
    """Everything but the holdout, each with a fold. A group never spans two folds."""
    held = {example.path for example in examples if example.split == "holdout"}
    examples = [example for example in examples if example.path not in held]
    folds: dict[tuple[str, str], int] = {}
    for example in examples:
        key = example.label, example.group
        if example.fold is not None and folds.setdefault(key, example.fold) != example.fold:
            raise TrainingError(f"Group {example.group!r} is in two folds; it must stay in one.")
    choices = sorted(set(folds.values())) if len(set(folds.values())) > 1 else range(FOLDS)
    sizes = Counter((example.label, example.group) for example in examples)
    filled: Counter[tuple[str, int]] = Counter()
    for label, group in sorted(sizes, key=lambda key: (key not in folds, -sizes[key])):
        emptiest = min((filled[label, fold], fold) for fold in choices)[1]
        filled[label, folds.setdefault((label, group), emptiest)] += sizes[label, group]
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
            group=row.get("group") or source or speaker or str(file),
            source=source or _LABELS[label],
            speaker=speaker,
            page=row.get("origin", "").partition(":")[0],
            split=_SPLITS[split],
            fold=int(fold[0]) if fold[0].isdecimal() else None,
        )


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Rows under the first line that names `path` and `label`, whichever delimiter makes it do so."""
    try:
        text = str(charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=1).best() or "")
    except OSError as error:
        raise TrainingError(f"{path}: {error.strerror}.") from error
    for delimiter in ",;\t|":
        table = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
        header: list[str] = []
        try:
            for row in table:
                cells = [cell.strip() for cell in row]
                if {"path", "label"} <= {cell.lower() for cell in cells}:
                    header = [cell.lower() for cell in cells]
                elif header and any(cells) and not cells[0].startswith("# "):
                    yield table.line_num, dict(zip(header, cells, strict=False))
        except csv.Error as error:
            raise TrainingError(f"{path}, line {table.line_num}: {error}.") from error
        if header:
            return
    raise TrainingError(f"{path} has no header with `path` and `label`. Save it as CSV.")
