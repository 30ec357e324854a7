"""Tables without rules, lists, and every number on a page."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

from tests.layout.test_tables import CELLS, texts
from tests.support import forms, tables
from tests.support.servers import InProcess, picture_file


def typed(cells, title=""):
    draw = ImageDraw.Draw(page := Image.new("L", (700, 600), 255))
    draw.text((90, 50), title, 0, forms.font(30))
    for (row, column), text in np.ndenumerate(cells):
        draw.text((200 + 150 * column, 120 + 55 * row), text, 0, forms.font(32), "ra")
    return page


def numbers(reading):
    return [number.text for number in reading.numbers]


@pytest.mark.parametrize("quarters", range(4))
def test_a_table_without_rules_keeps_its_shape_any_way_up(reader, quarters):
    page = typed(CELLS, "Depths in the north pond").rotate(
        90 * quarters + 6, 2, True, fillcolor=255
    )
    assert texts(reader.read(page, grid="auto")) == CELLS


def test_chalk_on_a_board_is_read(reader):
    assert texts(reader.read(ImageOps.invert(typed(CELLS)), grid="4x3")) == CELLS


@pytest.mark.parametrize("paper", tables.PAPERS)
@settings(max_examples=4)
@given(seed=st.integers(0, 1000), columns=st.integers(1, 4))
def test_a_photographed_list_has_its_shape_and_its_empty_cells(reader, hand, paper, seed, columns):
    rng = np.random.default_rng(seed)
    page, cells, _ = tables.unruled(paper, hand, rng, (5, columns))
    table = reader.read(forms.photographed(page, rng), grid="auto")
    blank = [[cell.status == "blank" for cell in row] for row in table.cells]
    assert blank == [[not text for text in row] for row in cells]


def test_rules_round_the_columns_alone_do_not_hide_the_rows(reader):
    cells = [["25", "68"], ["12", "47"], ["36", "52"], ["28", "73"], ["94", "30"]]
    draw = ImageDraw.Draw(page := typed(cells))
    for left in 90, 240:
        draw.rectangle((left, 110, left + 150, 165), outline=0, width=2)
        draw.rectangle((left, 164, left + 150, 390), outline=0, width=2)
    assert texts(reader.read(page, grid="auto")) == cells


def test_another_shape_is_reported(reader):
    assert reader.read(typed(CELLS), grid="5x3").detail == "found a grid of 4x3, not 5x3"


def test_a_number_far_below_a_list_keeps_it_from_being_ok(reader):
    table = reader.read(
        typed([["12"], ["47"], ["36"], ["52"], [""], [""], [""], ["147"]]), grid="auto"
    )
    assert (len(table.cells), table.status) == (4, "uncertain")
    assert "writing goes on" in table.detail


@pytest.mark.parametrize("quarters", range(4))
def test_all_gives_the_numbers_in_reading_order_and_no_words(reader, quarters):
    page = typed(CELLS, "Depths near the wharf, week 23").rotate(90 * quarters, expand=True)
    assert numbers(reader.read(page, all=True)) == ["23", *filter(None, np.ravel(CELLS))]


def test_all_passes_over_rules(reader):
    assert numbers(reader.read(forms.ruled(CELLS), all=True)) == [*filter(None, np.ravel(CELLS))]


def test_numbers_that_may_be_one_are_not_ok(reader):
    page = reader.read(typed([["12    500", "47"]]), all=True)
    statuses = [(number.text, number.status) for number in page.numbers]
    assert statuses == [("12", "uncertain"), ("500", "uncertain"), ("47", "ok")]
    assert page.detail == "2 of 3 numbers need checking"


@pytest.mark.parametrize(("title", "status"), [("", "blank"), ("Nothing here", "unfamiliar")])
def test_a_page_without_numbers_has_an_empty_list(reader, title, status):
    page = reader.read(typed([[]], title), all=True)
    assert (page.numbers, page.status) == ([], status)


def test_over_http_numbers_stand_in_place_of_text():
    body = picture_file(np.asarray(typed([["12.5"], ["-3"]])))
    reply = InProcess().post("/read?all=true&format=number", content=body).json()
    assert not {"text", "characters", "cells"} & set(reply)
    assert [number["value"] for number in reply["numbers"]] == [12.5, -3]
    left, top, right, bottom = reply["numbers"][1]["box"]
    assert left < 185 < right < 230
    assert 160 < top < 195 < bottom
