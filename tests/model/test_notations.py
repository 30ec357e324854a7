"""What the bundled reader makes of numbers as people write them, and of marks that are none."""

from pathlib import Path

import numpy as np
import pytest
from PIL import ImageDraw

from eigendigits.reading.results import Reading
from eigendigits.sheets.sheet import page_sheet, table_sheet
from eigendigits.sheets.stack import Scan
from tests.support import forms, notations
from tests.support.lines import printed

_IN_ITS_ALPHABET = [
    *(notations.minus_after, notations.filler, notations.dash_after, notations.score),
    *(notations.thousands_and_cents, notations.thousands_alone, notations.wide_gap),
    *(notations.sign_among_digits, notations.marks_among_digits, notations.struck_out),
]


@pytest.mark.parametrize("kind", _IN_ITS_ALPHABET, ids=lambda kind: kind.__name__)
def test_each_kind_is_mostly_right_and_else_flagged(reader, small, kind):
    rng = np.random.default_rng(0)
    cases = [kind(notations.Pen(small.x_test, small.y_test, None, rng), rng) for _ in range(12)]
    judged = [notations.judge(case, reader.read(case.picture, **case.options)) for case in cases]
    right, unnoticed = np.sum(judged, axis=0)
    assert right >= 9
    assert unnoticed == 0


@pytest.mark.parametrize(("written", "value"), [("350.-", 350), ("76,602.46", 76602.46)])
def test_plain_print_is_ok_with_its_value(reader, written, value):
    reading = reader.read(printed(written), format="number")
    assert (reading.value, reading.status) == (value, "ok")
    assert [character.label for character in reading.characters] == list(reading.text)


def test_a_lone_thousands_mark_is_uncertain_until_the_decimal_mark_is_given(reader):
    picture = printed("153.000")
    reading = reader.read(picture, format="number")
    assert reading.status == "uncertain"
    assert "153000 or 153.000" in reading.detail
    for decimal, value in ("comma", 153000), ("point", 153):
        reading = reader.read(picture, format="number", decimal=decimal)
        assert (reading.value, reading.status) == (value, "ok")


@pytest.mark.parametrize(
    ("cells", "value", "status"),
    [
        ([["245,612", "510"], ["693", "1,025,685"]], 245612, "ok"),
        ([["245,612", "1,025,685"], ["3,75", "40"]], 245.612, "ok"),
        ([["245,612", "510"], ["693", "40"]], 245612, "uncertain"),
    ],
)
def test_a_cell_takes_its_decimal_mark_from_its_column_or_its_table(reader, cells, value, status):
    first = reader.read(forms.ruled(cells, (210, 60)), grid="auto", format="number").cells[0][0]
    assert (first.value, first.status) == (value, status)


@pytest.mark.parametrize("format", [None, "digits", "number"])
@pytest.mark.parametrize("written", ["--45", "45--"])
def test_dashes_in_unused_boxes_are_filler(reader, written, format):
    reading = reader.read(forms.boxed(written), boxes=4, format=format)
    assert (reading.text, reading.status) == ("45", "ok")


def test_one_dash_in_the_first_box_may_be_a_minus(reader):
    assert reader.read(forms.boxed("-45"), boxes=3, format="number").status == "uncertain"
    reading = reader.read(forms.boxed("-45 "), boxes=4, format="number")
    assert (reading.value, reading.status) == (-45, "ok")
    assert reader.read(forms.boxed("4X5"), boxes=3).status != "ok"


@pytest.mark.parametrize("gap", [2, 4, 8])
def test_no_digit_of_the_line_is_left_out_of_an_ok_reading(reader, gap):
    canvas = printed(" ").resize((500, 120))
    canvas.paste(printed("6", 50, 0), (40 + 36 * gap, 42))
    ImageDraw.Draw(canvas).line([(38, 42), (38, 78)], 0, 3)
    reading = reader.read(canvas)
    assert reading.text == "16" if gap == 2 else reading.needs_checking


def test_a_cheque_with_a_stray_comma_is_not_ok_as_another_amount(reader, data):
    reading = reader.read(data / "amounts/test/b_car_003618.png")
    assert reading.text == "28.000" or reading.needs_checking


def test_the_spreadsheet_keeps_the_units_that_matter(reader):
    def scan(**fields):
        return Scan(Path("scan.png"), b"", Reading(status="ok", model=reader.identity, **fields))

    rows = [[("500", "g"), ("14", "%")], [("2", "kg"), ("20", "%")]]
    cells = [[scan(text=text, unit=unit).reading for text, unit in row] for row in rows]
    assert table_sheet([scan(cells=cells)]).rows == [["500 g", "14"], ["2 kg", "20"]]
    sheet = page_sheet([scan(text="54.24", unit="$"), scan(text="7")], None)
    assert [row[sheet.header.index("unit")] for row in sheet.rows] == ["$", None]
