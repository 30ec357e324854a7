"""Rows of boxes."""

from itertools import chain, combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from eigendigits.errors import BadValueError
from eigendigits.reading.fields import Field
from eigendigits.reading.locate import boxes
from eigendigits.reading.locate.boxes import _best_chain
from tests.support import forms

NUMBER = "20473857"
ROSTER = forms.student_numbers(100, np.random.default_rng(0))


def stacked(*slips):
    return Image.fromarray(np.vstack(slips))


@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("style", forms.STYLES)
def test_every_style_is_read_any_way_up(reader, style, quarters):
    reading = reader.read(forms.boxed(NUMBER, style).rotate(90 * quarters, expand=True), boxes=8)
    assert reading.text == NUMBER
    x, y = np.subtract(reading.corners[1], reading.corners[0])
    assert round(np.arctan2(-y, x) / (np.pi / 2)) % 4 == quarters


def test_each_character_has_its_box(reader):
    boxes = [c.box for c in reader.read(forms.boxed(NUMBER), boxes=8).characters]
    drawn = [(80 + 56 * n, 90, 136 + 56 * n, 160) for n in range(8)]
    assert np.abs(np.subtract(boxes, drawn)).max() <= 3


def test_scanned_cover_sheets_are_matched_with_their_roster(reader, hand):
    rng = np.random.default_rng(1)
    pages = [forms.scanned(forms.cover_sheet(ROSTER[n], hand, rng), rng, n % 4) for n in range(12)]
    readings = reader.read(pages, boxes=8, candidates=ROSTER)
    wrong = [r for r, number in zip(readings, ROSTER, strict=False) if r.text != number]
    assert len(wrong) <= 1
    assert all(reading.status != "ok" for reading in wrong)


def test_a_stranger_one_digit_from_a_candidate_is_not_ok(reader):
    reading = reader.read(forms.boxed(NUMBER), boxes=8, candidates=["20473852", "11111111"])
    assert reading.status == "uncertain"
    assert f"it looks like {NUMBER}" in reading.detail


@settings(max_examples=12)
@given(st.integers(5, 12), st.sampled_from([-1, 1]), st.sampled_from(forms.STYLES))
def test_another_count_is_reported_and_never_forced(reader, count, more, style):
    reading = reader.read(forms.boxed((NUMBER * 2)[:count], style), boxes=count + more)
    assert (reading.text, reading.status) == (None, "unfamiliar")
    assert reading.detail == f"found a row of {count} boxes, not {count + more}"


def test_empty_boxes_are_blank_and_one_empty_box_is_named(reader):
    assert reader.read(forms.boxed(" " * 8), boxes=8).status == "blank"
    reading = reader.read(forms.boxed("204 3857"), boxes=8)
    assert (reading.text, reading.status) == ("2043857", "uncertain")
    assert reading.detail == "box 4 is empty"


def test_a_blot_over_a_side_does_not_hide_the_row(reader):
    page = forms.boxed(NUMBER, "comb")
    ImageDraw.Draw(page).rectangle((238, 146, 258, 162), 0)
    left, _, right, _ = reader.read(page, boxes=8).box
    assert (left, right) == pytest.approx((80, 528), abs=6)


@pytest.mark.parametrize("top", [92, 95, 99, 102])
@pytest.mark.parametrize("place", [0, 2, 4])
def test_a_bar_along_the_top_of_its_box_is_neither_the_rule_nor_erased(reader, place, top):
    slip, left = forms.boxed("2043"[:place] + " " + "2043"[place:]), 80 + 56 * place
    ImageDraw.Draw(slip).line([(left + 7, top), (left + 48, top), (left + 30, 150)], 0, 5)
    reading = reader.read(slip, boxes=5)
    assert reading.text[place] == "7"
    assert [character.box[1] for character in reading.characters] == pytest.approx([90] * 5, abs=2)


@pytest.mark.parametrize("quarters", range(4))
def test_a_comb_is_erased_and_the_writing_over_its_ticks_is_not(reader, quarters):
    """The first tick runs from (80, 132) down. A 5 stands over it, and ends on it."""
    slip = forms.boxed(" 2047", "comb")
    five = [(115, 92), (80, 92), (80, 118), (118, 124), (112, 152), (80, 152)]
    ImageDraw.Draw(slip).line(five, 0, 3)
    (row,) = reader.pipeline.find(slip.rotate(90 * quarters, expand=True), Field(boxes=5))
    ink = row.cells[0].ink
    side = ink.levels[: -ink.margin, ink.margin - 2 : ink.margin + 3].max(axis=1)[::-1] > 90
    assert side[45:65].all()
    assert not side[14:26].any()


