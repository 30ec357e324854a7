"""Tells a fold in the paper from a rule: it is unlike the rules, and runs through the writing."""

import numpy as np

from eigendigits.arrays import Bools, Floats
from eigendigits.reading.layouts import cell_corners
from eigendigits.reading.locate.contents import Contents, is_crossed
from eigendigits.reading.locate.lattice import LEAST_RULED, Family, Lattice
from eigendigits.reading.locate.writing import Writing

_NEAR, _FAR = 8, 40  # pixels beyond the frame, between which a line may go on
_UNLIKE = 0.5, 0.15, 0.5  # a difference in cover: before the table, in it, and after it
_OVERLAP, _SPACING = 0.15, 0.5  # of a character's height: over the line; between two of one text
_FEWEST_CUT = 2  # cells


def without_folds(lattice: Lattice, writing: Writing) -> Lattice:
    rows, columns, x, y = lattice
    odd_rows, odd_columns = _are_odd(rows, x), _are_odd(columns, y)
    if not (odd_rows.any() or odd_columns.any()):
        return lattice
    contents = Contents.of(cell_corners(lattice.crossings), writing)
    left, top, right, bottom = contents.reach.transpose(2, 0, 1)
    level = odd_rows & _cut_writing(rows, x, bottom[:-1], top[1:])
    upright = odd_columns & _cut_writing(columns, y, right.T[:-1], left.T[1:])
    return Lattice.of(rows.only(~np.pad(level, 1)), columns.only(~np.pad(upright, 1)))


def _are_odd(family: Family, x: Floats) -> Bools:
    """Say which inner lines are more broken than most, or go on further."""
    first, last = x[:, :1], x[:, -1:]
    covers = family.cover(
        np.hstack([first - _FAR, first, last + _NEAR]),
        np.hstack([first - _NEAR, last, last + _FAR]),
    )
    return np.asarray((abs(covers[1:-1] - np.median(covers, axis=0)) > _UNLIKE).any(axis=1))


def _cut_writing(family: Family, x: Floats, before: Floats, after: Floats) -> Bools:
    """Say which inner lines cut most of the texts beside them, given how near those come.

    A rule that breaks off for a merged cell cuts nothing there.
    """
    is_drawn = family.end_cover(x)[1:-1] > LEAST_RULED
    is_cut = is_drawn & is_crossed(before, after, _OVERLAP, _SPACING)
    is_written = np.isfinite(np.minimum(before, after))
    least = np.maximum(_FEWEST_CUT, is_written.sum(axis=1) / 2)
    return np.asarray(is_cut.sum(axis=1) >= least)
