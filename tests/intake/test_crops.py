"""Characters that are cut out tightly, or not whole, and small empty cells."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from tests.support import grids, pictures


@given(st.sampled_from("02345679"), st.integers(20, 80), st.floats(0, 0.06), st.booleans())
def test_bold_blurred_print_with_no_margin_is_read(bundled, digit, size, blur, is_light):
    page, font = Image.new("F", (2 * size, 2 * size)), ImageFont.load_default(size)
    ImageDraw.Draw(page).text((size, size), digit, 1, font, "mm", stroke_width=size // 40)
    ink = ndimage.gaussian_filter(np.asarray(page), blur * size)
    ink = ink[ndimage.find_objects((ink > 0.4 * ink.max()).astype(int))[0]] / ink.max()
    levels = (60 + 100 * ink if is_light else 160 - 100 * ink).astype(np.uint8)
    assert bundled.classify(levels).label == digit


@pytest.mark.parametrize("margin", [0, 2])
def test_digits_cut_tightly_from_newspaper_grids_are_read(bundled, data, margin):
    sample = grids.boxes(grids.straightened(data, slice(1, None, 8), "printed"), margin)
    assert len(sample.labels) > 200
    assert np.mean(bundled.classify(sample.pictures).label == sample.labels) >= 0.93


def small_and_empty(kind):
    rng = np.random.default_rng(0)
    return [kind(None, rng).resize((48, 48), Image.Resampling.BOX) for _ in range(60)]


def test_a_small_empty_box_is_no_zero(bundled):
    assert "ok" not in bundled.classify(small_and_empty(pictures.boxed)).status


@pytest.mark.parametrize("kind", [pictures.cell, pictures.sudoku])
def test_the_lines_round_a_small_empty_cell_are_no_character(bundled, kind):
    assert np.mean(bundled.classify(small_and_empty(kind)).status == "blank") >= 0.9


def test_a_stroke_that_runs_off_the_picture_stays_with_its_digit(bundled):
    draw = ImageDraw.Draw(page := Image.new("L", (200, 200), 255))
    draw.line([(70, 50), (55, 125), (122, 118)], 0, 5, "curve")
    draw.line([(134, 60), (130, 200)], 0, 5)
    assert bundled.classify(page).label == "4"


@given(st.integers(30, 90), st.floats(0.15, 0.35), st.floats(0.25, 0.45), st.integers(20, 55))
def test_a_soft_shadow_across_a_small_picture_is_no_1(bundled, side, left, width, depth):
    shade = np.zeros((side, side))
    shade[:, round(left * side) : round((left + width) * side)] = depth
    paper = 235 - ndimage.gaussian_filter(shade, 0.05 * side)
    assert bundled.classify(paper.astype(np.uint8)).status != "ok"
