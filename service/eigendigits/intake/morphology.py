"""Greatest and least values over rectangular windows, which reach so far down and across.

On bytes, doubling the window in vector loops is many times faster than scipy.ndimage.
"""

import numpy as np

from eigendigits.arrays import Bools, Pixels
from eigendigits.numerics.kernels import kernel


def dilate(image: Pixels, down: int, across: int) -> Pixels:
    return _greatest(image.copy(), down, across, 1)


def erode(image: Pixels, down: int, across: int) -> Pixels:
    return ~_greatest(np.invert(image, order="C"), down, across, 1)


def close(image: Pixels, down: int, across: int) -> Pixels:
    """Fill the dark parts that the window does not fit in. What meets the border goes on beyond."""
    return ~_greatest(~_greatest(image.copy(), down, across, 2), down, across, 0)


def grow(mask: Bools, down: int, across: int) -> Bools:
    return dilate(mask.view(np.uint8), down, across).view(np.bool_)


@kernel
def _greatest(image: Pixels, down: int, across: int, margins: int) -> Pixels:
    """Repeat the border by `margins` reaches, then reduce each window that lies wholly inside."""
    top, left = margins * down, margins * across
    height, width = image.shape[0] + 2 * top, image.shape[1] + 2 * left
    flat, spare = np.empty(height * width, np.uint8), np.zeros(height * width, np.uint8)
    for y in range(height):
        row, out = image[min(max(y - top, 0), len(image) - 1)], flat[y * width :]
        out[:left] = row[0]
        out[width - left : width] = row[-1]
        out = out[left:]
        for x in range(len(row)):
            out[x] = row[x]

    for reach, stride in (down, width), (across, 1):
        side = 1
        while side <= 2 * reach:
            step = min(side, 2 * reach + 1 - side)
            ahead = flat[step * stride :]
            for i in range(len(ahead)):
                spare[i] = max(flat[i], ahead[i])
            flat, spare, side = spare, flat, side + step

    result = np.empty((height - 2 * down, width - 2 * across), np.uint8)
    for y in range(len(result)):
        row = flat[y * width :]
        for x in range(result.shape[1]):
            result[y, x] = row[x]
    return result
