"""Tells shapes that no character has."""

import numpy as np

from eigendigits.arrays import Bools, Floats
from eigendigits.intake.framing import scaled, stroke_width, with_margin
from eigendigits.intake.morphology import grow
from eigendigits.intake.regions import holes

_SIDE = 40  # pixels across at which shapes are judged; finer detail is the pen's texture
_ALONG = np.linspace(0, 1, _SIDE)[:, None]


def is_dot(strokes: Floats) -> bool:
    """Say whether a mark is about round, and filled."""
    height, width = strokes.shape
    core = strokes[height // 4 : height - height // 4, width // 4 : width - width // 4]
    return bool(min(height, width) > 0.5 * max(height, width) and core.min() > 0.3)


def is_character(strokes: Floats) -> bool:
    """A character is a line of moderate length with few loops; not flat, solid or struck out."""
    levels = with_margin(scaled(strokes, _SIDE / max(strokes.shape)), 1)
    levels /= levels.max()
    height, width = strokes.shape
    inked, full = levels > 1 / 3, (1.5 * levels).clip(0, 1)
    length = float(full.sum()) / stroke_width(full) / _SIDE
    loops = int(np.count_nonzero(holes(inked)[1] > 2))
    return bool(
        width < 1.7 * height
        and length < 3.9 - 0.5 * max(loops - 2, 0)
        and not _is_solid(levels, inked)
        and not (width > 0.6 * height and _is_crossed(inked))
    )


def _is_solid(levels: Floats, inked: Bools) -> bool:
    """Say whether it is broader than any pen, or broad and unevenly dark, as cloth is."""

    def within(reach: int) -> Bools:
        return ~grow(~inked, reach, reach)

    if not within(max(round(0.2 * inked.shape[1] - 0.4), 4)).any():
        return False
    return bool(within(8).any() or levels[within(2)].mean() < 0.94)


def _is_crossed(inked: Bools) -> bool:
    """Say whether straight strokes join its opposite corners, both ways."""
    points, wide = np.argwhere(inked), grow(inked, 1, 1)
    for slope in 1, -1:
        along = points[:, 0] + slope * points[:, 1]
        first, last = points[along.argmin()], points[along.argmax()]
        rows, columns = np.rint(first + _ALONG * (last - first)).astype(int).T
        if abs(last - first).min() < 0.55 * _SIDE or not wide[rows, columns].all():
            return False
    return True
