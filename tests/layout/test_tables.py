"""Ruled tables."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps
from scipy import ndimage

from eigendigits.intake.morphology import smooth
from eigendigits.reading import pipeline
from eigendigits.reading.blur import deconvolve
from eigendigits.reading.layouts import Cells, Offer
from eigendigits.reading.locate.rules import Ruling
from tests.support import forms
from tests.support.servers import InProcess, picture_file

CELLS = [["12.5", "-3", "470"], ["", "28.4", "-0.75"], ["36", "7.2", ""], ["54", "", "203"]]


def texts(reading):
    return [[cell.text or "" for cell in row] for row in reading.cells]


@pytest.mark.parametrize("quarters", range(4))
def test_a_table_keeps_its_shape_any_way_up(reader, quarters):
    page = forms.ruled(CELLS).rotate(90 * quarters, expand=True)
    assert texts(reader.read(page, grid="auto")) == CELLS


def test_light_rules_on_a_dark_ground_are_read(reader):
    assert texts(reader.read(ImageOps.invert(forms.ruled(CELLS)), grid=(4, 3))) == CELLS


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_a_photographed_table_has_its_shape_and_its_empty_cells(reader, hand, seed):
    rng = np.random.default_rng(seed)
    page, cells = forms.table(hand, rng, (rng.integers(3, 6), rng.integers(2, 5)))
    reading = reader.read(forms.photographed(page, rng), grid="auto")
    blank = [[cell.status == "blank" for cell in row] for row in reading.cells]
    assert blank == [[not text for text in row] for row in cells]


@pytest.mark.parametrize("is_squared", [False, True])
def test_the_papers_own_lines_are_not_rules(reader, is_squared):
    page = np.array(forms.ruled(CELLS))
    for view in (page, page.T)[: 1 + is_squared]:
        view[10::25] = np.minimum(view[10::25], 205)
    assert texts(reader.read(page, grid="auto")) == CELLS


def test_a_slanting_stroke_is_a_1_unless_the_table_has_dates(reader):
    dates = [["24/07", "3/5"], ["28/04", "36"]]
    assert texts(reader.read(forms.ruled(dates, (150, 60)), grid="auto")) == dates
    numbers = forms.ruled([["24./", "36"], ["28.4", "7.2"]], (150, 60))
    cell = reader.read(numbers, grid="auto").cells[0][0]
    assert (cell.text, cell.status) == ("24.1", "uncertain")


def test_deconvolution_opens_the_hole_of_a_blurred_ring():
    radius = np.hypot(*np.ogrid[-25:26, -25:26])
    blurred = ndimage.gaussian_filter(200.0 * (abs(radius - 5) < 1.3), 2.8).round().astype(np.uint8)
    sharp = deconvolve(blurred, blurred.max(), 7)
    assert blurred[25, 25] > 0.6 * blurred.max()
    assert sharp[25, 25] < 0.3 * sharp.max()


def test_words_are_not_made_into_numbers(reader):
    reading = reader.read(forms.ruled([["Mass", "Day 1", "Total"], *CELLS]), grid="auto")
    assert [(cell.text, cell.status) for cell in reading.cells[0]] == [(None, "unfamiliar")] * 3
    assert reading.status == "uncertain"


def test_a_cell_that_is_too_long_to_read_does_not_lose_the_table(reader):
    reading = reader.read(forms.ruled([["47"], ["2583" * 12], ["36"]], (900, 50), 28), grid="3x1")
    assert texts(reading) == [["47"], [""], ["36"]]
    assert reading.cells[1][0].status == "unfamiliar"


def test_an_empty_table_in_grain_and_shadow_is_blank(reader):
    photo = forms.photographed(forms.ruled([[""] * 4] * 5), np.random.default_rng(0))
    reading = reader.read(photo, grid="5x4")
    assert {cell.status for row in reading.cells for cell in row} == {"blank"}
    assert reading.status == "ok"


def test_a_point_that_sits_on_the_rule_is_kept(reader):
    page = forms.ruled([["", "36"], ["47", "52"]], (140, 60))
    ImageDraw.Draw(page).text((140, 127), "28.4", 0, forms.font(40), "ms")
    assert texts(reader.read(page, grid="auto"))[0][0] == "28.4"


@pytest.mark.parametrize("grid", ["4x4", "3x3", "3x4"])
def test_another_shape_is_reported_and_never_forced(reader, grid):
    reading = reader.read(forms.ruled(CELLS), grid=grid)
    assert (reading.status, reading.cells) == ("unfamiliar", [])
    assert reading.detail == f"found a grid of 4x3, not {grid}"


def test_lines_of_print_that_line_up_are_no_table(reader):
    draw = ImageDraw.Draw(page := Image.new("L", forms.A4, 255))
    for n in range(10):
        draw.text(
            (110, 600 + 36 * n), "Fill in all the boxes, and hand it in.  " * 2, 0, forms.font(26)
        )
    forms.draw_boxes(page, (300, 300), 8, (56, 70))
    assert texts(reader.read(page, grid="auto")) == [[""] * 8]


@pytest.mark.parametrize("degrees", [-2, 1.5, 3])
def test_a_low_table_far_from_the_middle_keeps_its_columns_in_order(reader, degrees):
    page = Image.new("L", forms.A4, 255)
    page.paste(forms.boxed("72304857"), (330, 120))
    page = page.rotate(degrees, Image.BICUBIC, fillcolor=255)
    assert texts(reader.read(page, grid="auto")) == [list("72304857")]


def test_a_second_grid_at_the_edge_is_passed_over(reader):
    page = forms.ruled(CELLS)
    both = Image.fromarray(np.vstack([np.asarray(page)[160:-55], np.asarray(page)[45:]]))
    assert texts(reader.read(both, grid="auto")) == CELLS


def test_over_http_cells_stand_in_place_of_text():
    body = picture_file(np.asarray(forms.ruled(CELLS)))
    reply = InProcess().post("/read?grid=4x3&format=number", content=body).json()
    assert "text" not in reply
    values = [[float(text) if text else None for text in row] for row in CELLS]
    assert [[cell["value"] for cell in row] for row in reply["cells"]] == values
    assert reply["cells"][1][2]["box"] == pytest.approx([290, 130, 400, 190], abs=3)


@given(st.floats(-0.3, 0.3), st.floats(-4, 4))
def test_a_bent_and_broken_rule_is_traced_to_within_a_pixel(slope, bend):
    def curve(x):
        return 100 + slope * (x - 200) + bend * np.sin(x / 90)

    x, y = np.arange(400), np.arange(200)[:, None]
    ink = (1.5 - abs(y - curve(x))).clip(0, 1) * (x % 50 < 42)
    longest = Ruling(smooth((220 - 90 * ink).astype(np.uint8))).traces[0]
    assert longest.length > 370
    assert np.quantile(abs(longest.y - curve(longest.x)), 0.95) < 1


def test_a_new_locator_needs_only_its_entry_in_the_list(reader, monkeypatch):
    def halves(picture, field, detector):
        box = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (picture.width / 2, picture.height)
        yield Offer([Cells(np.array([[box, box + box[1]]]), is_table=True)])

    draw = ImageDraw.Draw(page := Image.new("L", (240, 70), 255))
    for x, text in (60, "47"), (180, "203"):
        draw.text((x, 35), text, 0, forms.font(34), "mm")
    assert reader.read(page, grid="auto").detail == "found no table"
    monkeypatch.setattr(pipeline, "LOCATORS", [*pipeline.LOCATORS, halves])
    assert texts(reader.read(page, grid="auto")) == [["47", "203"]]
