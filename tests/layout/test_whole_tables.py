"""Ruled tables as offices print them: no row is lost, and no cell is cut or made up."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from eigendigits.reading.fields import Field, Grid
from eigendigits.reading.locate import ruled
from tests.layout.test_tables import CELLS, texts
from tests.support import forms, tables
from tests.support.servers import InProcess, picture_file


@pytest.mark.parametrize("kind", tables.KINDS)
@settings(max_examples=3)
@given(seed=st.integers(0, 1000))
def test_a_photographed_table_has_its_shape_and_its_spans(reader, hand, kind, seed):
    rng = np.random.default_rng(seed)
    page, cells, spans = tables.printed(kind, hand, rng, (5, 3))
    found = np.array(reader.read(forms.photographed(page, rng), grid="auto").cells)
    assert found.shape == np.shape(cells)
    assert {at: cell.span for at, cell in np.ndenumerate(found) if cell.span} == spans


def written(page, place, text, size=34, shade=0):
    ImageDraw.Draw(page).text(place, text, shade, forms.font(size), "mm")
    return page


def merged():
    page = forms.ruled([["12", "47", "36"], ["", "", "52"], ["28", "73", "94"]])
    ImageDraw.Draw(page).rectangle((170, 132, 190, 189), 255)
    return written(page, (180, 160), "7168")


@pytest.mark.parametrize("quarters", range(4))
def test_a_merged_cell_is_read_whole_in_its_first_place(reader, quarters):
    first, covered, _ = reader.read(merged().rotate(90 * quarters, expand=True), grid="3x3").cells[
        1
    ]
    assert (first.text, first.span, first.status) == ("7168", (1, 2), "ok")
    assert (covered.status, covered.span) == ("blank", None)


def test_over_http_a_span_is_rows_and_columns():
    body = picture_file(np.asarray(merged()))
    first, covered, _ = InProcess().post("/read?grid=auto", content=body).json()["cells"][1]
    assert (first["span"], "span" in covered) == ([1, 2], False)
    assert first["box"] == pytest.approx([70, 130, 290, 190], abs=3)


def test_numbers_with_no_rule_between_them_stay_in_their_columns(reader):
    page = forms.ruled(cells := [["12", "47", "36"], ["25", "68", "52"], ["28", "73", "94"]])
    ImageDraw.Draw(page).rectangle((170, 132, 190, 189), 255)
    assert texts(reader.read(page, grid="auto")) == cells


@pytest.mark.parametrize("fold", [np.s_[159:161], np.s_[:, 234:236]], ids=["across", "down"])
def test_a_fold_through_the_writing_is_no_rule(reader, fold):
    page = np.array(forms.ruled(cells := [["12", "47", "36"], ["25", "682", "52"]] * 2))
    page[fold] = page[fold] * 0.7
    assert texts(reader.read(page, grid="auto")) == cells


@pytest.mark.parametrize("row", [0, 2, 3])
def test_a_row_of_white_on_black_is_read(reader, row):
    page = np.array(forms.ruled(CELLS))
    band = page[70 + 60 * row : 130 + 60 * row, 70:400]
    band[:] = ~band
    assert texts(reader.read(page, grid="auto")) == CELLS


def test_headings_above_the_frame_keep_the_table_from_being_ok(reader):
    page = forms.ruled([["12", "47", "36"], ["28", "73", "94"]])
    assert (
        reader.read(written(page.copy(), (235, 40), "Marks for the term", 30), grid="auto").status
        == "ok"
    )
    for column, text in enumerate(["2024", "2025", "2026"]):
        written(page, (125 + 110 * column, 40), text, 28)
    table = reader.read(page, grid="auto")
    assert (table.status, table.detail) == ("uncertain", table.warning)
    assert table.warning == "writing goes on beyond the table that was found"


def test_two_lines_in_a_cell_are_no_number(reader):
    page = forms.ruled([["12", "47", "25"], ["", "73", "36"], ["52", "94", "68"]], (110, 90), 28)
    written(written(page, (125, 185), "36", 28), (125, 225), "52", 28)
    cell = reader.read(page, grid="auto").cells[1][0]
    assert (cell.text, cell.detail) == (None, "there are several lines of writing")


@pytest.mark.parametrize("quarters", range(4))
def test_headings_tell_the_way_up_of_sixes_and_nines(reader, quarters):
    cells = [["Left", "Middle", "Total"], ["689", "906", "888"], ["968", "609", "866"]]
    table = reader.read(
        forms.ruled(cells, (140, 60)).rotate(90 * quarters, expand=True), grid="auto"
    )
    assert texts(table)[1:] == cells[1:]


def test_strokes_in_a_column_of_marks_are_not_ok_and_a_pale_tick_is_not_blank(reader):
    page = forms.ruled([[number, ""] for number in ("12", "47", "36", "52", "28")])
    draw = ImageDraw.Draw(page)
    for top, shade in (70, 0), (130, 0), (190, 185):
        draw.line([(215, top + 32), (226, top + 46), (255, top + 14)], shade, 3)
    for x, top in (225, 250), (240, 250), (235, 310):
        draw.line([(x, top + 14), (x, top + 46)], 0, 3)
    cells = reader.read(page, grid="auto").cells
    assert [[cell.needs_checking for cell in row] for row in cells] == [[False, True]] * 5


def test_a_code_is_surer_in_a_column_of_its_like(reader):
    codes = [[code] for code in ("4980114", "5544252", "3865419", "9050005", "6322377", "7017123")]
    table, alone = (
        reader.read(forms.ruled(c, (110, 40), 15), grid="auto") for c in (codes, codes[-2:])
    )
    assert texts(table) == codes
    assert table.cells[-1][0].confidence > alone.cells[-1][0].confidence


def test_a_plain_decimal_stays_one_in_a_column_of_whole_numbers(reader):
    cells = [[text] for text in ("12", "47", "36", "7.5", "52", "28", "73")]
    assert texts(reader.read(forms.ruled(cells), grid="auto")) == cells


@pytest.mark.parametrize("pitch", [22, 36])
def test_a_full_table_of_the_largest_size_is_found(pitch):
    digits = np.random.default_rng(0).integers(0, 10, (50, 50)).astype(str)
    page = forms.ruled(digits, (pitch, pitch), round(0.6 * pitch))
    ((table,), _), *_ = ruled.locate(page, Field(grid=Grid(None)), None)
    assert table.shape == (50, 50)


def test_bare_squared_paper_and_dust_are_no_table(reader):
    blank = Image.new("L", forms.A4, 255)
    for page in forms.squared(blank), forms.scanned(blank, np.random.default_rng(1)):
        assert reader.read(page, grid="auto").detail == "found no table"
