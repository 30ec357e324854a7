"""Stands slanted writing upright, and can even out its size."""

import operator

import numpy as np
from pydantic import Field

from eigendigits.arrays import Array, Floats, Ints
from eigendigits.numerics.calls import Call
from eigendigits.numerics.kernels import inlined, kernel
from eigendigits.numerics.moments import moments
from eigendigits.numerics.simd import LANES, load, padded, store
from eigendigits.steps.base import Step
from eigendigits.symbolic.functions import arange, where
from eigendigits.symbolic.tensor import Tensor, op

# The ink's standard deviations in a typical MNIST digit, as shares of the image's sides.
_USUAL_HEIGHT, _USUAL_WIDTH = 0.2, 0.15


class Deskew(Step):
    """Shear by cov(row, column) / var(row) of the ink, and centre its mass at (H/2, W/2)."""

    name = "deskew"
    needs_images = True
    learns = False

    even_size: float = Field(default=0, ge=0, le=1)
    """How far the ink is scaled towards the usual height: from 0, not at all, to 1, fully."""
    even_aspect: float = Field(default=0, ge=0, le=1)
    """How far it is then widened or narrowed towards the usual width."""

    def transform(self, batch: Array) -> Floats:
        return self.run(batch, operator.call)[0]

    def run(self, batch: Array, call: Call) -> tuple[Floats, None]:
        _, height, width = batch.shape
        source = np.zeros((height + 3, padded(width + 3)), np.float32)  # framed by zeros
        scratch = source, np.empty_like(source), np.empty_like(source, np.int32), source.copy()
        result = np.empty(batch.shape, np.float32)
        call(_deskew, batch, float(self.even_size), float(self.even_aspect), *scratch, result)
        return result, None

    def export(self, batch: Tensor) -> Tensor:
        height, width = batch.length(1).astype(float), batch.length(2).astype(float)
        y, x = arange(batch.length(1)).astype(float)[:, None], arange(batch.length(2)).astype(float)
        mass = batch.sum(1, 2, keepdims=True)

        def mean(values: Tensor) -> Tensor:
            total = (batch * values).sum(1, 2, keepdims=True)
            return where(mass > 0.0, total / mass, 0.0)

        def stride(variance: Tensor, usual: Tensor, strength: float) -> Tensor:
            return (op("Sqrt", variance) / usual).clip(0.125, 2.0) ** float(strength)

        row = where(mass > 0.0, mean(y), height / 2.0)
        column = where(mass > 0.0, mean(x), width / 2.0)
        dy, dx = y - row, x - column
        tall, both = op("Relu", mean(dy * dy)), mean(dy * dx)
        slant = where(tall > 1e-3, both / tall, 0.0)
        wide = op("Relu", mean(dx * dx) - slant * both)
        down = stride(tall, _USUAL_HEIGHT * height, self.even_size)
        across = down * stride(wide, down * _USUAL_WIDTH * width, self.even_aspect)

        v, u = (y - height / 2.0) * down, (x - width / 2.0) * across
        from_x = column + u + slant * v
        from_y = op("Expand", row + v, op("Shape", from_x))
        # GridSample's coordinates go from −1 to 1, between the image's outer edges.
        axes = (from_x + 0.5) / width, (from_y + 0.5) / height
        grid = op("Concat", *(each[:, :, :, None] for each in axes), axis=3) * 2.0 - 1.0
        return op("GridSample", batch[:, None], grid)[:, 0]


@inlined
def _stride(ratio: float, strength: float) -> float:
    """Return the source pixels a step, for ink that is `ratio` times its usual size."""
    return float(min(max(ratio, 0.125), 2.0) ** strength)


@kernel
def _deskew(
    images: Array,
    even_size: float,
    even_aspect: float,
    source: Floats,
    lines: Floats,
    lefts: Ints,
    fractions: Floats,
    result: Floats,
) -> None:
    """out[y, x] = in[row + v, column + u + slant v], bilinear, with zeros outside.

    v and u are y − H/2 and x − W/2, each times its stride.
    """
    count, height, width = images.shape
    for n in range(count):
        for y in range(height):
            for x in range(width):
                source[y + 1, np.uint64(x + 1)] = images[n, y, x]
        ink = moments(images[n])
        down = _stride(ink.height / (_USUAL_HEIGHT * height), even_size)
        across = down * _stride(ink.width / (down * _USUAL_WIDTH * width), even_aspect)

        for y in range(height):
            v = (y - height / 2) * down
            from_y = min(max(ink.row + v + 1, 0.0), height + 1.0)
            top = int(from_y)
            for x in range(0, source.shape[1], LANES):
                upper, lower = load(source, (top, x)), load(source, (top + 1, x))
                store(lines, (y, x), upper + (lower - upper) * (from_y - top))

        for y in range(height):
            v = (y - height / 2) * down
            start = np.float32(ink.column + ink.slant * v - width / 2 * across + 1)
            for x in range(source.shape[1]):
                from_x = start + np.float32(across) * np.float32(np.int32(x))
                from_x = min(max(from_x, np.float32(0)), np.float32(width + 1))
                lefts[y, x], fractions[y, x] = np.int32(from_x), from_x - np.floor(from_x)

        # Only this is left to be done a pixel at a time.
        for y in range(height):
            for x in range(width):
                left = np.uint64(np.uint32(lefts[y, x]))
                first, second = lines[y, left], lines[y, left + np.uint64(1)]
                result[n, y, x] = first + (second - first) * fractions[y, x]
