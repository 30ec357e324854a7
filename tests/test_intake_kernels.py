"""The intake's kernels agree with scipy.ndimage."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage

from eigendigits.intake.morphology import close, dilate, erode
from eigendigits.intake.regions import holes, label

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
