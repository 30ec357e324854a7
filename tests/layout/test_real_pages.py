"""Samples of other people's pictures. Each floor is just under what the bundled reader gets."""

import csv
import tomllib

import numpy as np
import pytest


def listed(folder, step=1):
    with (folder / "labels.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))[::step]


def tally(readings, texts):
    """How many are right, how many are `ok`, and how many of those are wrong."""
    right = np.array([(r.text or "") == text for r, text in zip(readings, texts, strict=True)])
    ok = np.array([reading.status == "ok" for reading in readings])
    return right.sum(), ok.sum(), (ok & ~right).sum()


@pytest.mark.parametrize(
    ("name", "least_right", "least_ok", "most_wrong"),
    [("amounts/test", 440, 275, 2), ("row-numbers", 125, 70, 2)],
)
def test_lone_numbers(reader, data, name, least_right, least_ok, most_wrong):
    rows = listed(data / name)
    readings = reader.read([data / name / row["file"] for row in rows], format="digits")
    right, ok, wrong = tally(readings, [row["text"] for row in rows])
    assert right >= least_right
    assert ok >= least_ok
    assert wrong <= most_wrong


def test_sudokus_in_newspapers(reader, data):
    rows = listed(data / "sudoku", 9)
    tables = reader.read([data / "sudoku" / row["file"] for row in rows], grid="9x9", format="9")
    cells = [cell for table in tables for row in table.cells for cell in row]
    texts = [cell.strip(".") for row in rows for cell in row["text"].replace("/", "")]
    right, ok, wrong = tally(cells, texts)
    assert right >= 966
    assert ok >= 495
    assert wrong <= 1


def test_a_sudoku_with_a_fold_through_its_last_row(reader, data):
    table = reader.read(data / "sudoku" / "printed-image1049.jpg", grid="auto")
    assert np.shape(table.cells) == (9, 9)


def grade_sheets(reader, data, step=1, **options):
    """Return the cells and their labels, by sheet, row and column."""
    photos = sorted((data / "grade-sheets").glob("*.jpg"))[::step]
    labels = [
        list(csv.reader(p.with_suffix(".csv").read_text("utf-8").splitlines())) for p in photos
    ]
    tables = reader.read(photos, grid="auto", **options)
    assert [np.shape(table.cells) for table in tables] == [(18, 6)] * len(photos)
    return np.array([table.cells for table in tables]), np.array(labels)


def test_grade_sheets(reader, data):
    cells, labels = grade_sheets(reader, data)
    right, ok, wrong = tally(cells[:, 1:, [0, 3]].ravel(), labels[:, 1:, [0, 3]].ravel())
    assert right >= 269
    assert ok >= 195
    assert wrong == 0
    is_other = (labels != "") & ~np.char.isdigit(labels)
    assert all(cell.needs_checking for cell in cells[is_other])
    assert not any(cell.text for cell in cells[np.char.isalpha(labels)])


def test_grade_sheets_with_their_words(reader, data):
    cells, labels = grade_sheets(reader, data, 3, ocr=True)
    assert [[cell.text for cell in row] for row in cells[:, 0]] == labels[:, 0].tolist()
    right, _, wrong = tally(cells[:, 1:, :4].ravel(), labels[:, 1:, :4].ravel())
    assert right >= 202
    assert wrong == 0
    assert all(cell.needs_checking for cell in cells[np.char.startswith(labels, "<")])


def test_a_cheques_pattern_is_no_table(reader, data):
    cheques = sorted((data / "amounts" / "test").glob("*.png"))[::10]
    tables = reader.read([*cheques, data / "amounts" / "test" / "a_car_000904.png"], grid="auto")
    assert max(len(table.cells) for table in tables) <= 1


def test_boxes_of_an_election_form(reader, data):
    """People write 050 or X50 for 50. The scans lie a little differently, hence the margin."""
    folder, readings, texts = data / "forms" / "tally-2014", [], []
    fields = tomllib.loads((folder / "form.toml").read_text("utf-8"))["fields"]
    for row in listed(folder):
        for name, field in fields.items():
            region = np.add(field["region"], [-0.02, -0.01, 0.02, 0.01])
            reading = reader.read(folder / row["file"], boxes=3, region=region, format="number")
            reading.text = reading.text and reading.text.lstrip("0")
            readings.append(reading)
            texts.append(row[name])
    right, _, wrong = tally(readings, texts)
    assert right >= 8
    assert wrong == 0
