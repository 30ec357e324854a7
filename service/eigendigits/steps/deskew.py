"""Stands slanted writing upright, and can even out its size."""

import numpy as np
from pydantic import Field

from eigendigits.arrays import Array, Floats
from eigendigits.numerics.kernels import inlined, kernel
from eigendigits.numerics.lanes import LANES, load, padded, store
from eigendigits.numerics.moments import moments
from eigendigits.steps.base import Step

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
        return _deskew(batch, float(self.even_size), float(self.even_aspect))


@inlined
def _stride(ratio: float, strength: float) -> float:
    """Return the source pixels a step, for ink that is `ratio` times its usual size."""
    return float(min(max(ratio, 0.125), 2.0) ** strength)


@kernel
def _deskew(images: Array, even_size: float, even_aspect: float) -> Floats:
    """out[y, x] = in[row + v, column + u + slant v], bilinear, with zeros outside.

    v and u are y − H/2 and x − W/2, each times its stride.
    """
    count, height, width = images.shape
    source = np.zeros((height + 3, padded(width + 3)), np.float32)  # in a frame of zeros
    lines = np.empty((height, source.shape[1]), np.float32)
    starts = np.empty(height, np.float32)
    result = np.empty((count, height, width), np.float32)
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
            starts[y] = ink.column + ink.slant * v - width / 2 * across + 1

        for y in range(height):
            for x in range(width):
                from_x = starts[y] + np.float32(across) * np.float32(np.int32(x))
                from_x = min(max(from_x, np.float32(0)), np.float32(width + 1))
                left = np.uint32(from_x)
                first, second = lines[y, left], lines[y, left + np.uint32(1)]
                result[n, y, x] = first + (second - first) * (from_x - np.floor(from_x))
    return result
