"""Gives strokes MNIST's size, weight and place."""

from functools import lru_cache

import numpy as np

from eigendigits.arrays import Bools, Floats, Pixels, Size
from eigendigits.numerics.kernels import kernel

BOX = 20 / 28
"""The share of the image that a character spans."""
_PEN = 2.2 / 20  # the least width of a stroke, as a share of the character's size
_FINE = 48  # the least size at which strokes are thickened
_NEAR_ENOUGH, _CORE = 0.02, 0.45  # a lack of width that is let be; the level that is thickened
_LONGEST = 12  # in sizes: thickened, more line than this is a blot, and slow to draw
_PEAK = 280  # past white, since MNIST's strokes are saturated
_STEPS = 1024  # entries a pixel in the table of Keys's cubic
_X = np.linspace(0, 2, 2 * _STEPS + 1, dtype=np.float32)
_CUBIC = np.where(_X < 1, (1.5 * _X - 2.5) * _X**2 + 1, (1 - _X) * (_X - 2) ** 2 / 2)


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
    offsets = np.arange(-int(growth + 1), int(growth + 1) + 1, dtype=np.float32)
    disc = np.minimum(growth + 1 - np.hypot(offsets[:, None], offsets), 1)
    margin = len(disc) // 2
    grown, trim = with_margin(strokes, margin), margin - round(growth)
    _stamp(strokes > _CORE * strokes.max(), disc, grown)
    return grown[trim : len(grown) - trim, trim : grown.shape[1] - trim]


@kernel
def _stamp(mask: Bools, disc: Floats, grown: Floats) -> None:
    """Lay a soft-edged disc on every pixel of the mask, in a picture with a margin for it."""
    for row in range(mask.shape[0]):
        for column in range(mask.shape[1]):
            for y in range(len(disc) if mask[row, column] else 0):
                for x in range(len(disc)):
                    at = np.uint64(row + y), np.uint64(column + x)
                    grown[at] = disc[y, x] if disc[y, x] > grown[at] else grown[at]


def with_margin(strokes: Floats, margin: int) -> Floats:
    height, width = strokes.shape
    framed = np.zeros((height + 2 * margin, width + 2 * margin), np.float32)
    framed[margin : margin + height, margin : margin + width] = strokes
    return framed


def scaled(strokes: Floats, scale: float) -> Floats:
    height, width = (max(round(side * scale), 1) for side in strokes.shape)
    return _resampling(len(strokes), height) @ strokes @ _resampling(strokes.shape[1], width).T


@lru_cache(1024)
def _resampling(old: int, new: int) -> Floats:
    """Return the (new, old) matrix of Pillow's bicubic resize. Using it takes a fifth as long."""
    steps = _STEPS / max(old / new, 1)
    centres = ((np.arange(new)[:, None] + 0.5) * (old / new) - 0.5) * steps
    gaps = np.rint(np.arange(old) * steps).astype(np.intp) - np.rint(centres).astype(np.intp)
    weights = _CUBIC.take(abs(gaps), mode="clip")
    normalised: Floats = weights / weights.sum(axis=1, keepdims=True)
    return normalised


def _centring(masses: Floats, side: int) -> int:
    """Return the whole offset that brings the centre of `masses` nearest to side / 2."""
    centre = float(masses @ np.arange(len(masses))) / max(float(masses.sum()), 1e-6)
    return min(max(round(side / 2 - centre), 0), side - len(masses))
