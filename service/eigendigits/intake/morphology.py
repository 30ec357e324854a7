"""Greatest and least values over square windows.

Doubling the window takes log₂(side) whole-array steps, which on bytes is several times faster
than scipy.ndimage.
"""

import numpy as np

from eigendigits.arrays import Array


def _slide(extreme: np.ufunc, image: Array, down: int, across: int) -> Array:
    """Reduce each window that reaches so far from its centre and lies wholly in the image."""
    for reach in down, across:
        side = 1
        while step := min(side, 2 * reach + 1 - side):
            image = extreme(image[:-step], image[step:])
            side += step
        image = image.T
    return image


def _extend(image: Array, down: int, across: int) -> Array:
    """Repeat the border outwards, as np.pad does more slowly."""
    height, width = image.shape
    rows = image.take(np.arange(-down, height + down), axis=0, mode="clip")
    return rows.take(np.arange(-across, width + across), axis=1, mode="clip")


def dilate(image: Array, down: int, across: int) -> Array:
    return _slide(np.maximum, _extend(image, down, across), down, across)


def erode(image: Array, down: int, across: int) -> Array:
    return _slide(np.minimum, _extend(image, down, across), down, across)


def close(image: Array, down: int, across: int) -> Array:
    """Fill the dark parts that the window does not fit in. What meets the border goes on beyond."""
    spread = _slide(np.maximum, _extend(image, 2 * down, 2 * across), down, across)
    return _slide(np.minimum, spread, down, across)
