"""Every layout, as people really save it, gives the same images or names the fault."""

import csv
import gzip
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigendigits.datasets import read_dataset
from eigendigits.datasets.labels import label_names
from eigendigits.datasets.spreadsheet import read_columns, write_rows
from eigendigits.errors import DatasetError, EigenDigitsWarning
from tests.support.dataset_files import idx_file, write_folders, write_idx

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


def label_last(rows):
    return [[*row[1:], row[0]] for row in rows]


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
    "label last, no header": lambda rows: table(label_last(rows)),
    "label last, numbered": lambda rows: table([range(785), *label_last(rows)]),
    "label last, any name": lambda rows: table([[*HEADER[1:], "Ziffer"], *label_last(rows)]),
    "titles": lambda rows: table(
        [["Scans; May, 2024"], [], ["by", "me", *[""] * 783], HEADER, *rows]
    ),
    "a title and no header": lambda rows: table([["Scans, May"], *rows], ";"),
    "a quoted semicolon": lambda rows: table([[*HEADER, '"a;b"'], *([*row, "x"] for row in rows)]),
    "two files joined": lambda rows: table([HEADER, *rows[:2], HEADER, *rows[2:]]),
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
        *((lambda row, cell=cell: [cell, *row[1:]], "missing") for cell in ("NaN", "#N/A", "NULL")),
        (lambda row: [-1, *row[1:]], "missing"),
    ],
)
def test_a_faulty_row_is_named_by_its_line(tmp_path, rows, spoil, cause):
    (tmp_path / "d.csv").write_text(table([HEADER, rows[0], spoil(rows[1])]))
    with pytest.raises(DatasetError, match=rf"d\.csv, line 3, .*{cause}"):
        read_dataset(tmp_path / "d.csv", "test")


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize("paper", ["black", "white", "noisy"])
def test_an_unnamed_label_column_is_found_in_sorted_rows(tmp_path, paper, last):
    noise = np.random.default_rng(0).integers(150, 256, (600, 4, 4))
    images = {"black": noise * 0, "white": noise * 0 + 255, "noisy": noise}[paper]
    images[:, 1:3] = noise[:, 1:3] // 2
    labels = np.arange(600) // 250
    rows = np.column_stack([labels, images.reshape(600, -1)]).tolist()
    (tmp_path / "d.csv").write_text(table(label_last(rows) if last else rows))
    assert_holds(tmp_path / "d.csv", images, labels)


def test_a_missing_pixel_column_is_counted_without_the_label(tmp_path, rows):
    (tmp_path / "d.csv").write_text(table(row[:-1] for row in [HEADER, *rows]))
    with pytest.raises(DatasetError, match="783 pixel columns beside `label`; expected 784"):
        read_dataset(tmp_path / "d.csv", "test", size=(28, 28))


def test_rows_past_the_limit_are_not_read(tmp_path, rows, labels):
    (tmp_path / "d.csv").write_bytes(table(rows * 50).encode() + b"\xff")
    assert read_dataset(tmp_path / "d.csv", "test", limit=2).labels.tolist() == ["7", "2"]


def test_a_lone_word_among_numeric_labels_is_pointed_out(tmp_path, rows):
    (tmp_path / "d.csv").write_text(table([HEADER, *rows, ["7?", *rows[0][1:]]]))
    with pytest.warns(EigenDigitsWarning, match=r"7\?"):
        read_dataset(tmp_path / "d.csv", "test")


def test_every_spelling_of_a_label_is_one_class():
    spellings = ["5", "５", "5 ", "\xa05\u200b", "5.0", 5.0, b"5"]
    assert set(label_names(np.array(spellings, object), 7, "y")) == {"5"}


@pytest.mark.parametrize("missing", [None, np.nan, "nan", "#DIV/0!", " "])
def test_a_missing_label_is_no_class(missing):
    with pytest.raises(DatasetError, match=r"y\[1\] has no label"):
        label_names(["7", missing], 2, "y")


def test_named_columns_stay_text_and_survive_being_written(tmp_path):
    texts = ["007", "-12.5", "=1+1", "-1+1", "a;b"]
    write_rows(tmp_path / "labels.csv", ["Text", "note", "File"], [[t, "", "f"] for t in texts])
    written = (tmp_path / "labels.csv").read_text().splitlines()
    assert written[1:5] == ["007,,f", "-12.5,,f", "'=1+1,,f", "'-1+1,,f"]
    read = read_columns(tmp_path / "labels.csv", ["file", "text"])
    assert [cells for _, cells in read] == [["f", text] for text in texts]


@pytest.mark.parametrize("inside", ["digits", "archive/digits", "archive/train"])
def test_the_folder_above_the_classes_gives_the_classes(tmp_path, images, inside):
    write_folders(tmp_path / inside, images[:3], "721")
    assert read_dataset(tmp_path, "train").labels.tolist() == ["1", "2", "7"]


