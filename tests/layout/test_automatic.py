"""layout=auto chooses by what is written."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from eigendigits.errors import BadValueError
from tests.support import forms, lines


def on_one_page(*parts):
    page = Image.new("L", (900, 800), 255)
    for n, part in enumerate(parts):
        page.paste(part, (40, 40 + 380 * n))
    return page


def texts(table):
    return [[cell.text or "" for cell in row] for row in table.cells]


def test_a_number_is_read_as_it_is_without_the_option(reader):
    picture = lines.printed("-12.5")
    assert reader.read(picture, layout="auto") == reader.read(picture)
    assert reader.read(Image.new("L", (400, 300), 255), layout="auto").status == "blank"


@pytest.mark.parametrize("style", ["joined", "apart", "comb"])
def test_boxes_are_counted(reader, style):
    found = reader.read(forms.boxed("20471", style), layout="auto")
    assert (found.text, found.boxes, found.status) == ("20471", 5, "ok")


@pytest.mark.parametrize(
    "cells", [[["12", "7", "15", "3"]], [["4.5", "28"], ["", "73"], ["6", "9"]]]
)
def test_cells_with_numbers_are_a_table(reader, cells):
    assert texts(reader.read(forms.ruled(cells), layout="auto")) == cells


def test_an_empty_grid_loses_to_a_number_and_alone_is_not_ok(reader):
    grid = forms.ruled([list("12345"), [""] * 5])
    found = reader.read(on_one_page(grid, forms.boxed("2047")), layout="auto")
    assert (found.text, found.status) == ("2047", "ok")
    assert "no number besides its headings" in reader.read(grid, layout="auto").warning


def test_numbers_in_two_places_are_not_ok_unless_the_candidates_choose(reader):
    page = on_one_page(forms.boxed("204783"), forms.boxed("73529"))
    found = reader.read(page, layout="auto")
    assert (found.text, found.detail) == ("204783", "the page also has 73529 in 5 boxes")
    assert (found.status, found.confidence) == ("uncertain", 0.5)
    found = reader.read(page, layout="auto", candidates=["73529", "11864"])
    assert (found.text, found.status) == ("73529", "ok")


def test_a_table_is_not_passed_over_for_a_longer_row_of_boxes(reader):
    table = forms.ruled([["125", "478"], ["286", "731"], ["904", "56"]])
    found = reader.read(on_one_page(table, forms.boxed("2410345")), layout="auto")
    assert (found.status, "the page also has" in found.detail) == ("uncertain", True)


def test_a_digit_beside_the_boxes_is_not_left_out_of_an_ok_reading(reader):
    ImageDraw.Draw(slip := forms.boxed("20471")).text((52, 125), "3", 0, forms.font(46), "mm")
    found = reader.read(slip, layout="auto")
    assert found.text == "320471" or found.status == "uncertain"


def test_real_tables_are_those_of_grid_auto(reader, data):
    photos = [min((data / name).glob("*.jpg")) for name in ("sudoku", "grade-sheets")]
    found = reader.read(photos, layout="auto")
    assert [np.shape(table.cells) for table in found] == [(9, 9), (18, 6)]


def test_it_goes_with_no_other_layout(reader):
    with pytest.raises(BadValueError, match="boxes and layout are both given"):
        reader.read(forms.boxed("20"), layout="auto", boxes=2)
