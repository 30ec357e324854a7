"""`evaluate` and `teach` with boxes, a grid or a region."""

import warnings
from itertools import product

import numpy as np
import pandas
import pytest
from PIL import Image

import eigendigits
from eigendigits.datasets.spreadsheet import write_rows
from eigendigits.errors import BadValueError, DatasetError, EigenDigitsWarning
from eigendigits.model.registry import Registry
from tests.support import forms
from tests.support.commands import cli
from tests.support.lines import printed, write_numbers
from tests.training.test_reader import quick_to_teach

TABLE = [["Mass", "470"], ["", ""], ["12.5", "36"]]


@pytest.fixture
def tables(tmp_path):
    """The first is labelled rightly, the second has one other number, and the third no table."""
    (folder := tmp_path / "tables").mkdir()
    for n, page in enumerate([forms.ruled(TABLE), forms.ruled(TABLE), printed("5")]):
        page.save(folder / f"{n}.png")
        write_rows(folder / f"{n}.csv", [], [*TABLE[:2], ["12.5", "38" if n else "36"]])
    return folder


def test_boxes_are_evaluated_within_a_region_and_in_pdfs(tmp_path):
    pages = [np.vstack([forms.boxed("7352"), forms.boxed(text)]) for text in ("2047", "3857")]
    data = write_numbers(tmp_path / "slips", list(map(Image.fromarray, pages)), ["2047", "3857"])
    (data / "1.png").write_bytes(forms.document([Image.fromarray(pages[1])]))
    options = "evaluate", data, "--model", "numbers", "--boxes", 4, "--json", "--region"
    assert [cli(*options, at).json["correct"] for at in ("0,0.5,1,1", "0,0,1,0.5")] == [2, 0]
    (data / "1.png").write_bytes(forms.document(list(map(Image.fromarray, pages))))
    assert "has 2 pages" in cli(*options, "0,0,1,1").err


def test_tables_are_scored_by_cell_and_a_missed_one_is_wrong_in_all(tables, tmp_path):
    answers, report = tmp_path / "answers.csv", tmp_path / "report.html"
    outputs = "--output", answers, "--report", report, "--against", "numbers"
    found = cli("evaluate", tables, "--model", "numbers", "--grid", "auto", *outputs, "--json").json
    assert (found["total"], found["correct"]) == (18, 11)
    assert (found["tables"]["total"], found["tables"]["correct"]) == (3, 1)
    assert '1.png, row 3, column 2",38,36,' in answers.read_text()
    assert "<b>38</b> read as <b>36</b>" in report.read_text()
    assert (found["options"]["grid"], found["characters"]["unread"]) == ("auto", 9)


@pytest.mark.parametrize(
    "label", ["5./.7", [[5, None], ["", "7"]], pandas.DataFrame([[5, None], [None, 7]])]
)
def test_a_tables_label_is_rows_of_cells_or_of_characters(reader, label):
    page = forms.ruled([["5", ""], ["", "7"]])
    assert eigendigits.evaluate([page], [label], model=reader, grid="2x2").correct == 4
    with pytest.raises(DatasetError, match="no table of 2x3 cells"):
        eigendigits.evaluate([page], [label], model=reader, grid="2x3")


def test_a_digit_model_refuses_a_readers_options(bundled):
    for work in eigendigits.evaluate, eigendigits.teach:
        with pytest.raises(BadValueError, match="boxes is for a reader"):
            work([printed("1")], ["1"], model=bundled, boxes=1)


def test_teaching_boxes_learns_each_boxs_digit(reader):
    """These forms stand for a hand whose 3 looks like a 7, and whose 7 like a 3."""
    texts = ["".join(digits) for digits in product("37", "37", "37", "45")]
    pages = [forms.boxed(text.translate(str.maketrans("37", "73"))) for text in texts]
    with warnings.catch_warnings(action="ignore", category=EigenDigitsWarning):
        taught = eigendigits.teach(pages[2:], texts[2:], model=quick_to_teach(reader, 60), boxes=4)
    before, after = (
        eigendigits.evaluate(pages[:2], texts[:2], model=model, boxes=4).correct
        for model in (reader, taught)
    )
    assert (before, after) == (0, 2)


def test_teaching_tables_takes_their_numbers_and_names_what_does_not_fit(reader, tables):
    Registry().store(quick_to_teach(reader, 2), "mine")
    run = cli("teach", tables, "--model", "mine", "--grid", "auto", "--json")
    assert (run.json["taught"], run.json["correct_before"]) == (6, 5)
    assert "left out 1 pictures" in run.err
    assert "2.png" in run.err


def test_a_missed_table_is_named_with_its_shape(reader):
    with pytest.warns(EigenDigitsWarning, match="found a grid of 3x2, not 1x2"):
        assert (
            eigendigits.evaluate([forms.ruled(TABLE)], ["12"], model=reader, grid="auto").correct
            == 0
        )


def test_a_subfolder_is_no_label_of_a_table(tables):
    for n, name in enumerate(["ann", "bob", "bob"]):
        (tables / name).mkdir(exist_ok=True)
        for file in tables.glob(f"{n}.*"):
            file.rename(tables / name / file.name)
    assert (
        cli("evaluate", tables, "--model", "numbers", "--grid", "3x2", "--json").json["correct"]
        == 11
    )


def test_print_that_is_taken_for_boxes_is_not_learned(reader, data):
    scans = sorted((data / "forms" / "tally-2014").glob("scan-[123].jpg"))
    with pytest.warns(EigenDigitsWarning, match="left out 3"), pytest.raises(DatasetError):
        eigendigits.teach(scans, ["197", "196", "429"], model=reader, boxes=3)
