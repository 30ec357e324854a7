"""The marks within a field on the form's picture. They are captions, or what was filled in."""

from typing import NamedTuple

import numpy as np

from eigendigits.arrays import Bools, Floats, Ints
from eigendigits.intake.morphology import grow
from eigendigits.intake.regions import label
from eigendigits.reading.forms.template import SIDE

# In the form's pixels:
_SMALLEST_TYPE = 0.005 * SIDE  # lower marks are dots and dashes
SMALLEST_HAND = 0.012 * SIDE  # however large the cell: 3.5 mm on A4
# Shares of a cell's shorter side:
_HANDWRITING, _POINT = 0.3, 0.22  # the least height of the one, and the greatest of the other
_NEIGHBOUR = 0.25  # the gap from a dot of a dotted line, or from a small letter, to the next
_SOLID, _OBLONG = 0.62, 2.2  # a point's share of its box; and the most that this is longer one way
_JOINED = 2  # pixels: half the widest gap within a mark
_WITHIN = 0.2  # of a mark: its least part in the field


class Content(NamedTuple):
    numbers: Ints
    """Of the mark that each pixel is in, from 1."""
    boxes: Floats
    is_type: Bools
    """Whether each is small or straight enough to be printed or typed."""
    points: Floats
    """(n, 2): lone dots. They may be decimal points, printed or not, and are never erased."""
    is_point: Bools
    """Their pixels."""


def find_content(is_mark: Bools, inside: Bools, in_words: Bools, side: int, zoom: float) -> Content:
    """Take masks of the ink that is not rules, of the field, and of the printed words."""
    numbers, boxes, (areas, within) = _marks(is_mark, is_mark, inside)
    sizes, middles = boxes[:, 2:] - boxes[:, :2], (boxes[:, :2] + boxes[:, 2:]) / 2
    least = min(_HANDWRITING * side, SMALLEST_HAND * zoom)
    is_low = sizes[:, 1] <= min(_SMALLEST_TYPE * zoom, least)
    is_small = sizes.max(axis=1) < _POINT * side
    is_point = is_small & (within > 0) & (areas > _SOLID * sizes.prod(axis=1))
    is_point &= sizes.max(axis=1) <= _OBLONG * sizes.min(axis=1)
    for n in np.flatnonzero(is_point):
        gaps = np.maximum(boxes[:, :2] - boxes[n, 2:], boxes[n, :2] - boxes[:, 2:])
        is_near = (gaps < (_NEIGHBOUR * side, 0)).all(axis=1)
        is_point[n] = (is_near & (sizes[:, 1] < 2 * sizes[n, 1])).sum() == 1
    points, point_pixels = middles[is_point], grow(np.append(False, is_point)[numbers], 2, 2)

    rest = np.append(False, ~(is_low | is_point))[numbers]
    joined = grow(rest, _JOINED, _JOINED)
    numbers, boxes, (areas, within, worded) = _marks(joined, rest, rest & inside, rest & in_words)
    is_type = (boxes[:, 3] - boxes[:, 1] - 2 * _JOINED < least) | (worded > areas / 2)
    kept = np.append(False, is_own := within > _WITHIN * areas)
    numbers = (kept.cumsum() * kept)[numbers]
    return Content(numbers, boxes[is_own], is_type[is_own], points, point_pixels)


def _marks(mask: Bools, *parts: Bools) -> tuple[Ints, Floats, list[Ints]]:
    """Return a mask's connected marks, their boxes, and how many pixels each has in some parts."""
    numbers, table = label(mask, mask.view(np.uint8), 1)
    areas = [np.bincount(numbers[part], minlength=table.shape[1] + 1)[1:] for part in parts]
    return numbers, table[[2, 0, 3, 1]].T.astype(float), areas
