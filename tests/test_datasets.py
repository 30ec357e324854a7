"""Every layout, as people really save it, gives the same images or names the fault."""

import csv
import gzip
import re

import numpy as np
import pytest
from dataset_files import idx_file, write_folders, write_idx
from hypothesis import given
from hypothesis import strategies as st

from eigendigits.datasets import read_dataset
from eigendigits.datasets.spreadsheet import write_rows
from eigendigits.errors import DatasetError

HEADER = ["label", *(f"pixel{n}" for n in range(784))]


@pytest.fixture(scope="module")
def images(small):
    return small.x_test[:6]


@pytest.fixture(scope="module")
def labels(small):
    return small.y_test[:6]


@pytest.fixture(scope="module")
def rows(images, labels):
    return np.column_stack([labels, images.reshape(6, -1)]).tolist()


def assert_holds(path, images, labels, default="test", split=None):
    dataset = read_dataset(path, default, split)
    np.testing.assert_array_equal(dataset.pictures, images)
    np.testing.assert_array_equal(dataset.labels, None if labels is None else labels.astype(str))


def table(rows, delimiter=",", end="\n"):
    return "".join(delimiter.join(map(str, row)) + end for row in rows)


@pytest.mark.parametrize("packed", [True, False])
def test_an_idx_folder_gives_the_split_asked_for(tmp_path, images, labels, packed):
    write_idx(tmp_path, "train", images[:4], labels[:4], packed)
    write_idx(tmp_path, "t10k", images[4:], labels[4:], packed)
    assert_holds(tmp_path, images[:4], labels[:4], "train")
    assert_holds(tmp_path, images[4:], labels[4:], "test")
    assert_holds(tmp_path, images[:4], labels[:4], "test", split="train")


def test_the_only_split_is_read_unless_another_was_named(tmp_path, images, labels):
    assert_holds(write_idx(tmp_path, "train", images, labels), images, labels, "test")
    with pytest.raises(DatasetError, match="no test split, only train"):
        read_dataset(tmp_path, "train", "test")


def test_emnist_is_turned_upright_and_named_by_its_mapping(tmp_path, images):
    write_idx(tmp_path, "emnist-letters-test", images.transpose(0, 2, 1), np.arange(6) % 2 + 1)
    (tmp_path / "emnist-letters-mapping.txt").write_text("1 65 97\n2 66 98\n")
    assert_holds(tmp_path, images, np.array(list("ABABAB")))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda content: content[:-9], "cut short"),
        (lambda content: gzip.compress(content)[:-20], "cut short"),
        (lambda content: b"", "cut short"),
        (lambda content: b"<html>Not found, sorry</html>", "not an IDX file"),
        (lambda content: idx_file(np.zeros((5, 28, 28))), "5 images, but .* 6 labels"),
    ],
)
def test_a_cut_or_mismatched_idx_file_is_named(tmp_path, images, labels, spoil, cause):
    file = write_idx(tmp_path, "t10k", images, labels, False) / "t10k-images-idx3-ubyte"
    file.write_bytes(spoil(file.read_bytes()))
    with pytest.raises(DatasetError, match=f"{re.escape(str(file))} .*{cause}"):
        read_dataset(tmp_path, "test")


@pytest.mark.parametrize(
    "reshape",
    [
        lambda x, y: (x, y),
        lambda x, y: (x.reshape(6, 784), y[:, None]),
        lambda x, y: (x[..., None] / 255, y.astype(float)),
        lambda x, y: (x.astype(np.int64), np.eye(10)[y]),
    ],
    ids=["plain", "flat", "unit floats", "one-hot"],
)
def test_a_keras_archive_may_hold_any_usual_shape(tmp_path, images, labels, reshape):
    x, y = reshape(images, labels)
    np.savez(tmp_path / "d.npz", x_train=x[:1], y_train=y[:1], x_test=x, y_test=y)
    assert_holds(tmp_path / "d.npz", images, labels)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"pictures": np.zeros(3)}, "holds pictures; expected x_train"),
        ({"x": np.zeros((3, 28, 28)), "y": np.zeros(2)}, "3 images but 2 labels"),
        ({"x": np.full((2, 28, 28), -1), "y": np.zeros(2)}, r"\[0\] has the value -1"),
        ({"x": np.array([None, {}]), "y": np.zeros(2)}, "plain arrays"),
    ],
)
def test_a_faulty_archive_is_named(tmp_path, arrays, cause):
    np.savez(tmp_path / "d.npz", **arrays)
    with pytest.raises(DatasetError, match=rf"d\.npz.*{cause}"):
        read_dataset(tmp_path / "d.npz", "test")


def unit(rows):
    return [[label, *(f"{level / 255:.6f}" for level in levels)] for label, *levels in rows]


