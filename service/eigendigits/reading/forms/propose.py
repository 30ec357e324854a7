"""Proposes a form's fields: the empty boxes, combs, grids and tick boxes in its picture."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from eigendigits.arrays import Bools, Floats, Pixels
from eigendigits.intake.morphology import dilate, erode, grow, smooth
from eigendigits.intake.regions import label
from eigendigits.reading.fields import Region
from eigendigits.reading.forms.content import SMALLEST_HAND
from eigendigits.reading.forms.template import PEN_REACH, Template
from eigendigits.reading.forms.warp import ink_of
from eigendigits.reading.forms.zone import INK
from eigendigits.reading.layouts import bounds
from eigendigits.reading.locate.boxes import find_combs

_ZOOM = 1.6
# In the form's pixels:
_LEAST_SIDE, _LARGEST_TICK, _TALLEST = 10, 30, 110  # of any box; of a tick box; to write a line in
_SLACK = 4  # between sides that are in line, or that share a rule
# Kinds of rule: their least length, their least depth, and the pixels by which they may waver.
_LINES = (_LEAST_SIDE, 2.5 * INK, 0), (2 * _LEAST_SIDE, INK, 0), (4 * _LEAST_SIDE, 0.7 * INK, 1)
_RULED = 0.9  # of each side of a cell
_SHADED = 0.6  # of the paper's grey level: a darker cell is not for writing
_SQUARE = 1.25  # the greatest width of a box for one character, in its height
_WIDEST_GAP = 1.1  # between the boxes of one row, in their width
_CLEAR = 0.2  # of a cell's sides: a caption so near its edge leaves room to write


class Proposal(NamedTuple):
    region: Region
    kind: str | None = None
    boxes: int | None = None
    grid: str | None = None

    @property
    def noun(self) -> str:
        return self.kind or ("boxes" if self.boxes else "grid" if self.grid else "number")


def propose(template: Template) -> list[Proposal]:
    """Return them in reading order."""
    window = template.zoomed(_ZOOM)
    view = template.view(window)
    ink = ink_of(view, round(_ZOOM * PEN_REACH))
    enclosed, found = list(_rectangles(ink)), []
    cells = []
    for row in _chains(enclosed, _is_next):
        are_free = [_is_free(cell, ink, view, template.words, len(row) > 1) for cell in row]
        # In a row of boxes, a small digit is more likely than a caption.
        is_whole = _is_square(row[0]) and any(are_free) and len(row) > 2
        cells += [cell for cell, is_free in zip(row, are_free, strict=True) if is_free or is_whole]
    for comb in find_combs(Image.fromarray(view)):
        box = bounds(window.in_form(comb.outline))
        if not _overlaps(box, np.vstack([template.words[:, :4], *enclosed])):
            found.append(Proposal(template.region(box), boxes=comb.shape[1]))
    from_the_top = sorted(map(np.array, _chains(cells, _is_next)), key=lambda row: row[0, 1])
    for rows in _chains(from_the_top, _is_below):
        box, (width, height) = bounds(np.reshape(rows, (-1, 2))), _size(rows[0][0])
        region, count = template.region(box + np.array([-1, -1, 1, 1])), len(rows[0])
        if len(rows) * count == 1:
            is_tick = max(width, height) < _LARGEST_TICK and 1 / _SQUARE < width / height < _SQUARE
            found.append(Proposal(region, kind="tick" if is_tick else None))
        elif _is_square(rows[0][0]) and len(rows) == 1:
            found.append(Proposal(region, boxes=count))
        else:
            found.append(Proposal(region, grid=f"{len(rows)}x{count}"))
    return sorted(found, key=lambda one: (round(one.region.bottom, 2), one.region.left))


def _rules(ink: Pixels) -> Bools:
    """The shorter a line is, the darker and straighter it must be."""
    lines = np.zeros(ink.shape, bool)
    for length, depth, slack in _LINES:
        half, strong = round(_ZOOM * length / 2), (ink > depth).view(np.uint8)
        for along, across in ((0, half), (slack, 0)), ((half, 0), (0, slack)):
            lines |= dilate(erode(dilate(strong, *across), *along), *along) > 0
    return grow(lines, 1, 1)


def _rectangles(ink: Pixels) -> Iterator[Floats]:
    """Yield those that rules enclose, from the left."""
    rules = _rules(ink)
    spaces = label(~rules, ink, 0)[1]
    for top, bottom, left, right in spaces[:4, spaces[2].argsort()].T.tolist():
        cell = np.array([left - 2, top - 2, right + 2, bottom + 2]) / _ZOOM
        around = rules[max(top - 2, 0) : bottom + 2, max(left - 2, 0) : right + 2]
        sides = around[:4], around[-4:], around.T[:4], around.T[-4:]
        is_ruled = min(side.any(axis=0).mean() for side in sides) > _RULED
        if _size(cell).max() < 2 * _LEAST_SIDE:  # a large o is as small, but stands among letters
            row = ink[top:bottom] > INK
            is_ruled &= not (
                row[:, left - 12 : left - 6].any() and row[:, right + 6 : right + 12].any()
            )
        if is_ruled and _size(cell).min() >= _LEAST_SIDE and _size(cell)[1] <= _TALLEST:
            yield cell


def _is_free(cell: Floats, ink: Pixels, view: Pixels, words: Floats, in_row: bool) -> bool:
    """Say whether a cell is for writing. Marks too small for a filled copy's are print."""
    left, top, right, bottom = (_ZOOM * cell).astype(int) + np.array([1, 1, -1, -1]) * _SLACK
    inside = np.s_[top:bottom, left:right]
    if np.median(view[inside]) < _SHADED * np.median(view[::8, ::8]):
        return False
    table = label(smooth(ink[inside]) > 1.5 * INK, ink[inside], 1)[1]
    marks = (table[[2, 0, 3, 1]].T + np.array([left, top, left, top])) / _ZOOM
    heights = marks[:, 3] - marks[:, 1]
    is_type = (heights > SMALLEST_HAND / 3) & (heights.max(initial=0) < SMALLEST_HAND)
    middle = cell + _CLEAR * np.tile(_size(cell), 2) * (not in_row, 1, -(not in_row), -1)
    return not _overlaps(middle, np.vstack([words[:, :4], marks[is_type]]))