@pytest.mark.parametrize(
    "folders", [["9/1", "9/2", "10/1", "10/2"], ["faces/ann", "faces/bob"], ["1", "NaN"]]
)
def test_folders_that_may_not_be_classes_are_refused_by_name(tmp_path, images, folders):
    dataset = read_dataset(write_folders(tmp_path, images[: len(folders)], folders), "train")
    with pytest.raises(DatasetError, match=r"(10|faces) holds folders|NaN has no label"):
        dataset.known_labels()


@pytest.mark.parametrize(
    "folders", ["7/ann 7/bob", "one/1 one/2 two/1 two/2", "7/1 7/2 plus/1 plus/2", "NA None null"]
)
def test_a_class_may_have_any_name_and_keep_its_pictures_in_folders(tmp_path, images, folders):
    write_folders(tmp_path, images[: len(folders.split())], folders.split())
    expected = [folder.split("/")[0] for folder in folders.split()]
    assert read_dataset(tmp_path, "train").labels.tolist() == expected


def test_each_writer_may_have_a_folder_of_digits(tmp_path, small):
    folders = [f"{writer}/{digit}" for writer in ("ann", "bob") for digit in range(10)]
    write_folders(tmp_path, small.x_test[:20], folders)
    assert read_dataset(tmp_path, "train").labels.tolist() == list("0123456789" * 2)


@pytest.mark.parametrize("folders", ["ann/1 bob/1", "ann/1 ann/2 bob/1 bob/2"])
def test_writers_with_few_digits_are_told_which_folders_were_taken(tmp_path, images, folders):
    write_folders(tmp_path, images[: len(folders.split())], folders.split())
    with pytest.warns(EigenDigitsWarning, match="took the inner folders .* if ann"):
        dataset = read_dataset(tmp_path, "train")
    assert dataset.labels.tolist() == [folder[-1] for folder in folders.split()]


def test_files_sort_as_people_count(tmp_path, images):
    write_folders(tmp_path, images[:3], ["s10", "s2", "s2"])
    (tmp_path / "s2/001.png").rename(tmp_path / "s2/page10.png")
    (tmp_path / "s2/002.png").rename(tmp_path / "s2/page2.png")
    names = [file.name for file in read_dataset(tmp_path, "train").pictures]
    assert names == ["page2.png", "page10.png", "000.png"]


def relabelled(rows, labels):
    return table([HEADER, *([label, *row[1:]] for label, row in zip(labels, rows, strict=True))])


def test_none_and_na_are_classes_among_words(tmp_path, images, rows):
    labels = ["EU", "NA", "None", "NULL", "EU", "SA"]
    (tmp_path / "d.csv").write_text(relabelled(rows, labels))
    assert_holds(tmp_path / "d.csv", images, np.array(labels))


def test_none_is_a_class_among_numbers_when_it_is_as_common_as_one(tmp_path, images, rows):
    labels = ["1", "2", "None"] * 2
    (tmp_path / "d.csv").write_text(relabelled(rows, labels))
    with pytest.warns(EigenDigitsWarning, match="line 4, and 1 more have the label 'None'"):
        assert_holds(tmp_path / "d.csv", images, np.array(labels))


def test_a_limit_is_shared_among_the_folders(tmp_path, images):
    write_folders(tmp_path, images, "aaabbc")
    assert read_dataset(tmp_path, "test", limit=4).labels.tolist() == list("aabc")


def test_a_picture_needs_no_extension(tmp_path, images):
    write_folders(tmp_path, images[:2], "72")
    (tmp_path / "7/000.png").rename(tmp_path / "7/scan")
    (tmp_path / "2/001.png").rename(tmp_path / "2/scan 10.32")
    (tmp_path / "2/README").write_text("Twos")
    dataset = read_dataset(tmp_path, "test")
    assert (len(dataset), dataset.ignored) == (2, (tmp_path / "2/README",))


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
    assert not name.lstrip().startswith(tuple("=+-@")) or re.fullmatch("-1*,?1+", name)
    assert number == "-1.5"


def test_named_columns_are_read_in_any_order_and_beside_others(small, tmp_path):
    head = ["label", "Remarks", *(f"pixel{n}" for n in range(784))]
    rows = [[f"{y}E+00", "fine", *x.ravel()] for x, y in zip(small.x_test[:3], "721", strict=True)]
    order = np.random.default_rng(0).permutation(len(head))
    np.savetxt(tmp_path / "shuffled.csv", np.array([head, *rows])[:, order], "%s", ",")
    dataset = read_dataset(tmp_path / "shuffled.csv", "train")
    np.testing.assert_array_equal(dataset.pictures, small.x_test[:3])
    assert dataset.labels.tolist() == ["7", "2", "1"]
