"""Which part of a page shows a reading: to a person who checks it, and to `teach`."""

import numpy as np
from PIL.Image import Image

from eigendigits.arrays import Floats, Size
from eigendigits.reading.layouts import UNIT_SQUARE, box_corners, cell_sizes, from_shares, rectify
from eigendigits.reading.picture import Grey
from eigendigits.reading.results import Box, Corners

SMALL_SIDE = 640
"""Pixels. A picture up to this size is shown whole."""

# Across and down, in heights of the writing. The reader may have missed a digit at either end.
_LINE_MARGIN, _CELL_MARGIN, _SAMPLE_MARGIN = (4, 1.25), (1, 0.5), (0.2, 0.2)


def view(size: Size, box: Box | None, corners: Corners | None = None) -> Floats:
    """Return the corners of all that a person must see, in a picture of this width and height."""
    if corners:
        return _widened(np.array(corners, float), _CELL_MARGIN)
    if not box or max(size) <= SMALL_SIDE:
        return box_corners(np.array([0, 0, *size], float))
    margin = np.multiply(_LINE_MARGIN, box[3] - box[1])
    return np.asarray(box_corners(np.array(box, float)) + (2 * UNIT_SQUARE - 1) * margin).clip(
        0, size
    )


def sample(size: Size, box: Box | None, corners: Corners | None = None) -> Floats | None:
    """Return the corners of that writing alone, or None if it could be anywhere on a page."""
    if corners:
        return _widened(np.array(corners, float), _SAMPLE_MARGIN)
    return view(size, box) if box or max(size) <= SMALL_SIDE else None


def cut(grey: Grey, corners: Floats) -> Image:
    """Return what is within the corners, upright, in the pixels in which the page is read."""
    width, height = np.rint(cell_sizes(quad := corners / grey.scale)).clip(1).astype(int).tolist()
    return rectify(grey.image, quad, (width, height))


def _widened(corners: Floats, margin: tuple[float, float]) -> Floats:
    sides = cell_sizes(corners).clip(1)
    return from_shares(
        corners, UNIT_SQUARE + (2 * UNIT_SQUARE - 1) * np.multiply(margin, min(sides)) / sides
    )
