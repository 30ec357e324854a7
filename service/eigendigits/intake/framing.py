"""Gives strokes MNIST's size, weight and place."""

import numpy as np
from PIL import Image

from eigendigits.arrays import Floats, Pixels, Size, to_pixels
from eigendigits.numerics.kernels import kernel

BOX = 20 / 28
"""The share of the image that a character spans."""
_PEN = 2.2 / 20  # the least width of a stroke, as a share of the character's size
_FINE = 48  # the least size at which strokes are thickened


def stroke_width(strokes: Floats) -> float:
    """Return 2 × area / perimeter, which is the width of a long stroke."""
    framed = with_margin(strokes, 1)
    down, across = framed[1:, 1:] - framed[:-1, 1:], framed[1:, 1:] - framed[1:, :-1]
    return 2 * float(strokes.sum()) / max(float(np.hypot(down, across).sum()), 1e-6)


def frame(strokes: Floats, size: Size) -> Pixels:
    """Fit strokes in the box with their aspect kept, and put their centre of mass in the middle."""
    strokes = _thickened(strokes)
    small = scaled(strokes, BOX * min(size[0] / strokes.shape[0], size[1] / strokes.shape[1]))
    small = small.clip(0, None) * (280 / max(float(small.max()), 1e-6))
    top, left = (_centring(small.sum(axis=1 - axis), size[axis]) for axis in (0, 1))
    image = np.zeros(size, np.uint8)
    image[top : top + small.shape[0], left : left + small.shape[1]] = to_pixels(small)
    return image


def _thickened(strokes: Floats) -> Floats:
    length = max(strokes.shape)
    lack = (_PEN - stroke_width(strokes) / length) / (1 - _PEN)
    if lack < 0.02:
        return strokes
    if length < _FINE:
        strokes, length = scaled(strokes, _FINE / length).clip(0, 1), _FINE
    growth = lack * length / 2
    return _grown(with_margin(strokes, round(growth)), 0.45 * float(strokes.max()), growth + 1)


@kernel
def _grown(strokes: Floats, least: float, radius: float) -> Floats:
    """Stamp a soft-edged disc on every pixel that has at least so much ink."""
    reach = int(radius)
    disc = np.empty((2 * reach + 1, 2 * reach + 1), np.float32)
    for y in range(len(disc)):
        for x in range(len(disc)):
            disc[y, x] = min(radius - np.hypot(y - reach, x - reach), 1)
    grown, (height, width) = strokes.copy(), strokes.shape
    for row in range(height):
        for column in range(width):
            if strokes[row, column] >= least:
                for y in range(max(row - reach, 0), min(row + reach + 1, height)):
                    for x in range(max(column - reach, 0), min(column + reach + 1, width)):
                        grown[y, x] = max(grown[y, x], disc[y - row + reach, x - column + reach])
    return grown


def with_margin(strokes: Floats, margin: int) -> Floats:
    height, width = strokes.shape
    framed = np.zeros((height + 2 * margin, width + 2 * margin), np.float32)
    framed[margin : margin + height, margin : margin + width] = strokes
    return framed


def scaled(strokes: Floats, scale: float) -> Floats:
    height, width = (max(round(side * scale), 1) for side in strokes.shape)
    return np.asarray(Image.fromarray(strokes).resize((width, height), Image.Resampling.BICUBIC))


def _centring(masses: Floats, side: int) -> int:
    """Return the whole offset that brings the centre of `masses` nearest to side / 2."""
    centre = float(masses @ np.arange(len(masses))) / max(float(masses.sum()), 1e-6)
    return min(max(round(side / 2 - centre), 0), side - len(masses))
