"""Tells from the shapes of writing alone which way it runs, and which way is up."""

import numpy as np

from eigendigits.arrays import Bools, Floats
from eigendigits.intake.morphology import grow
from eigendigits.intake.regions import label
from eigendigits.reading.locate.writing import Writing, nearest_points

_NEIGHBOURS = 4
# In the height of the taller of two pieces:
_OVERLAP, _GAP = 0.25, 0.5  # how far they may overlap, and be apart, along a line
_SIDE_BY_SIDE = 0.6  # of the lower one's height, which both share
_JOINED, _LOWEST = 4, 6  # pixels: half the gap that letters are joined over; the lowest word
_LEAST_SAG, _PLAIN_SAG = 0.03, 0.06  # of its height, by which a word's ink lies below its middle
_VOTE, _MOST = 1.5, 10  # log-odds: of one word, and of all
_WORD = 2  # the width of a piece of several letters, in heights
_UPRIGHT = 5  # pairs of neighbours, by which a page is expected to be upright
_NARROW = 2.5  # a piece counts as at most so many times as tall as it is wide


def ways_up(writing: Writing) -> Floats:
    """Return the log-odds of each quarter turn against its opposite, or 0.

    More letters reach up than down.
    """
    down, right = _sag(writing.mask), _sag(writing.mask.T)
    return np.asarray(np.clip(_VOTE * np.array([down, -right, -down, right]), -_MOST, 0))


def _sag(mask: Bools) -> float:
    """Count the level words whose ink lies low, less those whose ink lies high."""
    mask = np.ascontiguousarray(mask)
    numbers, table = label(grow(mask, 0, _JOINED), mask.view(np.uint8), 1)
    top, bottom, left, right, _, areas = table
    levels = np.bincount(numbers[mask] - 1, mask.nonzero()[0] + 0.5, len(top)) / areas
    sags = (levels - (top + bottom) / 2) / (bottom - top)
    is_word = (right - left - 2 * _JOINED > _WORD * (bottom - top)) & (bottom - top >= _LOWEST)
    votes = ((abs(sags) - _LEAST_SAG) / (_PLAIN_SAG - _LEAST_SAG)).clip(0, 1) * np.sign(sags)
    return float(votes[is_word].sum())


def is_sideways(writing: Writing) -> bool:
    """Characters are taller than they are wide, and nearest to each other along their line."""
    is_character = writing.is_character
    boxes, (widths, heights) = writing.boxes[is_character], writing.sides[is_character].T
    is_compact = abs(np.log(widths / heights)) < np.log(_WORD)
    lying = np.sign(widths - heights)[is_compact].sum()
    return bool(_neighbours(boxes[:, [1, 0, 3, 2]]) + lying / 2 > _neighbours(boxes) + _UPRIGHT)


def _neighbours(boxes: Floats) -> int:
    """Count the pairs of pieces that stand side by side."""
    if len(boxes) < 2:
        return 0
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2
    nearest = nearest_points(middles, middles, _NEIGHBOURS + 1)
    (_, top, right, bottom), (next_left, next_top, _, next_bottom) = (
        boxes.T[..., None],
        boxes.T[:, nearest],
    )
    lower, taller = np.sort(np.broadcast_arrays(bottom - top, next_bottom - next_top), axis=0)
    shared = np.minimum(bottom, next_bottom) - np.maximum(top, next_top)
    wider = np.maximum(right - boxes[:, :1], boxes[nearest, 2] - next_left)
    gaps = (next_left - right) / np.minimum(taller, _NARROW * wider)
    is_pair = (gaps > -_OVERLAP) & (gaps < _GAP) & (shared > _SIDE_BY_SIDE * lower)
    is_pair &= next_left > boxes[:, :1]
    return int(is_pair.sum())