SAVED_AS = {
    "kaggle": lambda rows: table([HEADER, *rows]),
    "no header": table,
    "excel": lambda rows: "\ufeff" + table([HEADER, *rows], ";", "\r\n"),
    "a separator line": lambda rows: "sep=;\n" + table([HEADER, *rows], ";"),
    "tabs": lambda rows: table(rows, "\t"),
    "blank rows": lambda rows: table([[], HEADER, rows[0], [""] * 785, *rows[1:], []]),
    "trailing commas": lambda rows: table([HEADER, *rows], ", ", ",\n"),
    "0..1": lambda rows: table(unit(rows)),
    "decimal commas": lambda rows: table(unit(rows), ";").replace(".", ","),
    "numpy": lambda rows: table([[f"{cell:.18e}" for cell in row] for row in rows]),
    "pandas": lambda rows: table([["", *HEADER], *([n, *row] for n, row in enumerate(rows))]),
    "label last": lambda rows: table([[*row[1:], row[0]] for row in [HEADER, *rows]]),
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_a_table_gives_the_same_images_however_it_was_saved(tmp_path, images, labels, rows, text):
    (tmp_path / "d.csv").write_bytes(text(rows).encode())
    assert_holds(tmp_path / "d.csv", images, labels)


@pytest.mark.parametrize("head", [[], [HEADER]], ids=["bare", "headed"])
def test_a_table_may_have_no_labels(tmp_path, images, rows, head):
    (tmp_path / "d.csv").write_text(table(row[1:] for row in head + rows))
    assert_holds(tmp_path / "d.csv", images, None)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda row: row[:-1], "784 cells"),
        (lambda row: [*row[:-1], "n/a"], "no number"),
        (lambda row: [*row[:-1], 256], "value 256"),
        (lambda row: [*row[:5], "", *row[6:]], "empty"),
        (lambda row: ["", *row[1:]], "no label"),
    ],
)
def test_a_faulty_row_is_named_by_its_line(tmp_path, rows, spoil, cause):
    (tmp_path / "d.csv").write_text(table([HEADER, rows[0], spoil(rows[1])]))
    with pytest.raises(DatasetError, match=rf"d\.csv, line 3, .*{cause}"):
        read_dataset(tmp_path / "d.csv", "test")


def test_a_table_in_utf_16_is_told_how_to_be_saved(tmp_path, rows):
    (tmp_path / "d.csv").write_text(table(rows), "utf-16")
    with pytest.raises(DatasetError, match="CSV UTF-8"):
        read_dataset(tmp_path / "d.csv", "test")


def test_folders_name_the_classes_and_strays_are_counted(tmp_path, images):
    write_folders(tmp_path / "train", images, ["sept", "deux", "sept", "é", "é", "deux"])
    write_folders(tmp_path / "test", images[:1], ["sept"])
    for stray in ("sept/.DS_Store", "sept/._000.png", "deux/Thumbs.db", "notes.txt"):
        (tmp_path / "train" / stray).write_text("stray")
    dataset = read_dataset(tmp_path, "train")
    assert dataset.labels.tolist() == ["deux", "deux", "sept", "sept", "é", "é"]
    assert dataset.skipped == 4
    assert len(read_dataset(tmp_path, "test")) == 1


def test_per_class_and_limit_keep_the_first_in_file_order(tmp_path, images):
    dataset = read_dataset(write_idx(tmp_path, "", images, np.array([1, 1, 1, 0, 0, 0])), "test")
    assert dataset.first(per_class=2).rows.tolist() == [0, 1, 3, 4]
    assert dataset.first(limit=4).rows.tolist() == [0, 1, 2, 3]


@given(st.text("=+-@\t\r\n ;,\"'a1", min_size=1))
def test_text_in_a_written_table_stays_one_cell_and_no_formula(tmp_path, text):
    write_rows(tmp_path / "out.csv", ["name", "number"], [[text, -1.5]])
    with (tmp_path / "out.csv").open(newline="") as file:
        _, (name, number) = csv.reader(file)
    assert name in (text, f"'{text}")
    assert not name.lstrip().startswith(tuple("=+-@"))
    assert number == "-1.5"


def test_named_columns_are_read_in_any_order_and_beside_others(small, tmp_path):
    head = ["label", "Remarks", *(f"pixel{n}" for n in range(784))]
    rows = [[f"{y}E+00", "fine", *x.ravel()] for x, y in zip(small.x_test[:3], "721", strict=True)]
    order = np.random.default_rng(0).permutation(len(head))
    np.savetxt(tmp_path / "shuffled.csv", np.array([head, *rows])[:, order], "%s", ",")
    dataset = read_dataset(tmp_path / "shuffled.csv", "train")
    np.testing.assert_array_equal(dataset.pictures, small.x_test[:3])
    assert dataset.labels.tolist() == ["7", "2", "1"]
