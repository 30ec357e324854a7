"""Where an image's ink lies."""

import numpy as np

from eigendigits.arrays import Array
from eigendigits.numerics.kernels import kernel


@kernel
def moments(image: Array) -> tuple[float, float, float, float]:
    """Return the mass, its centre's row and column, and the slant cov(row, column) / var(row)."""
    mass = rows = columns = squares = products = 0.0
    for y in range(image.shape[0]):
        line, lever = np.float32(0), np.float32(0)
        for x in range(image.shape[1]):
            line += np.float32(image[y, x])
            lever += np.float32(image[y, x]) * np.float32(np.int32(x))
        mass += line
        rows += y * float(line)
        squares += y * y * float(line)
        columns += lever
        products += y * float(lever)
    if mass <= 0:
        return 0.0, image.shape[0] / 2, image.shape[1] / 2, 0.0
    row, column = rows / mass, columns / mass
    variance = squares / mass - row * row
    return mass, row, column, (products / mass - row * column) / variance if variance > 1e-3 else 0