def test_a_mask_supplies_the_marks_that_have_no_box(reader):
    reading = reader.read(forms.boxed("240726", "grouped"), boxes=6, format="99/99/99")
    assert reading.text == "24/07/26"


def test_of_two_rows_region_chooses_one(reader):
    page = stacked(forms.boxed(NUMBER), forms.boxed("73552048"))
    assert "several rows" in reader.read(page, boxes=8).detail
    lower = reader.read(page, boxes=8, region=(0, 0.5, 1, 1))
    assert (lower.text, lower.detail) == ("73552048", None)
    assert lower.box == pytest.approx((80, 350, 528, 420), abs=3)


def test_boxes_on_squared_paper_are_found_without_measuring_its_squares(reader, monkeypatch):
    measured, measure = [], boxes._measured
    monkeypatch.setattr(boxes, "_measured", lambda *given: measured.append(1) or measure(*given))
    page = Image.new("L", forms.A4, 255)
    assert reader.read(forms.squared(page), boxes=8).detail == "found no row of 8 boxes"
    assert not measured
    page.paste(forms.boxed("72304857"), (200, 300))
    assert reader.read(forms.squared(page), boxes=8).text == "72304857"


def test_the_headings_of_an_empty_table_are_not_ok(reader):
    page = forms.ruled([list("12345678"), [""] * 8], (60, 60))
    assert reader.read(page, boxes=8).status != "ok"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"boxes": 0}, "from 1 to 40"),
        ({"boxes": 2, "format": "999"}, "has 3 digits"),
        ({"boxes": 8, "grid": "auto"}, "choose one"),
        ({"all": True, "grid": "auto"}, "choose one"),
        ({"header": True}, "give grid too"),
        ({"grid": "auto", "header": ","}, "such as a,b,c"),
        ({"grid": "9"}, "such as 9x9"),
        ({"grid": "100x100"}, "2,500 cells"),
        ({"region": "0,0,200,100"}, "from 0 to 1"),
        ({"region": "0.5,0,0.5,1"}, "left,top,right,bottom"),
        ({"every": 0}, "from 1"),
    ],
)
def test_a_bad_option_is_explained(reader, options, words):
    with pytest.raises(BadValueError, match=words):
        reader.read(forms.boxed("1"), **options)


@settings(max_examples=25)
@given(
    st.tuples(st.integers(5, 90), st.integers(5, 90)),
    st.integers(2, 30),
    st.sampled_from(
        [{"boxes": 1}, {"boxes": 3}, {"grid": "auto"}, {"region": (0.5, 0.5, 0.51, 0.51)}]
    ),
)
def test_no_small_pattern_of_lines_is_an_ok_number(reader, shape, pitch, options):
    picture = np.full(shape, 255, np.uint8)
    picture[::pitch] = picture[:, ::pitch] = 0
    reading = reader.read(picture, **options)
    for each in chain([reading], *reading.cells or ()):
        assert not (each.text and each.status == "ok")


@given(st.lists(st.integers(12, 30), min_size=2, max_size=4))
def test_no_row_scores_better_than_the_best_chain(steps):
    def score(chain):
        spans = [sides[list(pair)] for pair in chain]
        total = len(spans) if all(stop - start >= 14 for start, stop in spans) else -np.inf
        total -= 0.01 * sum(right - left - 1 for left, right in chain)
        for (a, b), (c, d) in pairwise(spans):
            uneven, gap = abs(b - a - (d - c)) / (1.5 + 0.1 * (d - c)), (c - b) / (d - c)
            total -= 0.4 * uneven**2 + 0.2 * gap if uneven < 1 and 0 <= gap < 1.2 else np.inf
        return total

    sides = np.cumsum([0, *steps])
    boxes = list(combinations(range(len(sides)), 2))
    rows = (row for count in range(len(sides)) for row in combinations(boxes, count))
    found = _best_chain(sides, np.ones(len(sides)), np.arange(sides[-1] + 1))
    assert score(found) == pytest.approx(max(map(score, rows)))


def test_a_hairline_dash_alone_in_its_boxes_is_no_number(reader):
    page = forms.boxed("   ")
    page.paste(0, (150, 125, 180, 126))
    reading = reader.read(page, boxes=3)
    assert (reading.text, reading.needs_checking) == (None, True)
