import pytest

from hearsay_engine.errors import TrainingError
from hearsay_engine.labelled.manifest import for_evaluation, for_training, read_examples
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
