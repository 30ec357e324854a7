"""What the bundled reader makes of numbers as people write them, and of marks that are none."""

import numpy as np
import pytest
from PIL import ImageDraw, ImageFont

from eigendigits.datasets.spreadsheet import read_rows
from tests.support import forms, notations
from tests.support.commands import cli
from tests.support.lines import printed


@pytest.fixture(scope="module")
def judged(reader, small):
    """For each kind, how many of 12 are right, and how many are wrong and not flagged."""
    rng, counts = np.random.default_rng(0), {}
    for kind in notations.KINDS:
        cases = [kind(notations.Pen(small.x_test, small.y_test, None, rng), rng) for _ in range(12)]
        results = [notations.judge(c, reader.read(c.picture, **c.options)) for c in cases]
        counts[kind] = np.sum(results, axis=0)
    return counts


@pytest.mark.parametrize("kind", notations.KINDS, ids=lambda kind: kind.__name__)
def test_each_kind_is_mostly_right(judged, kind):
    assert judged[kind][0] >= 9


def test_at_most_one_in_a_hundred_is_wrong_and_not_flagged(judged):
    assert sum(unnoticed for _, unnoticed in judged.values()) <= 12 * len(judged) / 100


@pytest.mark.parametrize(
    ("written", "value", "unit"),
    [
        ("(87.81)", -87.81, None),
        ("79.21-", -79.21, None),
        ("350.-", 350, None),
        ("=42", 42, None),
        ("+42", 42, None),
        ("76,602.46", 76602.46, None),
        ("$54.24", 54.24, "$"),
        ("14%", 14, "%"),
        ("779 g", 779, "g"),
    ],
)
def test_plain_print_is_ok_with_its_value_and_unit(reader, written, value, unit):
    reading = reader.read(printed(written), format="number")
    assert (reading.value, reading.unit, reading.status) == (value, unit, "ok")
    assert [character.label for character in reading.characters] == list(reading.text)


@pytest.mark.parametrize(("written", "value", "unit"), [("€12", 12, "€"), ("3½", 3.5, None)])
def test_signs_beyond_ascii(reader, written, value, unit):
    try:
        font = ImageFont.truetype("FreeSans.ttf", 36)
    except OSError:
        pytest.skip("needs the font FreeSans")
    reading = reader.read(printed(written, font=font), format="number")
    assert (reading.value, reading.unit, reading.status) == (value, unit, "ok")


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


def test_a_score_and_a_time_among_whole_numbers_stay_as_written(reader):
    cells = [["12", "7/10"], ["9:56", "11"]]
    found = reader.read(forms.ruled(cells), grid="auto").cells
    assert [[cell.text for cell in row] for row in found] == cells


def test_a_mark_in_a_ring_in_a_cell_is_read(reader):
    page = forms.ruled([["17", "4"], ["8", "12"]], (130, 100))
    for x in 135, 265:
        ImageDraw.Draw(page).ellipse([x - 36, 86, x + 36, 154], outline=0, width=2)
    assert [cell.text for cell in reader.read(page, grid="auto").cells[0]] == ["17", "4"]


@pytest.mark.parametrize("format", [None, "digits", "number"])
@pytest.mark.parametrize("written", ["XX45", "X45X", "--45", "45--"])
def test_crosses_and_dashes_in_unused_boxes_are_filler(reader, written, format):
    reading = reader.read(forms.boxed(written), boxes=4, format=format)
    assert (reading.text, reading.status) == ("45", "ok")


def test_one_dash_in_the_first_box_may_be_a_minus(reader):
    assert reader.read(forms.boxed("-45"), boxes=3, format="number").status == "uncertain"
    reading = reader.read(forms.boxed("-45 "), boxes=4, format="number")
    assert (reading.value, reading.status) == (-45, "ok")
    assert reader.read(forms.boxed("4X5"), boxes=3).status != "ok"


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize(("gap", "pen"), [(30, 4), (60, 10)])
def test_plain_bars_are_ok(reader, count, gap, pen):
    canvas = printed(" ").resize((300, 200))
    for n in range(count):
        ImageDraw.Draw(canvas).line([(80 + n * gap, 50), (80 + n * gap, 150)], 0, pen)
    reading = reader.read(canvas)
    assert (reading.text, reading.status) == ("1" * count, "ok")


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


def test_the_spreadsheet_keeps_the_units_that_matter(tmp_path):
    def rows(picture, *options):
        picture.save(file := tmp_path / "scan.png")
        cli("read", file, *options, "--output", tmp_path / "out.csv")
        return [list(cells) for _, cells in read_rows(tmp_path / "out.csv")]

    table = forms.ruled([["500 g", "14%"], ["2 kg", "20%"]], (170, 70))
    assert rows(table, "--grid", "auto") == [["500 g", "14"], ["2 kg", "20"]]
    assert dict(zip(*rows(printed("$54.24")), strict=True)).items() >= {("unit", "$")}
