"""The convolution kernels against a plain loop over the filter's taps."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from eigendigits.numerics.convolution import add_weight_gradient, convolve, input_gradient

windows = st.tuples(*[st.integers(1, most) for most in (5, 5, 4, 2, 3, 3)])
sides = st.tuples(st.integers(1, 12), st.integers(1, 12))


def plain(image, weights, window):
    rows, columns, down, across, row_gap, column_gap = window
    top = max((rows - 1) * row_gap + 1 - down, 0) // 2
    left = max((columns - 1) * column_gap + 1 - across, 0) // 2
    height, width, channels = image.shape
    padded = np.pad(image.astype(float), ((top, 20), (left, 20), (0, 0)))
    taps = weights[:-1].reshape(rows, columns, channels, -1)
    return weights[-1] + sum(
        padded[y * row_gap :, x * column_gap :][:height:down, :width:across] @ taps[y, x]
        for y, x in np.ndindex(rows, columns)
    )


def operands(size, channels, window):
    rng = np.random.default_rng([*size, *window])
    weights = rng.standard_normal((window[0] * window[1] * channels + 1, 64), np.float32)
    return rng.standard_normal((*size, channels), np.float32), weights, rng


@given(sides, st.sampled_from([1, 3, 32]), windows)
def test_a_convolution_is_the_sum_over_its_taps(size, channels, window):
    image, weights, _ = operands(size, channels, window)
    expected = plain(image, weights, window)
    np.testing.assert_allclose(convolve(image, weights, window), expected, atol=1e-3)


@given(sides, windows)
def test_the_gradients_give_the_change_that_a_step_makes(size, window):
    image, weights, rng = operands(size, 32, window)
    output = plain(image, weights, window)
    of_output = rng.standard_normal(output.shape, np.float32)
    of_weights = np.zeros_like(weights)
    add_weight_gradient(of_weights, image, of_output, window)
    of_image = input_gradient(image, weights[:-1].T.copy(), of_output, window)

    step = rng.standard_normal(weights.shape)
    change = np.vdot(plain(image, weights + step, window) - output, of_output)
    np.testing.assert_allclose(np.vdot(of_weights, step), change, rtol=1e-3, atol=0.05)
    step = rng.standard_normal(image.shape)
    change = np.vdot(plain(image + step, weights, window) - output, of_output)
    np.testing.assert_allclose(np.vdot(of_image, step), change, rtol=1e-3, atol=0.05)
