"""The reader's small kernels against NumPy and SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import map_coordinates

from eigendigits.numerics.convolution import convolve
from eigendigits.reading import lines, picture
from eigendigits.reading.locate import detector
from eigendigits.reading.locate.detector import Detector
from eigendigits.reading.recognise.network import Layer
from eigendigits.training.reader.descent import initial_weights

rngs = st.integers(0, 999).map(np.random.default_rng)


@given(rngs)
def test_straightening_shifts_each_column(rng):
    """At this height the picture is not scaled down its columns, which are all alike."""
    column = np.full(60, 255, np.uint8)
    column[26:34] = rng.integers(128, size=8)
    size = lines.StripSize()
    line = lines.Line(np.array([0.0, 40]), np.array([22.0, 38]), size.digit_height, light=False)
    strip = lines.cut_strip(Image.fromarray(np.tile(column[:, None], 40)), line, size).ink[..., 0]
    y, x = np.indices(strip.shape)
    places = y + np.interp(x + 0.5, [0, strip.shape[1]], line.y) - size.height / 2
    expected = map_coordinates(255 - column, [places], float, order=1, mode="grid-constant")
    np.testing.assert_allclose(strip / strip.max(), expected / expected.max(), atol=1e-4)


@given(rngs)
def test_edge_strength_is_a_norm_of_differences(rng):
    pixels = rng.integers(256, size=(5, 9, 3), dtype=np.uint8)
    planes = np.dstack([pixels @ (0.299, 0.587, 0.114), pixels])
    expected = np.linalg.norm((planes[:, 2:] - planes[:, :-2]).reshape(-1, 4), 4, axis=0)
    np.testing.assert_allclose(picture._edge_strengths(pixels), expected)


@given(rngs)
def test_a_network_rectifies_and_skips(rng):
    network = Detector(layers=(Layer(channels=32), Layer(channels=32)))
    network = network.having(weights=initial_weights(network, rng))
    image = rng.standard_normal((4, 6, 3), np.float32)
    first, second, last = network.filters(network.weights)
    hidden = convolve(image, *first[:2]).clip(0)
    hidden += convolve(hidden, *second[:2]).clip(0)
    np.testing.assert_allclose(network.run(image), convolve(hidden, *last[:2]), atol=1e-5)


@given(rngs)
def test_marked_cells_are_those_that_score_from_left_to_right(rng):
    outputs, cells = rng.standard_normal((3, 5, 32), np.float32), np.empty((15, 5))
    cells = cells[: detector._marked_cells(outputs, 4, 4, cells)]
    scores = 1 / (1 + np.exp(-outputs[..., detector.SCORE].T))
    columns, rows = np.nonzero(scores > 0.3)
    offsets = outputs[rows, columns, detector.OFFSET] * detector.USUAL_HEIGHT
    expected = 4 * columns + 2, 4 * rows + 2 + offsets, scores[columns, rows]
    np.testing.assert_allclose(cells.T[[0, 1, 4]], expected, atol=1e-4)


@given(st.floats(-0.2, 0.2))
def test_cells_are_swept_into_lines_that_follow_their_slope(slope):
    x = np.repeat(np.arange(2.0, 120, 4), 2)
    rows = np.arange(len(x)) % 2
    cells = np.column_stack([x, 20 * rows + slope * x, *np.tile([[10], [1], [0.9]], len(x))])
    found = np.empty(len(x), np.int64)
    assert detector._sweep(cells, found, np.empty((detector.MAX_LINES + 1, 3))) == 2
    assert found.tolist() == rows.tolist()
    knots, centres, height, *_ = detector._fit_line(cells[rows == 1], 2.0)
    assert (knots[0], knots[-1], height) == pytest.approx((0, 120, 10))
    np.testing.assert_allclose(centres, 20 + slope * knots, atol=0.1)
