"""Greatest and least values over rectangular windows, which reach so far down and across.

On bytes, doubling the window in vector loops is many times faster than scipy.ndimage.
"""

import numpy as np

from eigendigits.arrays import Bools, Pixels
from eigendigits.numerics.kernels import kernel


def dilate(image: Pixels, down: int, across: int) -> Pixels:
    return _filter(image, down, across, margins=1, flip=0)


def erode(image: Pixels, down: int, across: int) -> Pixels:
    return _filter(image, down, across, margins=1, flip=255)


def close(image: Pixels, down: int, across: int) -> Pixels:
    """Fill the dark parts that the window does not fit in. What meets the border goes on beyond."""
    return _filter(_filter(image, down, across, 2, 0), down, across, 0, 255)


def grow(mask: Bools, down: int, across: int) -> Bools:
    return dilate(mask.view(np.uint8), down, across).view(np.bool_)


def _filter(image: Pixels, down: int, across: int, margins: int, flip: int) -> Pixels:
    """Repeat the border by `margins` reaches, then reduce each window that lies wholly inside."""
    height, width = image.shape[0] + 2 * margins * down, image.shape[1] + 2 * margins * across
    result = np.empty((height - 2 * down, width - 2 * across), np.uint8)
    scratch = np.empty(2 * height * width, np.uint8)
    _greatest(image if image.flags.carray else image.copy(), down, across, flip, scratch, result)
    return result


@kernel
def _greatest(
    image: Pixels, down: int, across: int, flip: int, scratch: Pixels, result: Pixels
) -> None:
    """Levels are XORed with `flip` on the way in and out. The halves of `scratch` take turns."""
    (rows, columns), at = image.shape, np.uint64
    height, width = result.shape[0] + 2 * down, result.shape[1] + 2 * across
    top, left = (height - rows) >> 1, (width - columns) >> 1
    for y in range(height):
        row = at(0 if y < top else rows - 1 if y - top >= rows else y - top)
        for x in range(left):
            scratch[at(y * width + x)] = image[row, 0] ^ flip
            scratch[at(y * width + left + columns + x)] = image[row, -1] ^ flip
        for x in range(columns):
            scratch[at(y * width + left + x)] = image[row, x] ^ flip

    source, target = 0, height * width
    for reach, stride in (down, width), (across, 1):
        side = 1
        while side <= 2 * reach:
            step = side if side <= reach else 2 * reach + 1 - side
            for i in range(height * width - step * stride):
                here, ahead = scratch[at(source + i)], scratch[at(source + i + step * stride)]
                scratch[at(target + i)] = here if here > ahead else ahead
            source, target, side = target, source, side + step

    for y in range(result.shape[0]):
        for x in range(result.shape[1]):
            result[y, x] = scratch[at(source + y * width + x)] ^ flip
