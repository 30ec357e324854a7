"""Stands slanted writing upright."""

import numpy as np

from eigendigits.arrays import Array, Floats
from eigendigits.numerics.kernels import kernel
from eigendigits.numerics.lanes import LANES, load, padded, store
from eigendigits.numerics.moments import moments
from eigendigits.steps.base import Step


class Deskew(Step):
    """Shear by cov(row, column) / var(row) of the ink, and centre its mass at (H/2, W/2)."""

    name = "deskew"
    needs_images = True
    learns = False

    def transform(self, batch: Array) -> Floats:
        return _deskew(batch)


@kernel
def _deskew(images: Array) -> Floats:
    """out[y, x] = in[y + Δy, x + Δx + slant (y − H/2)], bilinear, with zeros outside."""
    count, height, width = images.shape
    # A shear shifts each row as a whole, so a margin of zeros replaces all bounds checks.
    margin = width + 1
    source = np.zeros((height + 2, 2 * margin + padded(width)), np.float32)
    # The last lanes of a row spill into the next, which is written afterwards.
    result = np.empty(count * height * width + LANES, np.float32)
    for n in range(count):
        for y in range(height):
            for x in range(width):
                source[y + 1, np.uint64(margin + x)] = images[n, y, x]
        _, row, column, slant = moments(images[n])
        for y in range(height):
            from_y = min(max(y + row - height / 2 + 1, 0.0), height + 1.0)
            from_x = column - width / 2 + slant * (y - height / 2) + margin
            from_x = min(max(from_x, 0.0), 2.0 * margin - 1)
            top, left = min(int(from_y), height), int(from_x)
            down, right = from_y - top, from_x - left
            for x in range(0, width, LANES):
                upper = load(source, (top, left + x)) * (1 - right)
                upper += load(source, (top, left + x + 1)) * right
                lower = load(source, (top + 1, left + x)) * (1 - right)
                lower += load(source, (top + 1, left + x + 1)) * right
                store(result, ((n * height + y) * width + x,), upper * (1 - down) + lower * down)
    return result[: count * height * width].reshape(count, height, width)
