"""Which split is read. Files are grouped as `datasets.load_dataset` groups them."""

import pytest

import eigendigits
from eigendigits.datasets import read_dataset
from eigendigits.errors import DatasetError
from tests.support.commands import cli
from tests.support.data import ROOT
from tests.support.dataset_files import write_folders, write_idx, write_parquet

SEVEN = ROOT / "docs" / "7.png"


def shards(folder, *names):
    """Each has one row, whose label is the shard's place among them."""
    for n, name in enumerate(names):
        write_parquet(folder / f"{name}.parquet", [SEVEN], [n])
    return folder


def read(data, default, split=None):
    dataset = read_dataset(data, default, split)
    return dataset.split, dataset.labels.tolist()


@pytest.mark.parametrize("word", ["val", "valid", "validation", "dev", "eval", "testing"])
@pytest.mark.parametrize("pattern", ["{}", "data/{}-00000-of-00001", "{}/0000", "digits_{}.1"])
def test_the_other_split_is_evaluated_whatever_it_is_called(tmp_path, pattern, word):
    data = shards(tmp_path / "hub", pattern.format("train"), pattern.format(word))
    assert [read(data, default)[1] for default in ("train", "test")] == [["0"], ["1"]]


def test_a_shard_with_a_longer_name_is_a_split_of_its_own(tmp_path):
    names = ["train-00000-of-00001", "test-00000-of-00002", "test-00001-of-00002"]
    names += ["test_rotated-00000-of-00001", "validation-00000-of-00001"]
    data = shards(tmp_path / "hub", *(f"data/{name}" for name in names))
    for folder in (data, data / "data"):
        assert read(folder, "test") == ("test", ["1", "2"])
        assert read(folder, "test", "test_rotated") == ("test_rotated", ["3"])
        assert read(folder, "test", "val") == ("validation", ["4"])


def test_a_word_inside_another_names_no_split(tmp_path):
    assert read(shards(tmp_path / "hub", "contest", "latest"), "test") == (None, ["0", "1"])


def test_the_training_split_is_never_taken_in_place_of_an_unknown_one(tmp_path):
    data = shards(tmp_path / "hub", "data/train-00000-of-00001", "data/holdout-00000-of-00001")
    with pytest.raises(DatasetError, match="no test split, only holdout, train; choose one with"):
        read(data, "test")
    assert read(data, "test", "holdout") == ("holdout", ["1"])


def test_folders_and_listings_have_the_same_rules(tmp_path, small):
    for name, label in {"train": 1, "val": 2}.items():
        write_folders(tmp_path / "d" / name, small.x_test[:1], [label])
    (tmp_path / "d.csv").write_text("file,label\ntrain/a.png,1\nval/b.png,2\n")
    (tmp_path / "e.csv").write_text("file,label,split\na.png,1,train\nb.png,2,val\n")
    for data in ("d", "d.csv", "e.csv"):
        assert read(tmp_path / data, "train") == ("train", ["1"])
        assert read(tmp_path / data, "test") == ("val", ["2"])


def test_classes_may_be_called_valid_and_invalid(tmp_path, small):
    data = write_folders(tmp_path / "d", small.x_test[:2], ["invalid", "valid"])
    assert read(data, "test") == (None, ["invalid", "valid"])


@pytest.mark.parametrize(("others", "split"), [(["val"], "validation"), ([], "train")])
def test_evaluate_says_which_split_it_read(tmp_path, others, split):
    data = shards(tmp_path / "hub", "train", *others)
    run = cli("evaluate", data)
    assert run.out.startswith(f"digits@1 on the {split} split: ")
    assert f"read the {split} split of {data}" in run.err
    assert (
        cli("evaluate", data, "--json").json["split"] == eigendigits.evaluate(data).split == split
    )


def test_train_says_which_split_it_read_and_takes_a_limit(tmp_path, small):
    write_idx(tmp_path / "d", "train", small.x_train, small.y_train)
    write_idx(tmp_path / "d", "t10k", small.x_test, small.y_test)
    run = cli("train", tmp_path / "d", "--recipe", "eigendigits", "--name", "few", "--limit", 100)
    assert "read the train split" in run.err
    expected = eigendigits.train(small.x_train[:100], small.y_train[:100], recipe="eigendigits")
    assert eigendigits.load("few").digest == expected.digest
