"""Blurred and faint digits are read, in cells too, and empty cells stay blank."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from eigendigits.intake.morphology import blur as blurred
from tests.support import grids

DIGITS = list("0123456789")


def cell(text, side, blur, contrast, lines=0):
    """Print a digit in a cell 64 across, with lines as deep as given, and photograph it."""
    ink = Image.new("L", (64, 64))
    ImageDraw.Draw(ink).rectangle((0, 0, 63, 63), outline=lines, width=3)
    ImageDraw.Draw(ink).text((32, 32), text, 255, ImageFont.load_default(size=42), "mm")
    depth = ndimage.gaussian_filter(np.asarray(ink, float), blur)
    levels = 170 - depth * contrast / max(depth.max(), 1)
    levels += np.random.default_rng(0).normal(0, 1, levels.shape)
    return Image.fromarray(levels.astype(np.uint8)).resize((side, side), Image.Resampling.BILINEAR)


@pytest.mark.parametrize("lines", [0, 255], ids=["bare", "in its box"])
@pytest.mark.parametrize("side", [28, 64, 150])
def test_a_blurred_digit_of_low_contrast_is_read(bundled, side, lines):
    answers = bundled.classify([cell(digit, side, 2.5, 50, lines) for digit in DIGITS])
    wrong = answers.label != DIGITS
    assert wrong.sum() <= 1
    assert set(answers.status[wrong]) <= {"uncertain"}
    assert bundled.classify(cell("", side, 2.5, 50, lines)).status == "blank"


def test_a_digit_as_pale_as_a_stain_is_uncertain_and_not_blank(bundled):
    answers = bundled.classify([cell(digit, 64, 1.5, 19) for digit in "2357"])
    assert answers.label.tolist() == list("2357")
    assert set(answers.status) == {"uncertain"}
    assert answers.confidence.max() < 0.8


def test_a_stain_in_the_middle_is_never_ok(bundled):
    y, x = np.indices((64, 64)) - 32
    stains = [
        200 - depth * np.exp(-(y**2 + x**2) / width**2) for depth in (25, 60) for width in (6, 12)
    ]
    assert "ok" not in bundled.classify(np.array(stains, np.uint8)).status


@given(st.integers(20, 40), st.floats(0.5, 2))
def test_smoothing_is_scipys_away_from_the_border(side, sigma):
    image = np.random.default_rng(side).integers(0, 256, (side, side + 3), np.uint8)
    expected = ndimage.gaussian_filter(image.astype(float), sigma)
    np.testing.assert_allclose(
        blurred(image.astype(np.float32), sigma)[8:-8, 8:-8], expected[8:-8, 8:-8], atol=0.1
    )


@pytest.fixture(scope="module")
def photographed(data):
    return grids.straightened(data, slice(1, None, 2))


@pytest.mark.parametrize(("side", "trim"), [(28, 0), (50, 0.1)])
def test_the_cells_of_photographed_grids_are_read(bundled, photographed, side, trim):
    cells = grids.cells(photographed, side, trim)
    answers, empty = bundled.classify(cells.pictures), cells.labels == grids.EMPTY
    blank = answers.status == "blank"
    assert np.mean((answers.label == cells.labels)[~empty]) >= 0.97
    assert blank[~empty].mean() <= 0.005
    assert blank[empty].mean() >= 0.99
