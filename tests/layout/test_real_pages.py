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


def test_grade_sheets(reader, data):
    """Half of the eight are found. A word, or a mark such as <tick>, is right with no text."""
    cells, texts = [], []
    for photo in sorted((data / "grade-sheets").glob("*.jpg")):
        if rows := reader.read(photo, grid="18x6", format="digits").cells:
            cells += [cell for row in rows for cell in row]
            with photo.with_suffix(".csv").open(encoding="utf-8") as file:
                texts += [text * text.isdigit() for row in csv.reader(file) for text in row]
    right, ok, wrong = tally(cells, texts)
    assert right >= 408
    assert ok >= 122
    assert wrong <= len(cells) * 11 / 432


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
