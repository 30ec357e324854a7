"""A two-dimensional convolution and its gradients, on images laid out as (rows, columns, channels).

All three are matrix products with the image's patches. The patches are never copied out: the
matrix is the padded image itself, read through one offset for each row and one for each column.
"""

from typing import TypeAlias

import numpy as np
from numba.core.registry import cpu_target

from eigendigits.arrays import Array, Floats
from eigendigits.numerics import simd
from eigendigits.numerics.kernels import inlined, kernel
from eigendigits.numerics.simd import store

Window: TypeAlias = tuple[int, int, int, int, int, int]
"""A filter's size, stride and dilation: each down, then across."""

# Six rows of sums stay in registers: 12 of AVX-512's 32, or 12 of AVX2's 16.
_WIDTH, _load, _zeros = (
    (simd.LANES, simd.load, simd.zeros)
    if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
    else (simd.HALF_LANES, simd.load_half, simd.zeros_half)
)


@kernel
def convolve(image: Floats, weights: Floats, window: Window) -> Floats:
    """Return P W + b for the patches P: an output pixel for each stride, with zeros outside.

    The last row of `weights` is b. Its columns are a multiple of `simd.LANES`.
    """
    padded, pixels, taps = _patches(image, window)
    channels = weights.shape[1]
    out = np.empty(len(pixels) * channels, np.float32)
    for pixel in range(len(pixels)):
        for channel in range(0, channels, _WIDTH):
            store(out, (pixel * channels + channel,), _load(weights, (len(taps), channel)))
    _multiply(
        out, _steps(len(pixels), channels), _steps(channels, 1), padded, pixels, taps, weights
    )
    return out.reshape(-(-len(image) // window[2]), -1, channels)


@kernel
def add_weight_gradient(total: Floats, image: Floats, of_output: Floats, window: Window) -> None:
    """Add Pᵀ G to the weights' rows of `total` and Σ G to its last, for the output's gradient G."""
    padded, pixels, taps = _patches(image, window)
    channels = total.shape[1]
    rows = of_output.reshape(len(pixels), channels)
    flat = total.reshape(-1)
    _multiply(flat, _steps(len(taps), channels), _steps(channels, 1), padded, taps, pixels, rows)
    for pixel in range(len(pixels)):
        for channel in range(channels):
            total[len(taps), channel] += rows[pixel, channel]


@kernel
def input_gradient(image: Floats, transposed: Floats, of_output: Floats, window: Window) -> Floats:
    """Return G Wᵀ, each patch added where it came from. `transposed` is W without b, transposed.

    The image's channels are a multiple of `simd.LANES`.
    """
    padded, pixels, taps = _patches(np.zeros_like(image), window)
    rows, columns = _steps(len(pixels), len(transposed)), _steps(len(transposed), 1)
    _multiply(padded, pixels, taps, of_output.reshape(-1), rows, columns, transposed)
    height, width, channels = image.shape
    start, row_length = _interior(width, channels, window)
    out = np.empty((height, width * channels), np.float32)
    for y in range(height):
        _copy(padded[start + y * row_length :], out[y], width * channels)
    return out.reshape(image.shape)


@inlined
def _copy(source: Floats, target: Floats, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@kernel
def _steps(count: int, step: int) -> Array:
    offsets = np.empty(count, np.uint64)
    for n in range(count):
        offsets[n] = n * step
    return offsets


@kernel
def _interior(width: int, channels: int, window: Window) -> tuple[int, int]:
    """Return where the image starts in its padded copy, and the length of a row of that."""
    rows, columns, down, across, row_gap, column_gap = window
    tall, wide = (rows - 1) * row_gap + 1, (columns - 1) * column_gap + 1
    row_length = (width + wide) * channels
    return max(tall - down, 0) // 2 * row_length + max(wide - across, 0) // 2 * channels, row_length


@kernel
def _patches(image: Floats, window: Window) -> tuple[Floats, Array, Array]:
    """Return the image in a frame of zeros, flat; each patch's offset; and each tap's within it."""
    height, width, channels = image.shape
    rows, columns, down, across, row_gap, column_gap = window
    start, row_length = _interior(width, channels, window)
    padded = np.zeros((height + rows * row_gap) * row_length, np.float32)
    for y in range(height):
        _copy(image[y].reshape(-1), padded[start + y * row_length :], width * channels)

    pixels, n = np.empty(-(-height // down) * -(-width // across), np.uint64), 0
    for y in range(0, height, down):
        for x in range(0, width, across):
            pixels[n], n = y * row_length + x * channels, n + 1
    taps, n = np.empty(rows * columns * channels, np.uint64), 0
    for y in range(rows):
        for x in range(columns):
            for channel in range(channels):
                taps[n], n = y * row_gap * row_length + x * column_gap * channels + channel, n + 1
    return padded, pixels, taps


@kernel
def _multiply(
    out: Floats, out_rows: Array, out_columns: Array, a: Floats, rows: Array, ks: Array, b: Floats
) -> None:
    """out[out_rows[i] + out_columns[j]] += Σₖ a[rows[i] + ks[k]] b[k, j], six rows at a time."""
    last = len(rows) - 1
    for j in range(0, b.shape[1], _WIDTH):
        for i in range(0, len(rows), 6):
            r0, r1, r2 = rows[i], rows[min(i + 1, last)], rows[min(i + 2, last)]
            r3, r4, r5 = rows[min(i + 3, last)], rows[min(i + 4, last)], rows[min(i + 5, last)]
            s0, s1, s2, s3, s4, s5 = _zeros(), _zeros(), _zeros(), _zeros(), _zeros(), _zeros()
            for k in range(len(ks)):
                offset, row = ks[k], _load(b, (k, j))
                s0 += row * a[r0 + offset]
                s1 += row * a[r1 + offset]
                s2 += row * a[r2 + offset]
                s3 += row * a[r3 + offset]
                s4 += row * a[r4 + offset]
                s5 += row * a[r5 + offset]
            sums = s0, s1, s2, s3, s4, s5
            for n in range(min(6, len(rows) - i)):
                place = (out_rows[i + n] + out_columns[j],)
                store(out, place, _load(out, place) + sums[n])
