from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hearsay_engine.errors import TrainingError
from hearsay_engine.labelled.manifest import (
    Example,
    for_evaluation,
    for_training,
    read_examples,
    set_aside,
    short_hash,
    unseen,
)
from hearsay_engine.walk import Ignored

CLEAN = "path,label,group,fold\nclips/café.wav,real,Zoë,1\nclips/b.wav,synthetic,tts,2\n"


def read(folder, text, encoding="utf-8"):
    (folder / "clips").mkdir(exist_ok=True)
    for name in ("café", "b", *range(40)):
        (folder / "clips" / f"{name}.wav").touch()
    (folder / "m.csv").write_bytes(text.encode(encoding))
    return read_examples(folder / "m.csv", Ignored([]))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace("\n", "\r").replace("é", "e\u0301"), "utf-8"),
        (CLEAN.replace(",", ";"), "cp1252"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        ("sep=;\nOur clips;;;\n;;;\n" + CLEAN.replace(",", ";") + ";;;\n\n", "utf-8"),
        (CLEAN.replace("path,label", "Path , LABEL").replace("real", " Real "), "utf-8"),
        (CLEAN.replace("/", "\\").replace(",1", ",1.0").replace("synthetic", "spoof"), "utf-8"),
    ],
)
def test_a_manifest_from_a_spreadsheet_reads_like_a_clean_one(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == read(tmp_path, CLEAN)
    assert [(e.label, e.group, e.fold) for e in read(tmp_path, CLEAN)] == [
        ("real", "Zoë", 1),
        ("synthetic", "tts", 2),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("real", "1"), "line 2: label is '1'"),
        (CLEAN.replace("b.wav", "c.wav"), "line 3: there is no file"),
        (CLEAN.replace(",2", ",2.5"), "line 3: fold"),
        (CLEAN.replace("path", "file"), "no header"),
        ("path,label\n", "lists no audio"),
    ],
)
def test_a_wrong_row_is_named(tmp_path, text, message):
    with pytest.raises(TrainingError, match=message):
        read(tmp_path, text)


def test_groups_stay_in_one_fold_and_the_holdout_is_never_trained_on(tmp_path):
    rows = [
        f"clips/{n}.wav,{('real', 'fake')[n % 2]},g{n % 14},{'test' if n > 33 else 'train'}"
        for n in range(40)
    ]
    examples = read(tmp_path, "\n".join(["path,label,group,split", *rows, "clips/39.wav,fake,g0,train"]))
    training = for_training(examples)
    assert len({(e.group, e.fold) for e in training}) == 14
    assert {e.fold for e in training} == set(range(5))
    assert not {e.path for e in training} & {e.path for e in for_evaluation(examples)}


def test_one_group_is_too_few_to_train_on(tmp_path):
    with pytest.raises(TrainingError, match="at least two groups"):
        for_training(read(tmp_path, CLEAN))


def test_folders_give_labels_and_groups(tmp_path):
    for name in ("real/ann/1.wav", "real/ann/2.wav", "Synthetic/x.wav", "real/.DS_Store"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    examples = read_examples(tmp_path, Ignored([".DS_Store"]))
    assert sorted(e.group for e in examples) == ["real/ann", "real/ann", "synthetic/x.wav"]


def test_every_column_is_kept_and_a_row_can_be_a_key(tmp_path):
    text = "path;label;Kind;Mic;Start s;end_s\nclips/b.wav;Fake;TTS;lapel;0,5;1,25\n"
    (example,) = set(read(tmp_path, text))
    assert (example.kind, example.edit_s) == ("tts", (0.5, 1.25))
    assert [example.column(name) for name in ("mic", "label", "other")] == ["lapel", "synthetic", ""]
    assert read(tmp_path, text.replace("0,5;1,25", "NA;NA"))[0].edit_s is None
    with pytest.raises(TrainingError, match="line 2: start_s and end_s"):
        read(tmp_path, text.replace("1,25", "0:01"))


@given(st.lists(st.tuples(st.sampled_from(["real", "synthetic"]), st.integers(0, 12)), max_size=80))
def test_with_no_split_whole_groups_are_set_aside_in_any_order(rows):
    rows += [(label, f"{label}{n}") for label in ("real", "synthetic") for n in range(3)]
    examples = [Example(Path(str(n)), label, str(group)) for n, (label, group) in enumerate(rows)]
    held, training = set_aside(examples), for_training(examples)
    assert set(held) == set(set_aside(examples[::-1]))
    assert {e.label for e in held} == {"real", "synthetic"}
    assert len(held) + len(training) == len(examples)
    assert len(held) <= max(len(examples) / 5 + 1, 2)
    assert not {e.group for e in held} & {e.group for e in training}
    assert len({(e.group, e.fold) for e in training}) == len({e.group for e in training})
    assert not set_aside([replace(example, split="train") for example in examples])


def test_a_model_is_evaluated_on_what_it_has_not_seen(tmp_path):
    rows = [f"clips/{n}.wav,{('real', 'fake')[n % 2]},g{n % 10}" for n in range(40)]
    examples = read(tmp_path, "\n".join(["path,label,group", *rows]))
    for example in examples:
        example.path.write_text(example.path.name)
    training = for_training(examples)
    trained_on = {short_hash(example.path) for example in training[1:]}  # One came later, to a known group.
    assert len(set_aside(examples)) == 8
    assert set(unseen(for_evaluation(examples), trained_on)) == set(set_aside(examples))
    assert unseen(for_evaluation(examples), {1, 2}) == examples


def test_a_group_in_two_manifests_has_one_fold(tmp_path):
    rows = [f"clips/{n}.wav,{('real', 'fake')[n % 2]},g{n},train,{n // 2}" for n in range(6)]
    first = read(tmp_path, "\n".join(["path,label,group,split,fold", *rows]))
    second = read(tmp_path, "path,label,group\nclips/9.wav,fake,g5\n")
    assert {e.fold for e in for_training(first + second) if e.group == "g5"} == {2}
