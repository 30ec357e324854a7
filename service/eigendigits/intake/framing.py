"""Gives strokes MNIST's size, weight and place."""

import cv2
import numpy as np

from eigendigits.arrays import Floats, Pixels, Size

BOX = 20 / 28
"""The share of the image that a character spans."""
_PEN = 2.2 / 20  # the least width of a stroke, as a share of the character's size
_FINE = 48  # the least size at which strokes are thickened
_NEAR_ENOUGH, _CORE = 0.02, 0.45  # a lack of width that is let be; the level that is thickened
_LONGEST = 12  # in sizes: thickened, more line than this is a blot, and slow to draw
_PEAK = 280  # past white, since MNIST's strokes are saturated


def stroke_width(strokes: Floats) -> float:
    """Return 2 × area / perimeter, which is the width of a long stroke."""
    flat, stride = with_margin(strokes, 1).ravel(), strokes.shape[1] + 2
    down, across = flat[stride:] - flat[:-stride], flat[stride:] - flat[stride - 1 : -1]
    perimeter = float(np.sqrt(down * down + across * across).sum())
    return 2 * float(flat.sum()) / max(perimeter, 1e-6)


def frame(strokes: Floats, size: Size) -> Pixels:
    """Fit strokes in the box with their aspect kept, and put their centre of mass in the middle."""
    strokes = _thickened(strokes)
    small = scaled(strokes, BOX * min(size[0] / strokes.shape[0], size[1] / strokes.shape[1]))
    small = np.maximum(small, 0) * (_PEAK / max(float(small.max()), 1e-6))
    top, left = (_centring(small.sum(axis=1 - axis), size[axis]) for axis in (0, 1))
    image = np.zeros(size, np.uint8)
    image[top : top + small.shape[0], left : left + small.shape[1]] = np.minimum(small + 0.5, 255)
    return image


def _thickened(strokes: Floats) -> Floats:
    length, width = max(strokes.shape), stroke_width(strokes)
    lack = (_PEN - width / length) / (1 - _PEN)
    if lack < _NEAR_ENOUGH or strokes.sum() > _LONGEST * length * width:
        return strokes
    if length < _FINE:
        strokes, length = scaled(strokes, _FINE / length).clip(0, 1), _FINE
    growth = lack * length / 2
    grown = with_margin(strokes, round(growth))
    is_paper = grown <= _CORE * strokes.max()
    distances = cv2.distanceTransform(is_paper.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return np.asarray(np.maximum(grown, np.minimum(growth + 1 - distances, 1)))


def with_margin(strokes: Floats, margin: int) -> Floats:
    height, width = strokes.shape
    framed = np.zeros((height + 2 * margin, width + 2 * margin), np.float32)
    framed[margin : margin + height, margin : margin + width] = strokes
    return framed


def scaled(strokes: Floats, scale: float) -> Floats:
    height, width = (max(round(side * scale), 1) for side in strokes.shape)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return cv2.resize(strokes, (width, height), interpolation=method).astype(np.float32, copy=False)


def _centring(masses: Floats, side: int) -> int:
    """Return the whole offset that brings the centre of `masses` nearest to side / 2."""
    centre = float(masses @ np.arange(len(masses))) / max(float(masses.sum()), 1e-6)
    return min(max(round(side / 2 - centre), 0), side - len(masses))
