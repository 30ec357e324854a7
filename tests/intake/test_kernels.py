"""The intake's kernels agree with scipy.ndimage and plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage

from eigendigits.intake.arrays import grey_levels
from eigendigits.intake.background import _edges
from eigendigits.intake.framing import _thickened
from eigendigits.intake.morphology import close, dilate, erode, smooth
from eigendigits.intake.ready import are_ready
from eigendigits.intake.regions import holes, label
from eigendigits.intake.ruled_lines import _count_along

SHAPES = array_shapes(min_dims=2, max_dims=2, max_side=24)
REACHES = st.integers(0, 9)


def random_levels(shape, seed):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


@given(SHAPES, st.integers(0, 99), REACHES, REACHES)
def test_windows_give_the_greatest_and_least_value(shape, seed, down, across):
    image, window = random_levels(shape, seed), (2 * down + 1, 2 * across + 1)
    for ours, theirs in (dilate, ndimage.maximum_filter), (erode, ndimage.minimum_filter):
        np.testing.assert_array_equal(
            ours(image, down, across), theirs(image, window, mode="nearest")
        )


@given(SHAPES, st.integers(0, 99), REACHES, REACHES)
def test_closing_treats_the_border_as_going_on(shape, seed, down, across):
    image = random_levels(shape, seed)
    closed = ndimage.grey_closing(np.pad(image, 20, "edge"), (2 * down + 1, 2 * across + 1))
    np.testing.assert_array_equal(close(image, down, across), closed[20:-20, 20:-20])


@given(SHAPES, st.integers(0, 99), st.integers(0, 255), st.integers(0, 1))
def test_regions_have_the_right_numbers_bounds_areas_and_weights(shape, seed, level, diagonal):
    weights = random_levels(shape, seed)
    mask = weights > level
    expected, _ = ndimage.label(mask, ndimage.generate_binary_structure(2, 1 + diagonal))
    numbers, table = label(mask, weights, diagonal)
    np.testing.assert_array_equal(numbers, expected)
    assert table.T.tolist() == [
        [y.start, y.stop, x.start, x.stop, np.sum(expected == n), weights[expected == n].sum()]
        for n, (y, x) in enumerate(ndimage.find_objects(expected), 1)
    ]


@given(arrays(bool, SHAPES))
def test_holes_are_what_filling_adds(shape):
    inside, areas = holes(shape)
    np.testing.assert_array_equal(inside, ndimage.binary_fill_holes(shape) & ~shape)
    assert areas.sum() == inside.sum()


@given(SHAPES, st.integers(0, 99))
def test_smoothing_is_three_taps_each_way(shape, seed):
    expected = levels = random_levels(shape, seed)
    for axis in 0, 1:
        expected = (
            ndimage.convolve1d(expected.astype(int), [1, 2, 1], axis, mode="nearest") + 2
        ) >> 2
    np.testing.assert_array_equal(smooth(levels), expected)


@given(SHAPES, st.integers(0, 99), st.integers(0, 200))
def test_edge_energy_sums_the_squares_of_what_exceeds_the_noise(shape, seed, least):
    levels = random_levels(shape, seed)
    down, across = (np.diff(levels.astype(float), axis=axis) for axis in (0, 1))
    excess = np.maximum(down[:, :-1] ** 2 + across[:-1] ** 2 - least**2, 0)
    assert _edges(levels, least) == pytest.approx((excess**2).sum(), rel=1e-4)


@pytest.mark.parametrize("width", [1, 2, 4])
def test_a_thin_stroke_is_thickened_to_a_pen_of_mnists_width(width):
    thick = _thickened(np.ones((100, width), np.float32))
    assert thick[50].sum() / len(thick) == pytest.approx(2.2 / 20, abs=0.012)


@given(SHAPES, st.integers(0, 99))
def test_ink_is_counted_along_each_slope(shape, seed):
    (width, height), rng = shape, np.random.default_rng(seed)
    columns = rng.integers(0, 2, (width, height + 4), np.uint8)
    shifts = rng.integers(0, 5, (3, width), np.int32)
    _count_along(columns, shifts, counts := np.zeros((3, height), np.int16))
    expected = [sum(columns[x, y : y + height] for x, y in enumerate(row)) for row in shifts]
    np.testing.assert_array_equal(counts, expected)


@given(SHAPES, st.integers(0, 99), st.sampled_from([1, 255]))
def test_floats_are_rounded_to_grey_levels(shape, seed, white):
    values = np.random.default_rng(seed).random((1, *shape), np.float32) * white
    values[0, 0, 0] = white
    np.testing.assert_array_equal(grey_levels(values)[0], np.rint(values * (255 // white)))


def looks_like_mnist(image):
    if image.max() < 224:
        return False
    tall, wide = (np.ptp(image.nonzero(), axis=1) + 1) / 28
    runs, count = ndimage.label(image.any(axis=0))
    heights = sorted((image[:, runs == n + 1] >= 224).any(axis=1).sum() for n in range(count))
    return (
        0.022 < image.mean() / 255 < 0.43
        and abs(np.subtract(ndimage.center_of_mass(image), 14)).max() < 0.04 * 28
        and 0.62 < max(tall, wide) < 0.8
        and tall > 0.27
        and not (count > 1 and heights[-2] > 0.8 * heights[-1])
    )


def test_readiness_is_a_matter_of_ink_centre_span_and_number(small):
    digits = small.x_test[:60]
    split = digits * (np.arange(28) != 14)
    wide = digits.repeat(2, 2)[..., 14:42]
    images = np.concatenate([digits, ~digits, digits // 2, np.roll(digits, 1, 2), split, wide])
    expected = [looks_like_mnist(image) for image in images]
    assert 60 < sum(expected) < 240
    assert are_ready(images).tolist() == expected
