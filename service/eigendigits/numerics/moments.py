"""Where an image's ink lies."""

from typing import NamedTuple

import numpy as np

from eigendigits.arrays import Array, Pixels
from eigendigits.numerics.kernels import inlined, kernel


class Moments(NamedTuple):
    row: float
    column: float
    slant: float
    """cov(row, column) / var(row)."""
    height: float
    """The standard deviation of the rows."""
    width: float
    """That of the columns, once the slant is taken out."""


@inlined
def moments(image: Array) -> Moments:
    """Weigh each pixel by its level. An empty image has its centre in the middle, and no size."""
    mass = sum_y = sum_x = sum_yy = sum_xy = sum_xx = 0.0
    for y in range(image.shape[0]):
        line, lever, inertia = np.float32(0), np.float32(0), np.float32(0)
        for x in range(image.shape[1]):
            level, arm = np.float32(image[y, x]), np.float32(np.int32(x))
            line += level
            lever += level * arm
            inertia += level * arm * arm
        mass += float(line)
        sum_y += y * float(line)
        sum_yy += y * y * float(line)
        sum_x += float(lever)
        sum_xy += y * float(lever)
        sum_xx += float(inertia)
    if mass <= 0:
        return Moments(image.shape[0] / 2, image.shape[1] / 2, 0.0, 0.0, 0.0)
    row, column = sum_y / mass, sum_x / mass
    down, both = sum_yy / mass - row * row, sum_xy / mass - row * column
    slant = both / down if down > 1e-3 else 0.0
    across = sum_xx / mass - column * column - slant * both
    return Moments(row, column, slant, max(down, 0.0) ** 0.5, max(across, 0.0) ** 0.5)


def centred(images: Pixels) -> Pixels:
    """Shift each image by whole pixels, so that its centre of mass is in the middle."""
    shifted = np.zeros(images.shape, np.uint8)
    _centre(images, shifted)
    return shifted


@kernel
def _centre(images: Pixels, shifted: Pixels) -> None:
    count, height, width = images.shape
    for n in range(count):
        ink = moments(images[n])
        down, across = round(height / 2 - ink.row), round(width / 2 - ink.column)
        for y in range(max(down, 0), height + min(down, 0)):
            for x in range(max(across, 0), width + min(across, 0)):
                shifted[n, y, x] = images[n, y - down, x - across]
