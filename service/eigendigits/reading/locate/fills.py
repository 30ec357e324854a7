"""Makes dark areas into thin lines: a fill with light writing is inverted, a thick rule thinned."""

import cv2
import numpy as np

from eigendigits.arrays import Bools, Floats, Pixels, to_pixels
from eigendigits.intake.morphology import close, dilate, erode, grow
from eigendigits.intake.regions import label
from eigendigits.reading.locate.rules import sample

_SHRINK, _PAPER_REACH = (
    8,
    16,
)  # the paper is the lightest within so many pixels of a smaller picture
_DARK, _DEEPEST_SHADOW = 0.62, 2  # of the paper's level; and a divisor of the lightest paper's
_LIGHT = 0.45  # of the way from a fill's level to the paper's
_WINDOW, _SOLID, _EDGE = 15, 5, 2  # pixels: of a majority vote; half the lowest fill; its outline
_PEN_REACH, _THICKEST = 6, 14  # pixels: half the width of a stroke, and of a rule
_LEAST_SOLID = 0.15  # of its area: bold digits have less
_LEAST_WRITING, _MOST_WRITING = 0.002, 0.35  # of a fill's area
_MOST_UNEVEN = 0.12  # of its distance from the paper's level: a desk has grain, or a gleam


def without_fills(grey: Pixels) -> tuple[Pixels, Bools]:
    """Return the picture with each such fill as dark writing in a frame, and where they are."""
    small = cv2.resize(
        grey, [n // _SHRINK + 1 for n in grey.shape[::-1]], None, 0, 0, cv2.INTER_AREA
    )
    paper = cv2.resize(close(np.asarray(small), _PAPER_REACH, _PAPER_REACH), grey.shape[::-1])
    paper = paper.clip(paper.max() // _DEEPEST_SHADOW)
    dark, fills = grey < _DARK * paper, np.zeros(grey.shape, bool)
    if not (solid := erode(dark.view(np.uint8), _SOLID, _SOLID)).any():
        return grey, fills
    mostly = cv2.blur(dark * np.uint8(255), (_WINDOW, _WINDOW)) > 255 // 2
    numbers, table = label(_as_areas(mostly), solid, 1)
    plain = grey.copy()
    for n in np.flatnonzero(table[5] > _LEAST_SOLID * table[4]).tolist():
        top, bottom, left, right = (table[:4, n] + np.array([-1, 1, -1, 1]) * _WINDOW).clip(0)
        box = np.s_[top:bottom, left:right]
        own, levels, around = numbers[box] == n + 1, grey[box].astype(np.float32), paper[box]
        inside = ~grow(~own, _SOLID, _SOLID)
        if not inside.any():
            continue
        ground = np.median(levels[inside] / around[inside].clip(1)) * around
        ink = abs(levels - ground) / (around - ground).clip(1)
        lightness = ((levels - ground) / (around - ground).clip(1))[inside]
        writing = np.mean(lightness > _LIGHT)
        is_light = max(_LEAST_WRITING, np.mean(lightness < -_LIGHT)) < writing < _MOST_WRITING
        if is_light and np.median(ink[inside]) < _MOST_UNEVEN:
            ink[grow(~own, _EDGE, _EDGE)] = 1
            plain[box][own] = to_pixels(around * (1 - ink))[own]
            fills[box] |= own
    return plain, fills


def are_filled(corners: Floats, fills: Bools) -> Bools:
    """Say which cells lie in a fill."""
    inner = (corners + corners.mean(axis=-2, keepdims=True)) / 2
    return np.asarray(
        sample(fills.view(np.uint8), *np.moveaxis(inner, -1, 0)).mean(axis=-1) > 1 / 2
    )


def _as_areas(dark: Bools) -> Bools:
    """Fill the holes that bold light writing leaves, and drop the strokes of bold dark writing."""
    cells = ~close(dark.view(np.uint8), _PEN_REACH, _PEN_REACH).view(np.bool_)
    numbers, table = label(~dark, cells.view(np.uint8), 0)
    filled = np.append(True, table[5] == 0)[numbers]
    return grow(~grow(~filled, _PEN_REACH, _PEN_REACH), _PEN_REACH, _PEN_REACH)


def with_thin_rules(grey: Pixels) -> Pixels:
    """Return the picture with each rule that is too thick to trace pared down to its middle."""
    paper = close(grey, _THICKEST, _THICKEST)
    dark = (grey < _DARK * paper).view(np.uint8)
    if not (solid := erode(dark, _SOLID, _SOLID)).any():
        return grey
    depths = to_pixels(cv2.distanceTransform(dark, cv2.DIST_L2, 3))
    is_flank = depths < dilate(depths, _SOLID, _SOLID).clip(_EDGE) - _EDGE
    return np.where(is_flank & grow(solid > 0, _SOLID + _EDGE, _SOLID + _EDGE), paper, grey)
