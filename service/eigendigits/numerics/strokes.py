"""Draws pen strokes, given as rows of x₀, y₀, x₁, y₁, radius and darkness."""

import numpy as np

from eigendigits.arrays import Floats
from eigendigits.numerics.kernels import kernel


@kernel
def draw(strokes: Floats, height: int, width: int) -> Floats:
    """Ink each pixel by its distance from the strokes, given in pixels. Thin ones come out pale."""
    canvas = np.zeros((height, width), np.float32)
    for x0, y0, x1, y1, radius, darkness in strokes:
        reach, strength = max(radius, 0.5) + 0.5, darkness * min(2 * radius, 1.0)
        dx, dy = x1 - x0, y1 - y0
        inverse = 1 / (dx * dx + dy * dy + 1e-12)
        left, right = max(int(min(x0, x1) - reach), 0), min(int(max(x0, x1) + reach) + 1, width)
        for y in range(max(int(min(y0, y1) - reach), 0), min(int(max(y0, y1) + reach) + 1, height)):
            for x in range(left, right):
                u, v = x + 0.5 - x0, y + 0.5 - y0
                t = min(max((u * dx + v * dy) * inverse, 0.0), 1.0)
                cover = min(reach - np.sqrt((u - t * dx) ** 2 + (v - t * dy) ** 2), 1.0)
                canvas[y, x] = max(canvas[y, x], cover * strength)
    return canvas