def _chains(
    items: Sequence[Floats], follows: Callable[[Floats, Floats], bool]
) -> list[list[Floats]]:
    chains: list[list[Floats]] = []
    for item in items:
        if chain := next((own for own in chains if follows(own[-1], item)), None):
            chain.append(item)
        else:
            chains.append([item])
    return chains


def _is_next(cell: Floats, other: Floats) -> bool:
    """Boxes for characters are equally wide and may stand apart. A grid's cells share rules."""
    gap, width = other[0] - cell[2], _size(cell)[0]
    if abs(cell - other)[1::2].max() > _SLACK or gap < 0 or _is_square(cell) != _is_square(other):
        return False
    if _is_square(cell):
        return bool(gap < _WIDEST_GAP * width and abs(_size(other)[0] - width) < _SLACK)
    return bool(gap < _SLACK)


def _is_below(row: Floats, other: Floats) -> bool:
    if row.shape != other.shape or _is_square(row[0]):
        return False
    return bool(abs(row - other)[:, ::2].max() < _SLACK and 0 <= other[0, 1] - row[0, 3] < _SLACK)


def _size(cell: Floats) -> Floats:
    return cell[2:4] - cell[:2]


def _is_square(cell: Floats) -> bool:
    return bool(_size(cell)[0] < _SQUARE * _size(cell)[1])


def _overlaps(box: Floats, others: Floats) -> bool:
    shared = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    return bool((shared > 1).all(axis=1).any())
