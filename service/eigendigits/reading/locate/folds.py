"""Tells a fold in the paper from a rule: it is unlike the rules, and runs through the writing."""

import numpy as np

from eigendigits.arrays import Floats, Ints
from eigendigits.reading.layouts import cell_corners
from eigendigits.reading.locate.contents import Contents
from eigendigits.reading.locate.lattice import Family, Lattice
from eigendigits.reading.locate.writing import Writing

_NEAR, _FAR = 8, 40  # pixels beyond the frame, between which a line may go on
_UNLIKE = 0.5, 0.15, 0.5  # a difference in cover: before the table, in it, and after it
_OVERLAP, _SPACING = 0.15, 0.5  # of a character's height: over the line; between two of one text
_FEWEST_CUT = 2  # cells


def without_folds(lattice: Lattice, writing: Writing) -> Lattice:
    odd_rows, odd_columns = (_odd_lines(family, x) for family, x in lattice.families)
    if not len(odd_rows) + len(odd_columns):
        return lattice
    contents = Contents.of(cell_corners(np.stack([lattice.x, lattice.y.T], axis=-1)), writing)
    left, top, right, bottom = contents.reach.transpose(2, 0, 1)
    return Lattice.of(
        _without(lattice.rows, odd_rows, bottom[:-1], top[1:]),
        _without(lattice.columns, odd_columns, right.T[:-1], left.T[1:]),
    )


def _odd_lines(family: Family, x: Floats) -> Ints:
    """Return the inner lines that are more broken than most, or go on further."""
    first, last = x[:, :1], x[:, -1:]
    covers = family.cover(
        np.hstack([first - _FAR, first, last + _NEAR]),
        np.hstack([first - _NEAR, last, last + _FAR]),
    )
    is_odd = (abs(covers - np.median(covers, axis=0)) > _UNLIKE).any(axis=1)
    return np.flatnonzero(is_odd[1:-1]) + 1


def _without(family: Family, odd: Ints, before: Floats, after: Floats) -> Family:
    """Drop the odd lines that cut most of the texts beside them, which come so near each line."""
    nearest = np.minimum(before, after)
    is_cut = (nearest < -_OVERLAP) | (before + after < _SPACING)
    is_fold = is_cut.sum(axis=1) >= np.maximum(_FEWEST_CUT, np.isfinite(nearest).sum(axis=1) / 2)
    return family.only(np.delete(np.arange(len(family.y)), odd[is_fold[odd - 1]]))
