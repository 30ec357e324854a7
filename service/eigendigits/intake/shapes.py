"""Tells shapes that no character has. Each bound leaves out about two in a thousand digits."""

import numpy as np

from eigendigits.arrays import Bools, Floats
from eigendigits.intake.framing import scaled, stroke_width, with_margin
from eigendigits.intake.morphology import grow
from eigendigits.intake.regions import holes

_COARSE = 40  # pixels across; finer detail is the pen's texture


def is_dot(strokes: Floats) -> bool:
    """Say whether a mark is about round, and filled."""
    height, width = strokes.shape
    core = strokes[height // 4 : height - height // 4, width // 4 : width - width // 4]
    return bool(min(height, width) > 0.5 * max(height, width) and core.min() > 0.3)


def is_character(strokes: Floats) -> bool:
    """A character is not flat or solid, and is a line of moderate length with few loops."""
    if max(strokes.shape) > _COARSE:
        strokes = scaled(strokes, _COARSE / max(strokes.shape))
    height, width = strokes.shape
    size = max(height, width)
    strokes = (strokes * (1.5 / strokes.max())).clip(0, 1)
    length = float(strokes.sum()) / stroke_width(strokes) / size
    paper = with_margin(strokes, 1) < 0.5
    reach = round(0.19 * size)
    solid = not grow(paper, reach, reach).all()
    return width < 1.7 * height and not solid and length < 3.9 - 0.5 * max(_loops(paper) - 2, 0)


def _loops(paper: Bools) -> int:
    _, areas = holes(~paper)
    return int(np.count_nonzero(areas > 1))
